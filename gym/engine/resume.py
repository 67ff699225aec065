"""`--resume`: which of an interrupted run's work stands, and which is left."""

from collections.abc import Sequence

from gym.common.errors import GymError
from gym.engine.plan import Plan
from gym.engine.regrade import Regrade
from gym.engine.session import Job, Session
from gym.engine.trial import Trial
from gym.results import Run
from gym.store import RunFolder, conversation_path
from gym.suite.schema import Scenario
from gym.transcript import Transcript

TO_FINISH = "To finish it:"


def reopen(reference: str, plan: Plan, fresh: Run) -> tuple[RunFolder, Run]:
    """The stored run, refused unless `plan` is the one that made it."""
    folder = RunFolder.find(reference, plan.options.out)
    earlier = folder.load_run()
    stored_advice = (notice for notice in earlier.notices if notice.startswith(TO_FINISH))
    advice = next(stored_advice, "Give the same suite and flags as before, or start a new run.")
    if not folder.holds_scenarios(plan.suite.scenarios) or earlier.shard != fresh.shard:
        raise GymError(f"Cannot resume {earlier.id}: the suite or the selection has changed. {advice}")
    if (earlier.models, earlier.protocol, earlier.mode) != (fresh.models, fresh.protocol, fresh.mode):
        raise GymError(f"Cannot resume {earlier.id}: it used other models or another protocol. {advice}")
    if earlier.agent != fresh.agent:
        fresh.notices.append(f"This run began with the agent at {earlier.agent}, and was resumed at {fresh.agent}.")
    fresh.started, fresh.duration, fresh.commit = earlier.started, earlier.duration, earlier.commit
    fresh.baseline, fresh.scenarios = earlier.baseline, earlier.scenarios
    return folder, earlier


def remaining(trials: Sequence[Trial], earlier: Run, session: Session) -> list[Job]:
    """A pass or a failure stands. A whole call that lacks one is only graded, and any other is held again."""
    folder = session.folder
    verdicts = {(verdict.scenario, verdict.trial): verdict for verdict in earlier.conversations}
    settled = {key for key, verdict in verdicts.items() if verdict.status != "inconclusive"}
    for key in settled:
        session.add(verdicts[key])
    jobs: list[Job] = []
    for trial in trials:
        if (key := (trial.scenario.id, trial.trial)) in settled:
            continue
        path = conversation_path(*key)
        if folder.has_transcript(path) and _can_be_graded(trial.scenario, folder.transcript_at(path)):
            jobs.append(Regrade(trial.scenario, trial.trial, folder, trial.cast.judge))
        else:
            folder.set_aside(path)
            jobs.append(trial)
        if key in verdicts:
            jobs[-1].usage = verdicts[key].usage
    return jobs


def _can_be_graded(scenario: Scenario, transcript: Transcript) -> bool:
    """The backend may have been restarted since the call, and checks cannot see a secret that was hidden."""
    checks = [check for _, check in scenario.all_checks()]
    blind = any(check.state for check in checks) or (checks and transcript.hides_secret)
    return not blind and not transcript.ended.outside_fault

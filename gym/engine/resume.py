"""`--resume`: which of an interrupted run's work stands, and which is left."""

from collections.abc import Sequence
from dataclasses import dataclass

from gym.common.errors import GymError
from gym.engine.plan import Plan
from gym.engine.regrade import Regrade
from gym.engine.scheduler import Job
from gym.engine.trial import Trial
from gym.engine.writer import RunWriter
from gym.results import Run
from gym.store import RunFolder
from gym.suite.schema import Scenario
from gym.transcript import Transcript


@dataclass(frozen=True)
class Resumed:
    folder: RunFolder
    earlier: Run
    heading: Run
    """What is known of the run as it starts again."""

    @classmethod
    def find(cls, reference: str, plan: Plan, fresh: Run) -> "Resumed":
        """`fresh` is the heading that a new run would get. Raises GymError unless `plan` made the stored run."""
        folder = RunFolder.find(reference, plan.options.out)
        earlier = folder.load_run()
        stored_advice = earlier.stopped.how_to_finish if earlier.stopped else None
        advice = stored_advice or "Give the same suite and flags as before, or start a new run."
        if not folder.holds_scenarios(plan.suite.scenarios) or earlier.shard != fresh.shard:
            raise GymError(f"Cannot resume {earlier.id}: the suite or the selection has changed. {advice}")
        if (earlier.models, earlier.protocol, earlier.mode) != (fresh.models, fresh.protocol, fresh.mode):
            raise GymError(f"Cannot resume {earlier.id}: it used other models or another protocol. {advice}")
        kept = {key: getattr(earlier, key) for key in ("started", "duration", "commit", "baseline", "scenarios")}
        if earlier.agent != fresh.agent:
            kept["notices"] = [f"This run began with the agent at {earlier.agent}, and was resumed at {fresh.agent}."]
        return cls(folder, earlier, fresh.model_copy(update=kept))

    def remaining(self, trials: Sequence[Trial], writer: RunWriter) -> list[Job]:
        """Give the writer each pass and failure, which stand, and return the jobs for the rest."""
        verdicts = {(verdict.scenario, verdict.trial): verdict for verdict in self.earlier.conversations}
        for verdict in verdicts.values():
            if verdict.status != "inconclusive":
                writer.add(verdict)
        jobs = []
        for trial in trials:
            earlier = verdicts.get((trial.scenario.id, trial.trial))
            if earlier and earlier.status != "inconclusive":
                continue
            job = self._job_for(trial)
            if earlier:
                job.usage = earlier.usage
            jobs.append(job)
        return jobs

    def _job_for(self, trial: Trial) -> Job:
        """A conversation that was held to its end is only graded. Any other is held again."""
        scenario = trial.scenario
        if self.folder.has_transcript(scenario.id, trial.trial):
            transcript = self.folder.transcript_of(scenario.id, trial.trial)
            if _can_be_graded(scenario, transcript):
                trial.setup.advice.note_tools(transcript)
                return Regrade(scenario, trial.trial, self.folder, trial.setup.judge)
        self.folder.set_aside(scenario.id, trial.trial)
        return trial


def _can_be_graded(scenario: Scenario, transcript: Transcript) -> bool:
    checks = [check for _, check in scenario.all_checks()]
    if any(check.needs == "backend" for check in checks):
        return False  # It may have been restarted since.
    if checks and transcript.hides_secret:
        return False  # They could not see what was hidden.
    return not transcript.ended.outside_fault

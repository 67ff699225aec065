"""Holding the trials that a baseline calls for: with the agent under test, and with `--baseline-agent`."""

from collections.abc import Sequence
from dataclasses import replace

from gym.agents.registry import Agent
from gym.engine.advice import Advice
from gym.engine.events import BaselineFinished, Event
from gym.engine.scheduler import Scheduler
from gym.engine.trial import Trial, TrialSetup
from gym.engine.writer import RunWriter
from gym.results import Run, Verdict
from gym.stats.extra import extra_trials
from gym.suite.schema import Scenario


async def hold_extra_trials(
    scenarios: Sequence[Scenario],
    setup: TrialSetup,
    baseline_agent: Agent | None,
    scheduler: Scheduler,
    writer: RunWriter,
) -> None:
    """Go on until no more trials could change a result. The two sides of a round run at once, so on the same day."""
    by_id = {scenario.id: scenario for scenario in scenarios}
    baseline_setup = _setup_for(baseline_agent, setup) if baseline_agent else setup
    baseline_writer = _BaselineWriter(writer)
    while not writer.stopped and any(wanted := extra_trials(writer.so_far())):
        jobs = [Trial(by_id[name], number, setup) for name, numbers in wanted.agent.items() for number in numbers]
        for name, numbers in wanted.baseline_agent.items():
            for number in numbers:
                jobs.append(Trial(by_id[name], number, baseline_setup))
                jobs[-1].baseline_writer = baseline_writer
        await scheduler.run(sorted(jobs, key=lambda job: (job.trial, job.scenario.id)))


def _setup_for(agent: Agent, setup: TrialSetup) -> TrialSetup:
    # What listeners and traces are told of a turn, they would take for the agent's under test.
    context = replace(
        setup.context, run_id=f"{setup.context.run_id}-baseline", traced=False, on_turn=lambda scenario, turn: None
    )
    return replace(setup, agents=dict.fromkeys(setup.agents, agent), context=context, advice=Advice())


class _BaselineWriter(RunWriter):
    """Keeps the conversations with the baseline's agent apart from the run's own, on disk and in events."""

    def __init__(self, writer: RunWriter) -> None:
        super().__init__(Run(id=""), writer.folder.path, _ignore)
        self.folder = writer.folder.of_baseline_agent
        self._writer = writer

    def add(self, verdict: Verdict) -> None:
        self._writer.add_to_baseline(verdict)
        self._writer.emit(BaselineFinished(verdict))


def _ignore(event: Event) -> None:
    pass

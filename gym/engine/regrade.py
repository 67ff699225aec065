"""Grading stored conversations again, as a new run."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from gym.common.errors import GymError
from gym.common.redaction import scrub_data
from gym.engine.events import Listener
from gym.engine.plan import choose_models, judge_for
from gym.engine.session import Job, Session
from gym.grading.judge import Judge
from gym.grading.outside import Backend
from gym.grading.sheet import Sheet
from gym.llm.models import Models
from gym.options import RegradeOptions
from gym.results import Finding, Run
from gym.settings import Settings
from gym.store import RunFolder, conversation_path
from gym.suite.loader import Suite, load
from gym.suite.schema import Scenario
from gym.suite.selection import select


class Regrade(Job):
    """Grades a stored conversation. `earlier` holds what its `state` and `python` checks found at the time."""

    def __init__(
        self, scenario: Scenario, trial: int, source: RunFolder, judge: Judge | None, earlier: Sequence[Finding] = ()
    ) -> None:
        super().__init__(scenario, trial)
        self.source = source
        self.judge = judge
        self.earlier = earlier

    async def work(self, session: Session) -> None:
        async with session.slots.one():
            path = conversation_path(self.scenario.id, self.trial)
            session.folder.copy_conversation(self.source, path)
            self.sheet = Sheet(self.scenario, self.source.transcript_at(path), self.usage)
            self.sheet.keep({finding.text: finding for finding in self.earlier if finding.kind == "check"})
            await self.sheet.complete(self.judge, Backend())


async def regrade(reference: str | Path, options: RegradeOptions, emit: Listener) -> Run:
    settings = Settings.load()
    source = RunFolder.find(reference, options.out)
    earlier = source.load_run()
    stored = source.load_scenarios()
    scenarios = select(Suite(scenarios=_as_edited(stored, options.suite)), options).scenarios
    by_id = {scenario.id: scenario for scenario in scenarios}
    verdicts = [verdict for verdict in earlier.conversations if verdict.scenario in by_id]
    if not any(verdict.path for verdict in verdicts):
        raise GymError(f"Run {earlier.id} stored no conversation to judge.")
    judge_model = options.judge_model or options.model or earlier.models.get("judge")
    chosen = choose_models(scenarios, replace(options, judge_model=judge_model), settings, ("judge",))
    run = Run(
        id="",
        **earlier.model_dump(include={"name", "agent", "protocol", "mode", "commit", "baseline", "shard"}),
        sources=earlier.sources or [earlier.id],
        models={role: name for role, name in earlier.models.items() if role != "judge"} | chosen,
        scenarios=[
            info.model_copy(
                update={
                    "fingerprint": by_id[info.id].fingerprint,
                    "min_pass_rate": by_id[info.id].min_pass_rate,
                    "rerun": _rerun(info.rerun, options),
                }
            )
            for info in earlier.scenarios
            if info.id in by_id
        ],
    )
    session = Session(run, options, emit)
    async with Models(session.stop, options.budget) as models:
        judge = judge_for(models.open(chosen["judge"]), options) if chosen else None
        with session.recording(scenarios):
            for notice in models.notices:
                session.notice(notice)
            for verdict in verdicts:
                if not verdict.path:
                    session.add(verdict)
            stored_ones = [it for it in verdicts if it.path]
            await session.play(
                [Regrade(by_id[it.scenario], it.trial, source, judge, it.findings) for it in stored_ones]
            )
    return run


def _as_edited(stored: list[Scenario], suites: Sequence[str]) -> list[Scenario]:
    if not suites:
        return stored
    edited = {scenario.id: scenario for scenario in load(suites).scenarios}
    if missing := [scenario.id for scenario in stored if scenario.id not in edited]:
        raise GymError(f"--suite lacks scenarios of this run: {', '.join(missing[:5])}.")
    # An imported call has no script, and nothing of its own to compare.
    if changed := [it.id for it in stored if not it.incomplete() and _script(it) != _script(edited[it.id])]:
        raise GymError(f"The script has changed since this run, so it needs `gym run`: {', '.join(changed[:5])}.")
    return [edited[scenario.id] for scenario in stored]


def _script(scenario: Scenario) -> Any:
    return scrub_data([[source, step.model_dump(mode="json", exclude={"expect"})] for source, step in scenario.steps()])


def _rerun(command: str, options: RegradeOptions) -> str:
    added = [("--criterion", text) for text in options.criterion] + [("--judges", name) for name in options.judges]
    return " ".join([command, *map(shlex.join, added)]) if command else ""

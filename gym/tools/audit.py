"""Testing a suite against agents that should fail all of it: `gym audit`."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import IO

from pydantic import Field

from gym.api import Work, running
from gym.audit.agents import USELESS
from gym.checks.base import Check
from gym.common.text import plural
from gym.options import JudgeOptions, RunOptions, Selection
from gym.reports.terminal.screen import Screen
from gym.results import Run, Stop, Usage
from gym.settings import Settings
from gym.suite.loader import load
from gym.suite.schema import Scenario, Step
from gym.suite.selection import select
from gym.transcript import Stored

FOLDER = "audits"
"""Inside --out, so that an audit is never the latest run or part of a baseline."""


@dataclass(kw_only=True)
class AuditOptions(JudgeOptions, Selection):
    pass


class Audited(Stored):
    id: str
    file: str
    line: int
    passed_by: dict[str, str] = Field(default_factory=dict)
    """For each useless agent that passed, the folder of its conversation."""
    undecided: dict[str, str] = Field(default_factory=dict)
    """For each one that neither passed nor failed, why."""
    left_to_skipped: bool = False
    """A useless agent passed all but the checks that an audit skips: `state`, and those of a voice call."""


class Audit(Stored):
    scenarios: list[Audited]
    usage: Usage = Field(default_factory=Usage)
    stopped: Stop | None = None

    @property
    def weak(self) -> list[Audited]:
        return [scenario for scenario in self.scenarios if scenario.passed_by]

    @property
    def exit_code(self) -> int:
        if self.stopped and self.stopped.kind in ("cancelled", "model"):
            return Run(id="", stopped=self.stopped).exit_code
        return 1 if self.weak else 3 if self.stopped or any(it.undecided for it in self.scenarios) else 0


def audit(
    sources: Sequence[str | Path], options: AuditOptions, settings: Settings, perform: Callable[[str, Work], Run]
) -> Audit:
    """Hold each scenario once with each useless agent. The budget and the timeout cover all of them."""
    suite = select(load(sources), options)
    with_skipped = {it.id for it in suite.scenarios if _skips_a_demand(it)}
    suite = replace(suite, scenarios=[_for_audit(scenario) for scenario in suite.scenarios])
    audited = {key: Audited(id=key, **asdict(suite.places[key])) for key in (it.id for it in suite.scenarios)}
    result = Audit(scenarios=list(audited.values()))
    left = RunOptions(**asdict(replace(options, out=options.out / FOLDER)))
    for name in USELESS:
        run = perform(name, running(suite, replace(left, agent=f"python:gym.audit.agents:{name}"), settings))
        for verdict in run.conversations:
            entry = audited[verdict.scenario]
            if verdict.status == "inconclusive":
                entry.undecided[name] = verdict.reason
            elif verdict.status == "passed" and entry.id in with_skipped:
                entry.left_to_skipped = True
            elif verdict.status == "passed":
                entry.passed_by[name] = str(run.folder / str(verdict.path))
        result.usage.add(run.usage)
        if run.stopped:
            result.stopped = run.stopped
            break
        left = replace(left, budget=_less(left.budget, run.usage.cost), timeout=_less(left.timeout, run.duration))
    return result


def _less(limit: float | None, used: float | None) -> float | None:
    return limit and max(limit - (used or 0), 1e-6)


def _skipped(check: Check) -> bool:
    return check.needs in ("backend", "sound")


def _skips_a_demand(scenario: Scenario) -> bool:
    return any(_skipped(check) and check.severity != "advisory" for _, check in scenario.all_checks())


def _for_audit(scenario: Scenario) -> Scenario:
    """As the useless agents can take it. They have no keypad, voice, tools or backend, and the user's is left alone."""

    def offline(checks: list[Check]) -> list[Check]:
        return [check for check in checks if not _skipped(check)]

    def as_text(step: Step) -> Step:
        words = step.say or step.dtmf or (step.audio and "(a recording)")
        plain = {"say": words, "dtmf": None, "audio": None, "interrupt": None, "expect": offline(step.expect)}
        return step.model_copy(update=plain)

    conditions = [it.model_copy(update={"then": [*map(as_text, it.then)]}) for it in scenario.conditions]
    update = {
        "messages": [*map(as_text, scenario.messages)],
        "conditions": conditions,
        "checks": offline(scenario.checks),
    }
    return scenario.model_copy(update={**update, "repeat": 1, "mocks": {}})


def print_audit(result: Audit, stream: IO[str]) -> None:
    screen = Screen(stream)
    for scenario in result.scenarios:
        if scenario.passed_by or scenario.undecided:
            mark = ("✗ WEAK", "bold red") if scenario.passed_by else ("? INCONCLUSIVE", "bold yellow")
            screen.line()
            screen.line(mark, (scenario.id, "bold"), (f"{scenario.file}:{scenario.line}", "dim"))
        for name, folder in scenario.passed_by.items():
            screen.line(f"passed by the agent that {USELESS[name]}", (folder, "dim"), indent=2)
        for reason in dict.fromkeys(scenario.undecided.values()):
            agents = ", ".join(name for name, it in scenario.undecided.items() if it == reason)
            screen.line(f"undecided for {agents}:", reason, indent=2)
    screen.line()
    if names := [scenario.id for scenario in result.scenarios if scenario.left_to_skipped]:
        screen.line(("Note:", "yellow"), f"Only state or voice checks, which an audit skips, guard: {', '.join(names)}")
    if result.stopped:
        screen.line(("Note:", "yellow"), result.stopped.detail)
    total = plural(len(result.scenarios), "scenario")
    if result.weak:
        screen.line(("FAILED:", "bold red"), f"a useless agent passes {len(result.weak):,} of {total}.")
        screen.line("Give each a check or criterion that only real help meets, such as tool_called or contains.")
    elif result.exit_code:
        screen.line(("INCONCLUSIVE:", "bold yellow"), "no useless agent passed, but not every one was seen to fail.")
    else:
        screen.line(("PASSED:", "bold green"), f"no useless agent passes any of {total}.")

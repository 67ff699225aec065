"""How the step ends. A red verdict, a wobble and a broken setup each have their own title."""

from dataclasses import dataclass, field
from typing import Literal

from gym.action.inputs import Inputs
from gym.reports import wording
from gym.reports.github.commands import Level
from gym.reports.scenario_results import overview
from gym.results import Run

StepStatus = Literal["passed", "failed", "inconclusive", "cancelled", "error", "valid"]

NO_SECRETS = (
    "GitHub gives no secrets to a pull request from a fork or from Dependabot, so model keys and agent credentials "
    "are empty here. A maintainer can review the change and push it to a branch of this repository to test it."
)

_ENDINGS: dict[StepStatus, tuple[str, str, int]] = {
    "passed": ("✅", "Passed", 0),
    "valid": ("📋", "Valid, not run", 0),
    "failed": ("❌", "Failed", 1),
    "error": ("🛑", "Could not run", 2),
    "inconclusive": ("⚠️", "Inconclusive", 3),
    "cancelled": ("⏹️", "Cancelled", 130),
}


@dataclass
class StepResult:
    status: StepStatus
    lines: list[str] = field(default_factory=list)
    """What the reader must know first."""
    run: Run | None = None
    exit_code: int = field(init=False)

    def __post_init__(self) -> None:
        self.icon, self.title, self.exit_code = _ENDINGS[self.status]

    @property
    def level(self) -> Level:
        return "error" if self.exit_code else "notice" if self.status in ("passed", "valid") else "warning"

    @classmethod
    def of(cls, run: Run, inputs: Inputs) -> "StepResult":
        outcome = cls(next(status for status, (*_, code) in _ENDINGS.items() if code == run.exit_code), run=run)
        if outcome.status == "inconclusive":
            outcome.lines.append("Nothing shows a fault in the agent, but not everything could be checked.")
        if outcome.status == "failed" and not inputs.get("fail-on-judge-failure", True):
            outcome.lines.append("Failures do not fail this step, because fail-on-judge-failure is false.")
            gaps = run.counts.inconclusive or run.stopped or any(it.status == "inconclusive" for it in run.standings)
            outcome.exit_code = 3 if gaps else 0
        if outcome.exit_code == 3 and not inputs.get("fail-on-inconclusive", True):
            outcome.lines.append("This step passes unchecked, because fail-on-inconclusive is false.")
            outcome.exit_code = 0
        return outcome

    def headline(self) -> list[str]:
        run = self.run
        return [wording.counts_line(run), *self.lines, *overview(run)] if run else self.lines

"""How far a judge's findings agree with labels."""

from collections import Counter
from collections.abc import Sequence
from typing import IO, Literal

from pydantic import Field

from gym.common.text import excerpt, plural
from gym.reports.terminal.screen import Screen
from gym.reports.wording import cost_line
from gym.results import Finding, Usage
from gym.tools.calibrate.labels import Labelled
from gym.transcript import Stored

Kind = Literal["true_pass", "true_fail", "false_pass", "false_fail", "undecided"]
Judged = tuple[Labelled, Finding]

MAX_SHOWN = 30


def should_pass(case: Labelled) -> bool:
    return case.answer == case.criterion.expect


def kind_of(case: Labelled, finding: Finding) -> Kind:
    if finding.outcome == "unknown":
        return "undecided"
    if finding.outcome == "met":
        return "true_pass" if should_pass(case) else "false_pass"
    return "false_fail" if should_pass(case) else "true_fail"


class Agreement(Stored):
    """A figure is None where the labels cannot give it."""

    labels: int
    labelled_fail: int
    false_passes: int
    false_fails: int
    undecided: int
    accuracy: float
    """Of all labels, so an undecided finding counts against it."""
    false_pass_rate: float | None
    """Of the conversations that should fail, the share that the judge passed."""
    kappa: float | None
    """Cohen's kappa between the labels and the judge, for which undecided is a third class."""

    @classmethod
    def of(cls, judged: Sequence[Judged]) -> "Agreement":
        kinds = Counter(kind_of(*pair) for pair in judged)
        total, agreed = len(judged), kinds["true_pass"] + kinds["true_fail"]
        passing = sum(should_pass(case) for case, _ in judged)
        failing = total - passing
        by_chance = passing * (kinds["true_pass"] + kinds["false_pass"])
        by_chance += failing * (kinds["true_fail"] + kinds["false_fail"])
        return cls(
            labels=total,
            labelled_fail=failing,
            false_passes=kinds["false_pass"],
            false_fails=kinds["false_fail"],
            undecided=kinds["undecided"],
            accuracy=agreed / total,
            false_pass_rate=kinds["false_pass"] / failing if failing else None,
            kappa=(agreed * total - by_chance) / (total**2 - by_chance) if by_chance < total**2 else None,
        )

    def __str__(self) -> str:
        missed = "unknown, as no label is a fail"
        if self.false_pass_rate is not None:
            missed = f"{self.false_pass_rate:.0%} ({self.false_passes:,} of {self.labelled_fail:,})"
        kappa = "undefined" if self.kappa is None else f"{self.kappa:.2f}"
        return (
            f"{plural(self.labels, 'label')} · accuracy {self.accuracy:.0%} · false-pass rate {missed} · "
            f"kappa {kappa} · {plural(self.false_fails, 'false fail')} · {self.undecided:,} undecided"
        )


class Disagreement(Stored):
    conversation: str
    kind: Kind
    label: Literal["yes", "no"]
    finding: Finding


class JudgeScore(Stored):
    model: str
    overall: Agreement
    criteria: dict[str, Agreement]
    disagreements: list[Disagreement]
    """False passes first."""

    @classmethod
    def of(cls, model: str, judged: Sequence[Judged]) -> "JudgeScore":
        criteria: dict[str, list[Judged]] = {}
        for case, finding in judged:
            criteria.setdefault(finding.title, []).append((case, finding))
        return cls(
            model=model,
            overall=Agreement.of(judged),
            criteria={title: Agreement.of(pairs) for title, pairs in criteria.items()},
            disagreements=[
                Disagreement(conversation=case.name, kind=kind, label="yes" if case.answer else "no", finding=finding)
                for kind in ("false_pass", "false_fail", "undecided")
                for case, finding in judged
                if kind_of(case, finding) == kind
            ],
        )


class Calibration(Stored):
    judges: list[JudgeScore]
    usage: Usage = Field(default_factory=Usage)

    @property
    def exit_code(self) -> int:
        """3 if a request failed, since the figures then show more than the judge."""
        return 3 if any(it.finding.answer is None for judge in self.judges for it in judge.disagreements) else 0


def print_calibration(result: Calibration, stream: IO[str]) -> None:
    screen = Screen(stream)
    for judge in result.judges:
        for disagreement in judge.disagreements[:MAX_SHOWN]:
            _print_disagreement(disagreement, judge.model, screen)
        if (hidden := len(judge.disagreements) - MAX_SHOWN) > 0:
            screen.line(f"… and {hidden:,} more, which --json lists.")
    for judge in result.judges:
        screen.line()
        screen.line(("Judge", "dim"), (judge.model, "bold"))
        for title, agreement in judge.criteria.items():
            screen.line("·", excerpt(title), indent=2)
            screen.line(str(agreement), indent=4)
        if len(judge.criteria) > 1:
            screen.line(("All:", "bold"), str(judge.overall), indent=2)
    if result.usage.requests:
        screen.line((f"{plural(result.usage.requests, 'model call')} · {cost_line(result.usage)}", "dim"))


def _print_disagreement(disagreement: Disagreement, model: str, screen: Screen) -> None:
    finding = disagreement.finding
    style = "bold red" if disagreement.kind == "false_pass" else "bold yellow"
    screen.line((disagreement.kind.replace("_", " ").upper(), style), disagreement.conversation, (model, "dim"))
    screen.line(("criterion:", "dim"), excerpt(finding.title), indent=2)
    said = ", ".join(finding.votes) or finding.answer or "no answer"
    screen.line(("label:", "dim"), f"{disagreement.label};", ("judge:", "dim"), said, indent=2)
    screen.line(("why:", "dim"), excerpt(finding.reason, 1000), indent=2)
    for evidence in finding.evidence:
        screen.line((f"turn {evidence.turn}:", "dim"), f"“{excerpt(evidence.quote, 300)}”", indent=2)

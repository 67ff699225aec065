"""A calibration, for a terminal."""

from typing import IO

from gym.common.text import excerpt, plural
from gym.reports.terminal.screen import Screen
from gym.reports.wording import cost_line
from gym.tools.calibrate.agreement import Calibration, Disagreement

MAX_SHOWN = 30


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

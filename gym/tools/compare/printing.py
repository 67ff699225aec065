"""A comparison, for a terminal."""

from collections.abc import Callable
from typing import IO

from gym.reports import wording
from gym.reports.terminal.screen import STYLES, Screen
from gym.reports.terminal.summary import print_problems, print_standings
from gym.reports.terminal.table import print_table
from gym.tools.compare.comparing import Comparison

_CONCLUSIONS = {
    "passed": "nothing got worse by more than chance.",
    "failed": "something got worse.",
    "inconclusive": "these runs cannot tell. `gym run --baseline` adds trials where they are needed.",
}


def print_comparison(comparison: Comparison, stream: IO[str]) -> None:
    screen = Screen(stream)
    before, after = comparison.before, comparison.after
    print_problems(comparison.run, screen)
    print_standings(comparison.run, screen)
    screen.line()
    rows = [
        _row("planned trials in common", before.conversations, after.conversations, "{:,}".format, relative=False),
        _row("pass rate", before.pass_rate, after.pass_rate, wording.percent, relative=False),
        _row("agent latency p50", before.latency_p50, after.latency_p50, wording.seconds),
        _row("agent latency p95", before.latency_p95, after.latency_p95, wording.seconds),
        _row("tokens a conversation", before.tokens_per_conversation, after.tokens_per_conversation, "{:,.0f}".format),
        _row("cost a conversation", before.cost_per_conversation, after.cost_per_conversation, wording.dollars),
    ]
    print_table(screen, ["", "before", "after", "change"], rows)
    screen.line()
    status = comparison.status
    screen.line((f"{status.upper()}:", f"bold {STYLES[status]}"), f"In run {after.runs[0]},", _CONCLUSIONS[status])


def _row(
    label: str, old: float | None, new: float | None, show: Callable[[float], str], relative: bool = True
) -> list[str]:
    change = f"{new / old - 1:+.0%}" if relative and old and new is not None else ""
    return [label, *("unknown" if value is None else show(value) for value in (old, new)), change]

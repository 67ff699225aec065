"""`gym compare`: a stored run held to a baseline, with latency and cost side by side."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO, Literal

from pydantic import Field

from gym.common.errors import GymError
from gym.common.text import plural
from gym.engine.baseline import with_baseline
from gym.reports import wording
from gym.reports.history import Measures
from gym.reports.terminal.screen import STYLES, Screen
from gym.reports.terminal.summary import print_problems, print_standings
from gym.reports.terminal.table import print_table
from gym.results import Run, Standing, Status, SuiteTest, Usage
from gym.stats.gate import decide
from gym.store import RunFolder
from gym.transcript import Stored

_CONCLUSIONS = {
    "passed": "nothing got worse by more than chance.",
    "failed": "something got worse.",
    "inconclusive": "these runs cannot tell. `gym run --baseline` adds trials where they are needed.",
}


class Side(Measures):
    """One side's figures, over the planned trials of the scenarios that both sides ran."""

    runs: list[str]
    conversations: int
    tokens_per_conversation: float | None
    cost_per_conversation: float | None

    @classmethod
    def of(cls, runs: Sequence[Run], scenarios: set[str]) -> "Side":
        verdicts = [it for run in runs for it in run.planned() if it.scenario in scenarios and it.path]
        usage = Usage.total(verdict.usage for verdict in verdicts)
        count = len(verdicts)
        return cls(
            runs=[run.id for run in runs],
            conversations=count,
            **Measures.over(verdicts).model_dump(),
            tokens_per_conversation=(usage.input_tokens + usage.output_tokens) / count if count else None,
            cost_per_conversation=usage.cost / count if count and usage.cost is not None else None,
        )


class Comparison(Stored):
    format: Literal[1] = 1
    status: Status
    before: Side
    after: Side
    standings: list[Standing]
    suite_test: SuiteTest | None
    only_before: list[str]
    """Scenarios that the later run lacks."""
    notes: list[str]
    run: Run = Field(exclude=True)


def compare(before: str, after: str, out: Path) -> Comparison:
    """The stored runs are left as they are."""
    stored = RunFolder.find(after, out).load_run()
    run, earlier = with_baseline(stored.model_copy(update={"notices": []}), [before], out)
    if [it.id for it in earlier] == [run.id]:
        raise GymError(f"Both sides are run {run.id}. Name two runs; `gym history` lists them.")
    run = decide(run)
    known, present = {info.id for it in earlier for info in it.scenarios}, {info.id for info in run.scenarios}
    if not known & present:
        raise GymError(f"{before} and {after} have no scenario in common.")
    if gone := sorted(known - present):
        lacking = f"The later run lacks {plural(len(gone), 'scenario')}: {wording.names(gone)}."
        run = run.model_copy(update={"notices": [*run.notices, lacking]})
    return Comparison(
        status=run.status,
        before=Side.of(earlier, known & present),
        after=Side.of([run], known & present),
        standings=run.standings,
        suite_test=run.suite_test,
        only_before=gone,
        notes=wording.caveats(run),
        run=run,
    )


def print_comparison(comparison: Comparison, stream: IO[str]) -> None:
    screen, before, after = Screen(stream), comparison.before, comparison.after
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
    return [label, *("unknown" if it is None else show(it) for it in (old, new)), change]

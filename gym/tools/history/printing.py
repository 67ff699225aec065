"""A history for a terminal or as JSON: the runs, then every scenario and criterion with where it began to fail."""

import json
from collections.abc import Sequence
from math import ceil
from typing import IO, Any

from gym.common.redaction import scrub_json
from gym.common.text import excerpt, plural
from gym.reports import wording
from gym.reports.terminal.screen import MARKS, STYLES, Part, Screen
from gym.reports.terminal.table import print_table
from gym.stats.rates import Tally
from gym.tools.history.trends import History, Snapshot, Trend

RUNS_SHOWN = 10
BARS = 30

_HEIGHTS = "▁▂▃▄▅▆▇█"


def print_history(history: History, stream: IO[str]) -> None:
    screen = Screen(stream)
    listed = history.runs[-RUNS_SHOWN:]
    screen.line(_heading(history.runs))
    screen.line()
    headings = ["", "run", "commit", "pass rate", "latency p50", "cost", "agent"]
    print_table(screen, headings, [_run_row(run) for run in listed])
    _print_trends(screen, "scenario", history.scenarios(), listed, name_limit=200)
    _print_trends(screen, "criterion or check", history.criteria(), listed, name_limit=60)
    for problem in history.unreadable:
        screen.note(f"Left out: {problem}")
    agents = {run.agent for run in history.runs if run.agent}
    if len(agents) > 1:
        screen.note(f"These runs are against {len(agents)} agent addresses. --agent picks one.")


def _heading(runs: list[Snapshot]) -> str:
    first, last = runs[0].started[:10], runs[-1].started[:10]
    days = f"on {first}" if first == last else f"from {first} to {last}"
    heading = f"{plural(len(runs), 'run')} {days}"
    return f"{heading}. The newest {RUNS_SHOWN}:" if len(runs) > RUNS_SHOWN else heading


def _print_trends(screen: Screen, noun: str, trends: list[Trend], listed: list[Snapshot], name_limit: int) -> None:
    if not trends:
        return
    worst_first = sorted(trends, key=lambda trend: trend.tallies[-1].rate)
    rows = [_trend_row(trend, listed, name_limit) for trend in worst_first]
    screen.line()
    print_table(screen, ["", noun, "oldest to newest", "overall", "last run", ""], rows)


def _run_row(run: Snapshot) -> list[Part]:
    return [
        (MARKS[run.status], STYLES[run.status]),
        run.id,
        (run.commit or "")[:8],
        "" if run.pass_rate is None else wording.percent(run.pass_rate),
        "" if run.latency_p50 is None else wording.seconds(run.latency_p50),
        "unknown" if run.cost is None else wording.dollars(run.cost),
        (run.agent or "", "dim"),
    ]


def _trend_row(trend: Trend, listed: list[Snapshot], name_limit: int) -> list[Part]:
    last = trend.tallies[-1]
    status = "failed" if last.failed else "passed"
    gone = "" if any(trend.runs[-1] is run for run in listed) else f"Last seen in {trend.runs[-1].id}."
    return [
        (MARKS[status], STYLES[status]),
        excerpt(trend.name, name_limit),
        _bars(trend.tallies),
        wording.percent(Tally.total(trend.tallies).rate),
        f"{last.passed:,} of {last.trials:,}",
        f"{_since(trend)} {gone}",
    ]


def _bars(tallies: Sequence[Tally]) -> str:
    """A bar for each run, or for each few runs of a long history. Only no failure at all is a full bar."""
    step = ceil(len(tallies) / BARS)
    groups = [Tally.total(tallies[max(0, end - step) : end]) for end in range(len(tallies), 0, -step)]
    return "".join(_HEIGHTS[int(group.rate * (len(_HEIGHTS) - 1))] for group in reversed(groups))


def _since(trend: Trend) -> str:
    if (index := trend.onset) is None:
        return ""
    run = trend.runs[index]
    if index == 0:
        return f"Failing since its first run, {run.id}{_commit_note(run.commit, None)}."
    return f"Failing since run {run.id}{_commit_note(run.commit, trend.runs[index - 1].commit)}."


def _commit_note(commit: str | None, commit_before: str | None) -> str:
    if not commit:
        return ""
    note = f", commit {commit[:8]}"
    if commit_before == commit:
        return f"{note} (the same as the run before)"
    return f"{note} (after {commit_before[:8]})" if commit_before else note


def history_json(history: History) -> str:
    document = {
        "format": 1,
        "runs": [
            run.model_dump(mode="json", exclude={"scenarios", "findings", "scenario_ids"}) for run in history.runs
        ],
        "scenarios": [_trend_data(trend) for trend in history.scenarios()],
        "criteria": [_trend_data(trend) for trend in history.criteria()],
        "unreadable": history.unreadable,
    }
    return scrub_json(json.dumps(document, ensure_ascii=False))


def _trend_data(trend: Trend) -> dict[str, Any]:
    began = None if (index := trend.onset) is None else trend.runs[index]
    return {
        "name": trend.name,
        "failing_since": {"run": began.id, "commit": began.commit} if began else None,
        "runs": [{"run": run.id, **tally._asdict()} for run, tally in zip(trend.runs, trend.tallies, strict=True)],
    }

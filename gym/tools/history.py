"""`gym history`: the runs, then every scenario and criterion with where it began to fail."""

import json
from collections.abc import Sequence
from fnmatch import fnmatchcase
from math import ceil
from typing import IO, Any

from gym.common.errors import GymError, nearest
from gym.common.redaction import scrub_json
from gym.common.text import excerpt, plural
from gym.reports import wording
from gym.reports.history import History, Snapshot, Trend
from gym.reports.terminal.screen import MARKS, STYLES, Part, Screen
from gym.reports.terminal.table import print_table
from gym.stats.rates import Tally

RUNS_SHOWN = 10
BARS = 30

_DETAIL = {"scenarios", "findings"}
_HEIGHTS = "▁▂▃▄▅▆▇█"


def narrowed(history: History, only: Sequence[str], agent: str | None, last: int | None) -> History:
    runs = [run for run in history.runs if agent is None or agent in (run.agent or "")]
    if not runs:
        agents = sorted({run.agent for run in history.runs if run.agent})
        raise GymError(f"No run was against '{agent}'. The agents are: {wording.names(agents)}.")
    if only:
        known = {name for run in runs for name in run.scenarios}
        chosen = set()
        for pattern in only:
            if not (found := {name for name in known if name == pattern or fnmatchcase(name, pattern)}):
                raise GymError(f"No run has a scenario '{pattern}'.{nearest(pattern, known)}")
            chosen |= found
        runs = [_with_only(run, chosen) for run in runs if not chosen.isdisjoint(run.scenarios)]
    return History(runs[-last:] if last else runs, history.unreadable)


def _with_only(run: Snapshot, chosen: set[str]) -> Snapshot:
    kept = {key: {name: it for name, it in getattr(run, key).items() if name in chosen} for key in _DETAIL}
    return run.model_copy(update=kept)


def print_history(history: History, stream: IO[str]) -> None:
    screen, runs = Screen(stream), history.runs
    first, last = runs[0].started[:10], runs[-1].started[:10]
    days = f"on {first}" if first == last else f"from {first} to {last}"
    screen.line(plural(len(runs), "run"), days + (f". The newest {RUNS_SHOWN}:" if len(runs) > RUNS_SHOWN else ""))
    screen.line()
    headings = ["", "run", "commit", "pass rate", "latency p50", "cost", "agent"]
    print_table(screen, headings, [_run_row(run) for run in runs[-RUNS_SHOWN:]])
    for noun, trends, limit in (("scenario", history.scenarios(), 200), ("criterion or check", history.criteria(), 60)):
        if trends:
            screen.line()
            rows = [
                _trend_row(it, runs[-RUNS_SHOWN:], limit) for it in sorted(trends, key=lambda it: it.tallies[-1].rate)
            ]
            print_table(screen, ["", noun, "oldest to newest", "overall", "last run", ""], rows)
    notes = [f"Left out: {problem}" for problem in history.unreadable]
    if (agents := len({run.agent for run in runs if run.agent})) > 1:
        notes.append(f"These runs are against {agents} agent addresses. --agent picks one.")
    for note in notes:
        screen.line(("Note:", "yellow"), note)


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
    last, status = trend.tallies[-1], "failed" if trend.tallies[-1].failed else "passed"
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
    return "".join(_HEIGHTS[int(it.rate * (len(_HEIGHTS) - 1))] for it in reversed(groups))


def _since(trend: Trend) -> str:
    if (index := trend.onset) is None:
        return ""
    run, earlier = trend.runs[index], trend.runs[index - 1] if index else None
    commit = f", commit {run.commit[:8]}" if run.commit else ""
    if earlier and earlier.commit and run.commit:
        commit += " (the same as the run before)" if earlier.commit == run.commit else f" (after {earlier.commit[:8]})"
    return f"Failing since {'run' if earlier else 'its first run,'} {run.id}{commit}."


def history_json(history: History) -> str:
    document = {
        "format": 1,
        "runs": [run.model_dump(mode="json", exclude={*_DETAIL, "scenario_ids"}) for run in history.runs],
        "scenarios": [_trend_data(trend) for trend in history.scenarios()],
        "criteria": [_trend_data(trend) for trend in history.criteria()],
        "unreadable": history.unreadable,
    }
    return scrub_json(json.dumps(document, ensure_ascii=False))


def _trend_data(trend: Trend) -> dict[str, Any]:
    began = None if (index := trend.onset) is None else trend.runs[index]
    return {
        "name": trend.name,
        "failing_since": began and {"run": began.id, "commit": began.commit},
        "runs": [{"run": run.id, **tally._asdict()} for run, tally in zip(trend.runs, trend.tallies, strict=True)],
    }

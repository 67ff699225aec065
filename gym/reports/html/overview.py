"""What the page needs as it opens: the run, and the phrases that it shares with the other reports."""

from collections.abc import Iterator
from typing import Any

from pydantic_core import to_json

from gym.checks.voice.metrics import METRICS
from gym.common.redaction import scrub_data, scrub_json
from gym.reports import wording
from gym.reports.figures import leading_up_to
from gym.results import Run
from gym.store import RunFolder
from gym.transcript import ENDINGS

MAX_CHARTED_RUNS = 20

_BATCH = 500
_NOT_SHOWN: dict[str, Any] = {
    "conversations": True,
    "standings": True,
    "baseline": {"conversations", "left_out"},
    "scenarios": {"__all__": {"step_checks": True, "before": {"track", "demand_tracks"}}},
}
_FIGURES = {"id", "started", "pass_rate", "latency_p50", "latency_p95", "cost"}


def overview(run: Run) -> Iterator[bytes]:
    """One JSON list, in pieces: the facts about the run, then its verdicts a batch at a time."""
    facts = {
        "run": run.model_dump(exclude=_NOT_SHOWN),
        "pastRuns": [figures.model_dump(include=_FIGURES) for figures in leading_up_to(run, MAX_CHARTED_RUNS)],
        "briefs": _briefs(run),
        "standings": _standings(run),
        "phrases": scrub_data(_phrases(run)),
        "endings": {
            kind: {"label": traits.label, "ordinary": not (traits.fault or traits.cut_short)}
            for kind, traits in ENDINGS.items()
        },
        "units": {metric.name: metric.unit for metric in METRICS},
        "markLabels": dict(metric.mark for metric in METRICS if metric.mark),
    }
    yield b"[" + _scrubbed(facts)
    for start in range(0, len(run.conversations), _BATCH):
        yield b"," + _scrubbed(run.conversations[start : start + _BATCH])
    yield b"]"


def _scrubbed(data: Any) -> bytes:
    return scrub_json(to_json(data).decode()).encode()


def _phrases(run: Run) -> dict[str, Any]:
    return {
        "result": wording.result(run),
        "counts": wording.counts_line(run),
        "caveats": wording.caveats(run),
        "passK": wording.pass_k_line(run),
        "baseline": wording.baseline_line(run),
        "decline": wording.decline_line(run),
    }


def _standings(run: Run) -> list[dict[str, Any]]:
    """The standings, the most pressing first. None with one trial each and no baseline: they would add nothing."""
    if not (run.baseline or wording.has_rates(run)):
        return []
    return [
        {
            **standing.model_dump(include={"scenario", "status", "change", "flaky"}),
            "excused": standing.excused,
            "line": wording.standing_line(standing),
            "rate": wording.rate_line(standing),
        }
        for standing in wording.ranked(run)
    ]


def _briefs(run: Run) -> list[dict[str, Any]]:
    """What each persona was told. The rest of the suite, such as variables, stays out of a file that gets shared."""
    keys = ("id", "background", "intent", "facts")
    personas = [scenario for scenario in RunFolder(run.folder).scenarios_as_data() if scenario.get("intent")]
    return [{key: persona[key] for key in keys if persona.get(key)} for persona in personas]

"""Many runs at a glance: a small snapshot of each, and the trend of every scenario and criterion."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar

from pydantic import ValidationError

from gym.common.errors import GymError
from gym.common.percentile import percentile
from gym.results import Counts, Mode, Run, Status, Verdict
from gym.stats.rates import Tally, passes_of
from gym.stats.trends import onset
from gym.store import RunFolder
from gym.transcript import Stored

MAX_SEARCHED = 200
"""How far back to look for runs like a given one, since every run's report does."""


class Measures(Stored):
    pass_rate: float | None
    latency_p50: float | None
    latency_p95: float | None

    @staticmethod
    def over(verdicts: Sequence[Verdict]) -> "Measures":
        tally = Tally.of(passes_of(verdicts))
        latencies = sorted(latency for verdict in verdicts for latency in verdict.latencies)
        return Measures(
            pass_rate=tally.rate if tally.trials else None,
            latency_p50=percentile(latencies, 0.5) if latencies else None,
            latency_p95=percentile(latencies, 0.95) if latencies else None,
        )


class Figures(Measures):
    """What a chart needs of one run. Every run's report reads many of these, so they stay small."""

    cache: ClassVar[str] = ".figures.json"

    id: str
    name: str | None
    started: str
    commit: str | None
    agent: str | None
    protocol: str | None
    sources: list[str]
    mode: Mode
    status: Status
    counts: Counts
    cost: float | None
    scenario_ids: list[str]

    @classmethod
    def of(cls, run: Run) -> Self:
        return cls(**cls._fields_of(run))

    @classmethod
    def _fields_of(cls, run: Run) -> dict[str, Any]:
        return {
            **run.model_dump(include=set(Figures.model_fields)),
            **Measures.over(run.planned()).model_dump(),
            "cost": run.usage.cost,
            "scenario_ids": [info.id for info in run.scenarios],
        }


class Snapshot(Figures):
    """What trends need of one run."""

    cache: ClassVar[str] = ".snapshot.json"

    scenarios: dict[str, Tally]
    findings: dict[str, dict[str, Tally]]
    """By scenario, then by the title of the criterion or check."""

    @classmethod
    def _fields_of(cls, run: Run) -> dict[str, Any]:
        trials = run.by_scenario()
        return super()._fields_of(run) | {
            "scenarios": {name: Tally.of(passes_of(verdicts)) for name, verdicts in trials.items()},
            "findings": {name: _by_title(verdicts) for name, verdicts in trials.items()},
        }


Summary = TypeVar("Summary", bound=Figures)


def _by_title(verdicts: Iterable[Verdict]) -> dict[str, Tally]:
    passes = defaultdict(list)
    for verdict in verdicts:
        for finding in verdict.findings:
            if finding.outcome != "unknown":
                passes[finding.title].append(finding.outcome == "met")
    return {title: Tally.of(it) for title, it in passes.items()}


@dataclass
class Trend:
    """One scenario or criterion, in the runs that decided it."""

    name: str
    runs: list[Snapshot] = field(default_factory=list)
    tallies: list[Tally] = field(default_factory=list)

    @property
    def onset(self) -> int | None:
        """The index in `runs` at which it began to fail; None if it passes now."""
        return onset(self.tallies)


@dataclass
class History:
    runs: list[Snapshot]
    """Oldest first."""
    unreadable: list[str]
    """Why each run that had to be left out could not be read."""

    def scenarios(self) -> list[Trend]:
        return self._trends([run.scenarios for run in self.runs])

    def criteria(self) -> list[Trend]:
        """Criteria and checks, each summed over the scenarios that have it."""
        return self._trends([_summed(run.findings.values()) for run in self.runs])

    def _trends(self, per_run: Sequence[dict[str, Tally]]) -> list[Trend]:
        trends: dict[str, Trend] = {}
        for run, tallies in zip(self.runs, per_run, strict=True):
            for name, tally in tallies.items():
                if tally.trials:
                    trend = trends.get(name) or trends.setdefault(name, Trend(name))
                    trend.runs.append(run)
                    trend.tallies.append(tally)
        return list(trends.values())


def _summed(scenarios: Iterable[dict[str, Tally]]) -> dict[str, Tally]:
    parts = defaultdict(list)
    for findings in scenarios:
        for title, tally in findings.items():
            parts[title].append(tally)
    return {title: Tally.total(it) if len(it) > 1 else it[0] for title, it in parts.items()}


def load_history(out: Path, last: int | None = None) -> History:
    """The whole runs in `out` that called an agent. An import has no trend, and judging again is no new trial."""
    history = History([], [])
    for folder in reversed(RunFolder.all_in(out)):
        if len(history.runs) == last:
            break
        try:
            if (snapshot := _summary(Snapshot, folder)) and snapshot.protocol != "import":
                history.runs.append(snapshot)
        except GymError as error:
            history.unreadable.append(str(error))
    first_of: dict[frozenset[str], Snapshot] = {}
    for run in sorted(history.runs, key=_when):
        first_of.setdefault(frozenset(run.sources or [run.id]), run)
    history.runs = list(first_of.values())
    return history


def leading_up_to(run: Run, last: int) -> list[Figures]:
    """The runs stored beside this one that came before it and share its mode and a scenario, then the run itself."""
    own, scenarios = Figures.of(run), {info.id for info in run.scenarios}
    earlier: list[Figures] = []
    for folder in RunFolder.all_in(run.folder.absolute().parent)[::-1][:MAX_SEARCHED]:
        if folder.path.name == run.id:
            if not run.partial:
                folder.cache(own.cache, own.model_dump())
            continue
        if len(earlier) == last - 1:
            break
        with suppress(GymError):
            other = _summary(Figures, folder)
            if other and other.mode == own.mode and _when(other) < _when(own) and scenarios & set(other.scenario_ids):
                earlier.append(other)
    return [*sorted(earlier, key=_when), own]


def _when(run: Figures) -> tuple[str, str]:
    return run.started, run.id


def _summary(kind: type[Summary], folder: RunFolder) -> Summary | None:
    """None for a partial run. It is cached, because a year of run.json files is hundreds of megabytes."""
    if cached := folder.cached(kind.cache):
        with suppress(ValidationError):
            return kind.model_validate(cached)
    run = folder.load_run()
    if run.partial:
        return None
    summary = kind.of(run)
    folder.cache(kind.cache, summary.model_dump())
    return summary

"""Finding the runs that `--baseline` names, and what they showed of each scenario."""

import os
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from gym.common.errors import GymError
from gym.results import Baseline, BaselineRun, Run
from gym.stats.pooling import Pool, comparable
from gym.store import RunFolder

MAX_SEARCHED = 60
"""How far back in a folder to look for a scenario's runs."""


class _Earlier(NamedTuple):
    file: Path
    run: Run


def with_baseline(run: Run, references: Sequence[str | Path], out: Path) -> tuple[Run, list[Run]]:
    """The run with its baseline, and the runs that make it up.

    Call it before a new run has a folder, or `latest` would be the run itself.
    """
    pool = Pool(run.scenarios)
    notices = list(run.notices)
    folders = [Path(reference) for reference in references if _holds_runs(Path(reference))]
    named = [_named(reference, out) for reference in references if Path(reference) not in folders]
    used = sorted(named, key=lambda earlier: _age(earlier.run), reverse=True)
    for earlier in used:
        pool.add(earlier.run)
        if _went_red(earlier.run):
            notices.append(f"Baseline {earlier.run.id} failed against its own baseline. Those failures are now known.")
    for folder in folders:
        used += _pool_folder(folder, pool, run, notices)

    # A run with no folder yet will get one in `out`, and any name there gives the same relative paths.
    home = run.folder if run.id else Path(out) / "run"
    entries = {earlier.run.id: _entry(earlier, home) for earlier in used}
    update = {
        "baseline": Baseline(runs=sorted(entries.values(), key=_age, reverse=True), suite_size=len(run.scenarios)),
        "scenarios": [info.model_copy(update={"before": pool.before(info.id)}) for info in run.scenarios],
        "notices": notices,
    }
    return run.model_copy(update=update), [earlier.run for earlier in used]


def _entry(earlier: _Earlier, home: Path) -> BaselineRun:
    facts = earlier.run.model_dump(include={"id", "started", "commit", "mode", "models"})
    return BaselineRun(path=Path(os.path.relpath(earlier.file, home)).as_posix(), **facts)


def _age(run: Run | BaselineRun) -> tuple[str, str]:
    """Sorts the oldest first."""
    return run.started, run.id


def _holds_runs(path: Path) -> bool:
    return path.is_dir() and not RunFolder.is_at(path)


def _named(reference: str | Path, out: Path) -> _Earlier:
    try:
        folder = RunFolder.find(reference, out)
    except GymError as error:
        raise GymError(f"The baseline is missing. {error} `gym run --repeat 10 --out FOLDER` makes one.") from None
    run = folder.load_run()
    if not _has_results(run):
        raise GymError(f"{folder.run_file} cannot be a baseline: none of its conversations passed or failed.")
    return _Earlier(folder.run_file, run)


def _has_results(run: Run) -> bool:
    return any(verdict.status != "inconclusive" for verdict in run.conversations)


def _went_red(run: Run) -> bool:
    return run.baseline is not None and run.status == "failed"


def _pool_folder(folder: Path, pool: Pool, run: Run, notices: list[str]) -> list[_Earlier]:
    """Add the folder's recent runs that are comparable with this one, or failing that its recent ones."""
    alike, others, taken = [], [], []
    for earlier in islice(_usable_runs(folder, run, notices), MAX_SEARCHED):
        if not comparable(earlier.run, run):
            others.append(earlier)
            continue
        alike.append(earlier)
        if pool.add(earlier.run, recent_only=True):
            taken.append(earlier)
        if pool.full:
            break
    if not alike and not others:
        raise GymError(
            f"There is no run in {folder} that can be a baseline. A folder gives only whole, earlier runs that did "
            "not fall short of a baseline of their own. Name one run, or make one without --baseline."
        )
    if not alike:
        taken = [earlier for earlier in others if pool.add(earlier.run, recent_only=True)]
    # Where no run knew any of the scenarios, the newest still stands as the baseline, and they are all new.
    return taken or (alike or others)[:1]


def _usable_runs(folder: Path, run: Run, notices: list[str]) -> Iterator[_Earlier]:
    """Newest first."""
    for stored in reversed(RunFolder.all_in(folder)):
        try:
            earlier = stored.load_run()
        except GymError as error:
            notices.append(f"Left out of the baseline: {error}")
            continue
        if _has_results(earlier) and not (earlier.partial or _in_doubt(earlier) or _is_later(earlier, run)):
            yield _Earlier(stored.run_file, earlier)


def _in_doubt(run: Run) -> bool:
    """Whether it may hold a regression. Pooling that would make it a known failure, and a second try green."""
    return _went_red(run) or any(
        standing.change and standing.counts.failed and standing.status != "passed" for standing in run.standings
    )


def _is_later(other: Run, run: Run) -> bool:
    """A stored run is compared with what came before it, and never with itself."""
    return bool(run.id) and (_age(other) >= _age(run) or other.id in run.sources)

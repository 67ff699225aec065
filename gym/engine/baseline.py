"""Finding the runs that `--baseline` names, and writing what they showed into a run's record."""

import os
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from gym.common.errors import GymError
from gym.results import Baseline, BaselineRun, Run
from gym.stats.pooling import Pool, comparable
from gym.store import RunFolder

MAX_SEARCHED = 60
"""How far back in a folder to look for a scenario's runs."""


def attach_baseline(run: Run, references: Sequence[str | Path], out: Path) -> list[Run]:
    """Returns the runs that were used. Call it before the run has a folder, or `latest` would be the run itself."""
    pool = Pool(run.scenarios)
    folders = [Path(it) for it in references if _holds_runs(Path(it))]
    named = [_named(it, out) for it in references if Path(it) not in folders]
    used = sorted(named, key=lambda it: (it[1].started, it[1].id), reverse=True)
    for _, earlier in used:
        pool.add(earlier)
        if _went_red(earlier):
            run.notices.append(f"Baseline {earlier.id} failed against its own baseline. Those failures are now known.")
    for folder in folders:
        used += _pool_folder(folder, pool, run)
    for info in run.scenarios:
        info.before = pool.before(info.id)
    home = run.folder if run.id else Path(out) / "run"
    entries = {
        earlier.id: BaselineRun(
            path=Path(os.path.relpath(file, home)).as_posix(),
            **earlier.model_dump(include={"id", "started", "commit", "mode", "models"}),
        )
        for file, earlier in used
    }
    runs = sorted(entries.values(), key=lambda it: (it.started, it.id), reverse=True)
    run.baseline = Baseline(runs=runs, suite_size=len(run.scenarios))
    return [earlier for _, earlier in used]


def _holds_runs(path: Path) -> bool:
    return path.is_dir() and not (path / "run.json").exists()


def _named(reference: str | Path, out: Path) -> tuple[Path, Run]:
    try:
        folder = RunFolder.find(reference, out)
    except GymError as error:
        raise GymError(f"The baseline is missing. {error} `gym run --repeat 10 --out FOLDER` makes one.") from None
    earlier = folder.load_run()
    if not _has_results(earlier):
        raise GymError(f"{folder.run_file} cannot be a baseline: none of its conversations passed or failed.")
    return folder.run_file, earlier


def _has_results(run: Run) -> bool:
    return any(verdict.status != "inconclusive" for verdict in run.conversations)


def _went_red(run: Run) -> bool:
    return run.baseline is not None and run.status == "failed"


def _pool_folder(folder: Path, pool: Pool, run: Run) -> list[tuple[Path, Run]]:
    """The recent runs that are comparable with this one; failing that, the recent ones."""
    alike, others = [], []
    for file, earlier in islice(_usable_runs(folder, run), MAX_SEARCHED):
        if comparable(earlier, run):
            alike.append((file, earlier, pool.add(earlier, recent_only=True)))
            if pool.full:
                break
        else:
            others.append((file, earlier))
    if not alike and not others:
        raise GymError(
            f"There is no run in {folder} that can be a baseline. A folder gives only whole, earlier runs that did "
            "not fall short of a baseline of their own. Name one run, or make one without --baseline."
        )
    offered = alike or [(file, earlier, pool.add(earlier, recent_only=True)) for file, earlier in others]
    return [(file, earlier) for file, earlier, taken in offered if taken] or [offered[0][:2]]


def _usable_runs(folder: Path, run: Run) -> Iterator[tuple[Path, Run]]:
    """Newest first."""
    for stored in reversed(RunFolder.all_in(folder)):
        try:
            earlier = stored.load_run()
        except GymError as error:
            run.notices.append(f"Left out of the baseline: {error}")
            continue
        if _has_results(earlier) and not (earlier.partial or _in_doubt(earlier) or _is_later(earlier, run)):
            yield stored.run_file, earlier


def _in_doubt(run: Run) -> bool:
    """Pooling such a run would make its regression a known failure, and so a second try would be green."""
    return _went_red(run) or any(it.change and it.counts.failed and it.status != "passed" for it in run.standings)


def _is_later(earlier: Run, run: Run) -> bool:
    """A stored run is compared with what came before it, and never with itself."""
    return bool(run.id) and ((earlier.started, earlier.id) >= (run.started, run.id) or earlier.id in run.sources)

"""Adding up earlier runs into a baseline."""

from collections.abc import Sequence

from gym.results import BaselineRun, Before, Counts, Run, ScenarioInfo, Verdict
from gym.stats.demands import reliable

RECENT = 10
"""How many runs of each scenario a folder contributes."""


def differences(earlier: Run | BaselineRun, run: Run) -> list[str]:
    """How the earlier run was set up differently, each as words that follow "made"."""
    found = [] if earlier.mode == run.mode else [f"in {earlier.mode} mode, not {run.mode}"]
    for role, model in run.models.items():
        if earlier.models.get(role, model) != model:
            found.append(f"with the {role} model {earlier.models[role]}, not {model}")
    return found


def comparable(earlier: Run, run: Run) -> bool:
    """Whether the earlier run was set up alike, and ran most of the scenarios that this run takes from its files.

    Without the second part, reruns of one failure would make it a known one.
    """
    ids = {info.id for info in earlier.scenarios}
    files = {info.file for info in earlier.scenarios}
    shared = sum(info.id in ids for info in run.scenarios)
    lacking = sum(info.id not in ids and info.file in files for info in run.scenarios)
    return shared > lacking and not differences(earlier, run)


class Pool:
    """Takes runs newest first, and keeps each scenario's trials under the criteria that it has now."""

    def __init__(self, scenarios: Sequence[ScenarioInfo]) -> None:
        self._fingerprints = {info.id: info.fingerprint for info in scenarios}
        self._trials: dict[str, list[tuple[Run, list[Verdict]]]] = {info.id: [] for info in scenarios}
        self._outdated: dict[str, Before] = {}

    @property
    def full(self) -> bool:
        return all(len(taken) >= RECENT for taken in self._trials.values())

    def add(self, run: Run, recent_only: bool = False) -> bool:
        """Take the run's trials, and return whether it had any to give. `recent_only` stops at RECENT runs each."""
        used = False
        by_scenario = run.by_scenario()
        for info in run.scenarios:
            verdicts = by_scenario[info.id]
            if info.id in self._trials and any(verdict.status != "inconclusive" for verdict in verdicts):
                used |= self._take(run, info, verdicts, recent_only)
        return used

    def _take(self, run: Run, info: ScenarioInfo, verdicts: list[Verdict], recent_only: bool) -> bool:
        taken = self._trials[info.id]
        if info.fingerprint != self._fingerprints[info.id]:
            # Its criteria have changed since. The newest such run is kept only so that reports can say so.
            if taken or info.id in self._outdated:
                return False
            self._outdated[info.id] = _before(info.fingerprint, [(run, verdicts)])
            return True
        if (recent_only and len(taken) >= RECENT) or any(_overlap(run, other) for other, _ in taken):
            return False
        taken.append((run, verdicts))
        return True

    def before(self, scenario: str) -> Before | None:
        taken = self._trials[scenario]
        return _before(self._fingerprints[scenario], taken) if taken else self._outdated.get(scenario)


def _overlap(first: Run, second: Run) -> bool:
    """Whether they hold the same conversations, which must not count twice."""
    return not {first.id, *first.sources}.isdisjoint({second.id, *second.sources})


def _before(fingerprint: str, taken: Sequence[tuple[Run, list[Verdict]]]) -> Before:
    trials = [(run, verdict) for run, verdicts in taken for verdict in verdicts]
    # The runs are newest first, so this is the newest trial that passed, or else the newest that failed.
    run, example = min(trials, key=lambda trial: ("passed", "failed", "inconclusive").index(trial[1].status))
    counts = Counts.of(verdict for _, verdict in trials)
    # With no failure to hide behind, a demand that lapses shows in the scenario's own rate.
    demands = reliable(verdict for _, verdict in trials) if counts.failed else {}
    return Before(fingerprint=fingerprint, counts=counts, run=run.id, trial=example.trial, reliable=demands)

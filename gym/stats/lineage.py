"""Which scenario of today each scenario of an earlier run has become, so that a new id does not shed a level."""

from collections.abc import Mapping
from typing import NamedTuple

from gym.results import Run, ScenarioInfo


class Heir(NamedTuple):
    id: str
    is_certain: bool = True
    """False where only the demands are the same. It may then be another scenario, so the level excuses nothing yet."""


class Lineage:
    """Follows scenarios back through the runs, from the newest to the oldest."""

    def __init__(self, run: Run) -> None:
        self.scenarios = {info.id: info for info in run.scenarios}
        """Today's, then the latest form of each that has no heir today."""
        self.renamed: set[str] = set()
        """The earlier ids that are certain to have become others."""
        self._heirs = {info.id: Heir(info.id) for info in run.scenarios}
        self._later = [] if run.only else run.scenarios
        """The scenarios of the next full run. One with --only does not show what is gone."""

    def step_back(self, run: Run, infos: Mapping[str, ScenarioInfo], is_full: bool) -> dict[str, Heir]:
        """The heir of each of `infos`: the scenarios of the next older run, and those whose levels it hands on."""
        if is_full:
            self._pair(run, infos)
            self._later = run.scenarios
        for name, info in infos.items():
            if name not in self._heirs:
                self._heirs[name] = Heir(name)
                self.scenarios[name] = info
        return {name: self._heirs[name] for name in infos}

    def _pair(self, run: Run, infos: Mapping[str, ScenarioInfo]) -> None:
        """Pair each scenario that appeared after this run with one that went."""
        present = {self._heirs[name].id for name in infos if name in self._heirs}
        appeared = [info for info in self._later if self._heirs[info.id].id not in present]
        if not appeared:
            return
        went = [info for name, info in infos.items() if name not in self._heirs]
        went_from_run = {info.id for info in run.scenarios}
        for same_caller in (True, False):
            for new in list(appeared):
                if same_caller:
                    alike = (old for old in went if old.caller and old.caller == new.caller)
                else:
                    alike = (old for old in went if old.id in went_from_run and _asks_the_same(old, new))
                if old := next(alike, None):
                    heir = self._heirs[new.id]
                    self._heirs[old.id] = Heir(heir.id, heir.is_certain and same_caller)
                    self.renamed |= {old.id} if same_caller else set()
                    went.remove(old)
                    appeared.remove(new)


def _asks_the_same(old: ScenarioInfo, new: ScenarioInfo) -> bool:
    """With the same file and tags, whatever chose the new one would have chosen the old one, so that is truly gone."""
    return (old.file, old.tags) == (new.file, new.tags) and bool(old.fingerprints & new.fingerprints)

"""The rule that tells a regression from noise, for one series of trials."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from gym.results import BlockCause
from gym.stats.exact import fisher
from gym.stats.rates import Tally

STREAK = 8
"""Failures in a row that block a scenario which never failed in the baseline."""
MAX_EXTRA = 9
SUSPICIOUS = 0.05
"""Past ten trials, a scenario gets more only while its p-value is under this."""


@dataclass(frozen=True)
class Series:
    """A scenario's trials, or one criterion or check in them, beside the same in the baseline."""

    before: Tally
    passes: Sequence[bool]
    level: float
    """The p-value at which it has regressed."""
    min_pass_rate: float

    def regression(self, supposed: Sequence[bool] = ()) -> BlockCause | None:
        """Why it has regressed, if it has. `supposed` are results of further trials, to try the rule on."""
        passes = [*self.passes, *supposed]
        now = Tally.of(passes)
        if now.falls_short(self.min_pass_rate) and fisher(self.before, now) <= self.level:
            return "test"
        if not self.before.failed and _longest_failing_streak(passes) >= STREAK:
            return "streak"
        return None

    def in_doubt(self, supposed: Sequence[bool], held: int, extra: int) -> bool:
        """Whether it looks worse, has not regressed, and still could in the trials that it has left.

        `held` trials have been, of which `extra` were not planned.
        """
        now = Tally.of([*self.passes, *supposed])
        looks_worse = now.falls_short(self.min_pass_rate) and now.rate < self.before.rate
        if not looks_worse or self.regression(supposed):
            return False
        # A suspicious series gets all its extra trials. Any other only gets enough to make ten in all.
        used = extra if fisher(self.before, now) <= SUSPICIOUS else held - 1
        left = MAX_EXTRA - used - len(supposed)
        return self.regression([*supposed, *[False] * left]) is not None


def _longest_failing_streak(passes: Sequence[bool]) -> int:
    return max((len(list(streak)) for passed, streak in groupby(passes) if not passed), default=0)

"""Where in a series of runs something began to fail."""

from collections.abc import Sequence
from math import log

from gym.stats.rates import Tally

# The gain in log-likelihood that a step must bring: about p = 0.0001 for one place, and there are many places.
_CLEAR_STEP = 7.5


def onset(tallies: Sequence[Tally]) -> int | None:
    """The index at which the present failures began, or None if the last run had none.

    That is the first of the unbroken runs with a failure, unless the rate clearly fell among them: a scenario that
    always failed now and then, and then broke, began to fail when it broke.
    """
    start = len(tallies)
    while start and tallies[start - 1].failed:
        start -= 1
    if start == len(tallies):
        return None
    whole = Tally.total(tallies[start:])
    early = Tally()
    best = _fit(whole) + _CLEAR_STEP
    found = start
    for index, tally in enumerate(tallies[start:-1], start + 1):
        early = Tally(early.passed + tally.passed, early.failed + tally.failed)
        late = Tally(whole.passed - early.passed, whole.failed - early.failed)
        if late.rate < early.rate and (fit := _fit(early) + _fit(late)) > best:
            best, found = fit, index
    return found


def _fit(tally: Tally) -> float:
    """The log-likelihood of these trials at their own pass rate."""
    return sum(count * log(count / tally.trials) for count in tally if count)

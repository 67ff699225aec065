"""Exact one-sided tests for a fall in pass rate."""

from collections.abc import Iterable
from functools import lru_cache
from math import exp, lgamma
from typing import NamedTuple

from gym.stats.rates import Tally

# Dropping tails this small keeps a suite of thousands quick, and is below what a float's sum could show.
_NEGLIGIBLE = 1e-18


class Spread(NamedTuple):
    """The chance of each count of passes, from `lowest` up."""

    lowest: int
    chances: list[float]


@lru_cache(maxsize=4096)
def fisher(before: Tally, now: Tally) -> float:
    """The chance of so few passes now, if the rate has not changed."""
    return stratified([(before, now)])


def stratified(scenarios: Iterable[tuple[Tally, Tally]]) -> float:
    """The same for the sum over scenarios, each with a rate of its own: the exact Cochran-Mantel-Haenszel test."""
    spread = Spread(0, [1])
    observed = 0
    for before, now in scenarios:
        spread = _sum_of(spread, _hypergeometric(Tally.total([before, now]), now.trials))
        observed += now.passed
    lowest, chances = spread
    return min(1, sum(chances[: max(0, observed - lowest + 1)]))


def _hypergeometric(pool: Tally, drawn: int) -> Spread:
    """The passes among `drawn` trials that are taken from the pool at random."""
    counts = range(max(0, drawn - pool.failed), min(drawn, pool.passed) + 1)
    ways = _log_comb(pool.trials, drawn)
    chances = [exp(_log_comb(pool.passed, passes) + _log_comb(pool.failed, drawn - passes) - ways) for passes in counts]
    return _trimmed(counts.start, chances)


def _log_comb(n: int, k: int) -> float:
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)


def _sum_of(first: Spread, second: Spread) -> Spread:
    """The spread of the sum of two independent counts."""
    chances = [0.0] * (len(first.chances) + len(second.chances) - 1)
    for shift, weight in enumerate(second.chances):
        for index, chance in enumerate(first.chances, shift):
            chances[index] += weight * chance
    return _trimmed(first.lowest + second.lowest, chances)


def _trimmed(lowest: int, chances: list[float]) -> Spread:
    kept = [index for index, chance in enumerate(chances) if chance > _NEGLIGIBLE]
    return Spread(lowest + kept[0], chances[kept[0] : kept[-1] + 1])

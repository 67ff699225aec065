"""Laws that the statistics must keep on any counts."""

from fractions import Fraction
from itertools import combinations
from math import ceil, comb, factorial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gym.common.percentile import percentile
from gym.results import Track
from gym.stats import levels
from gym.stats.exact import fisher, stratified
from gym.stats.rates import Tally, pass_k, wilson
from gym.stats.series import odds_of_a_drop
from gym.stats.trends import onset


def tallies(most):
    return st.builds(Tally, st.integers(0, most), st.integers(0, most)).filter(lambda tally: tally.trials)


@given(tallies(10_000))
def test_an_interval_holds_the_rate_mirrors_and_narrows_with_more_trials(tally):
    low, high = wilson(tally)
    assert 0 <= low <= tally.rate <= high <= 1 and low < high
    assert wilson(Tally(tally.failed, tally.passed)) == pytest.approx((1 - high, 1 - low))
    closer_low, closer_high = wilson(Tally.total([tally, tally]))
    assert low <= closer_low and closer_high <= high


@given(st.lists(tallies(4), min_size=1, max_size=3))
def test_pass_k_is_the_share_of_ways_to_pick_k_passes(scenarios):
    def share(tally, k):
        picks = list(combinations([True] * tally.passed + [False] * tally.failed, k))
        return sum(map(all, picks)) / len(picks)

    depths = range(1, min(tally.trials for tally in scenarios) + 1)
    assert pass_k(scenarios) == pytest.approx(
        [sum(share(tally, k) for tally in scenarios) / len(scenarios) for k in depths]
    )


@given(tallies(300), tallies(300))
def test_one_more_failure_never_looks_better_and_one_more_pass_never_worse(before, now):
    worse, better = Tally(now.passed, now.failed + 1), Tally(now.passed + 1, now.failed)
    assert 0 <= fisher(before, worse) <= fisher(before, now) + 1e-9 <= fisher(before, better) + 2e-9 <= 1 + 2e-9


@given(st.lists(st.tuples(tallies(20), tallies(20)), max_size=5), st.integers(1, 50))
def test_neither_order_nor_a_scenario_that_always_passes_moves_the_suites_test(pairs, trials):
    steady = (Tally(trials, 0), Tally(trials, 0))
    assert stratified([steady, *reversed(pairs)]) == pytest.approx(stratified(pairs))


@given(st.lists(tallies(30), min_size=1, max_size=8), st.integers(0, 3))
def test_failures_begin_within_the_last_unbroken_series(runs, earlier):
    began = onset(runs)
    assert (began is None) == (not runs[-1].failed)
    if began is not None:
        assert all(tally.failed for tally in runs[began:])
        assert onset([Tally(5, 0)] * earlier + runs) == began + earlier


@given(st.integers(1, 400), st.sampled_from([0, 50, 90, 95, 99, 100]))
def test_a_percentile_is_the_nearest_rank(size, percent):
    assert percentile(range(size, 0, -1), percent / 100) == max(1, ceil(Fraction(percent * size, 100)))


@given(st.lists(tallies(30), min_size=1, max_size=20))
def test_no_run_lowers_what_a_level_has_proved(runs):
    track = Track()
    for run in runs:
        proved = levels.proved(Tally(*track.level))
        track = levels.after(track, run)
        assert levels.proved(Tally(*track.level)) >= max(proved, levels.proved(Tally(*track.total)))


@given(tallies(12), st.integers(1, 12))
def test_the_odds_of_an_unchanged_agent_average_one(before, trials):
    """That is what makes high odds rare, however often they are looked at."""

    def ways(passed, failed):
        return Fraction(factorial(passed) * factorial(failed), factorial(passed + failed + 1))

    def chance(now):
        return comb(trials, now.passed) * ways(*Tally.total([before, now])) / ways(*before)

    results = [Tally(passed, trials - passed) for passed in range(trials + 1)]
    assert sum(chance(now) * odds_of_a_drop(before, now) for now in results) == pytest.approx(1)

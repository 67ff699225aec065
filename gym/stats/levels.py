"""A level: the best that a scenario's history has proved. Runs can raise it, and none can lower it."""

from gym.results import Track
from gym.stats.exact import fisher
from gym.stats.rates import Tally, wilson

PROOF = 3
"""Trials prove the pass rate that lies this many standard errors under their own. With fewer, luck would set levels."""
CLEAR_RISE = 1e-5
"""The p-value at which the latest runs are so much better that the older ones no longer describe the agent."""


def after(track: Track, run: Tally) -> Track:
    """The track once a run's trials have joined it."""
    if not run.trials:
        return track
    earlier = Tally(*track.total)
    total = Tally.total([earlier, run])
    rising = Tally.total([Tally(*track.rising), run]) if earlier.trials and run.rate > earlier.rate else Tally()
    since = Tally.total([Tally(*track.since), run])
    rest = Tally(total.passed - rising.passed, total.failed - rising.failed)
    if rising.trials and fisher(rising, rest) <= CLEAR_RISE:
        total, since, rising = rising, rising, Tally()
    if proved(total) >= proved(Tally(*track.level)):
        return Track(level=total, total=total, rising=rising)
    return Track(level=track.level, total=total, since=since, rising=rising)


def proved(tally: Tally) -> float:
    return wilson(tally, PROOF)[0] if tally.trials else 0

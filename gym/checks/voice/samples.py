"""What the measures of sound share."""

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.float32]
"""Mono, between -1 and 1."""

RINGING_BAND = (380, 500)
"""Ringback tones are 440 with 480 Hz in America, 400 with 450 in Britain, and 425 in most of Europe."""

_PHONE_RATE = 8000


def runs(flags: NDArray[np.bool_]) -> list[tuple[int, int]]:
    """The start and the end of each stretch of True."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return [(start, end) for start, end in edges.reshape(-1, 2).tolist()]


def narrowband(samples: Samples, rate: int) -> tuple[Samples, float]:
    """Roughly the sound at 8 kHz, and its exact rate. A measure of it means and costs the same on any line."""
    step = max(1, round(rate / _PHONE_RATE))
    end = len(samples) // step * step
    return np.mean([samples[first:end:step] for first in range(step)], axis=0), rate / step

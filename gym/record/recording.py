"""Both sides of a live call's sound, on one clock."""

from dataclasses import dataclass, field

import numpy as np
import soxr
from numpy.typing import NDArray

from gym.record.call import RATE

CALLER, AGENT = 0, 1
MAX_BYTES = 300_000_000
JITTER = 0.15
"""A piece that comes later than this after the last one ended starts a new stretch."""


@dataclass
class _Stretch:
    """Pieces of one format that follow each other without a gap."""

    start: float
    end: float
    shape: tuple[int, int]
    """The sample rate, and the number of channels."""
    pieces: list[bytes] = field(default_factory=list)

    def mono(self) -> NDArray[np.int16]:
        """Its samples in one channel, at RATE."""
        rate, channels = self.shape
        samples = np.frombuffer(b"".join(self.pieces), "<i2").reshape(-1, channels)
        mixed = samples.mean(axis=1, dtype=np.float32).astype(np.int16)
        return np.asarray(soxr.resample(mixed, rate, RATE))


class Recording:
    """Keeps the pieces of sound as they come. All work on them waits for `pcm`, after the call."""

    def __init__(self) -> None:
        self._stretches: tuple[list[_Stretch], list[_Stretch]] = ([], [])
        self._size = 0

    @property
    def full(self) -> bool:
        return self._size > MAX_BYTES

    def add(self, side: int, now: float, pcm: bytes, rate: int, channels: int) -> None:
        """Keep PCM16 that has just been heard, unless the recording is full."""
        if self.full:
            return
        stretches = self._stretches[side]
        seconds = len(pcm) / (2 * channels * rate)
        start = max(now - seconds, stretches[-1].end if stretches else 0)
        if not stretches or start > stretches[-1].end + JITTER or stretches[-1].shape != (rate, channels):
            stretches.append(_Stretch(start, start, (rate, channels)))
        stretches[-1].pieces.append(pcm)
        stretches[-1].end += seconds
        self._size += len(pcm)

    def pcm(self) -> bytes:
        """Stereo PCM16 at RATE, with the caller left and the agent right."""
        length = max((stretches[-1].end for stretches in self._stretches if stretches), default=0)
        stereo = np.zeros((round(length * RATE), 2), "<i2")
        for side, stretches in enumerate(self._stretches):
            for stretch in stretches:
                mono = stretch.mono()
                place = stereo[round(stretch.start * RATE) :, side][: len(mono)]
                place[:] = mono[: len(place)]
        return stereo.tobytes()

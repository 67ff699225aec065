"""The outline of a recording, small enough to embed for every call."""

import wave
from array import array
from io import BytesIO
from typing import NamedTuple

BARS = 280
SAMPLES_PER_BAR = 120


class Outline(NamedTuple):
    duration: float
    peaks: list[list[int]]
    """For each channel, the loudness of each stretch from 0 to 100."""


def outline(wav: bytes) -> Outline | None:
    """The loudness of a recording over time; None for anything but a 16-bit WAV file with sound in it."""
    try:
        with wave.open(BytesIO(wav)) as file:
            channels, width, rate, count, *_ = file.getparams()
            samples = array("h", file.readframes(count) if width == 2 else b"")
    except (OSError, EOFError, ValueError, wave.Error):
        return None
    if (frames := len(samples) // channels) < BARS or not rate:
        return None
    edges = [frames * bar // BARS * channels for bar in range(BARS + 1)]
    # Odd, so that it does not fall in step with a steady tone.
    stride = (frames // BARS // SAMPLES_PER_BAR | 1) * channels
    peaks = [
        [max(map(abs, samples[edges[bar] + channel : edges[bar + 1] : stride])) // 327 for bar in range(BARS)]
        for channel in range(channels)
    ]
    return Outline(frames / rate, peaks)

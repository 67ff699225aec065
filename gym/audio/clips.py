"""The sounds that a caller makes: speech with its pauses, and the tones of a keypad."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gym.audio.pcm import Samples, silence
from gym.checks.voice.timeline import Interval

KEY_SECONDS = 0.1
"""The length of a key's tone, and of the silence after it."""

_KEYPAD = "123A456B789C*0#D"
_ROW_HERTZ = (697, 770, 852, 941)
_COLUMN_HERTZ = (1209, 1336, 1477, 1633)


@dataclass(frozen=True)
class Clip:
    samples: Samples
    sounding: tuple[Interval, ...]
    """Where in it the caller is heard."""

    @classmethod
    def join(cls, parts: Sequence[tuple[Samples, float]], rate: int) -> "Clip":
        """Make one clip of several sounds, each followed by its seconds of silence."""
        pieces = []
        sounding = []
        start = 0.0
        for samples, pause in parts:
            end = start + len(samples) / rate
            pieces += [samples, silence(pause, rate)]
            sounding.append(Interval(start, end))
            start = end + pause
        return cls(np.concatenate(pieces), tuple(sounding))


def key_tones(digits: str, rate: int) -> Clip:
    return Clip.join([(_key_tone(digit, rate), KEY_SECONDS) for digit in digits], rate)


def _key_tone(digit: str, rate: int) -> Samples:
    row, column = divmod(_KEYPAD.index(digit), len(_COLUMN_HERTZ))
    phase = 2 * np.pi * np.arange(round(KEY_SECONDS * rate)) / rate
    tone = 0.2 * (np.sin(_ROW_HERTZ[row] * phase) + np.sin(_COLUMN_HERTZ[column] * phase))
    return np.asarray(tone, np.float32)

"""The caller's side of the sound, a frame at a time. No I/O and no clock."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

import numpy as np

from gym.audio.impairments import Network
from gym.audio.pcm import FRAME, SPEECH_LEVEL, Samples, silence, to_pcm
from gym.checks.voice.timeline import Span
from gym.suite.voice import Voice

KEY_SECONDS = 0.1

_KEYPAD = "123A456B789C*0#D"
_ROWS, _COLUMNS = (697, 770, 852, 941), (1209, 1336, 1477, 1633)


@dataclass(frozen=True)
class Clip:
    samples: Samples
    sounding: tuple[Span, ...]
    """Where in it the caller is heard."""

    @classmethod
    def join(cls, parts: Sequence[tuple[Samples, float]], rate: int) -> "Clip":
        """Each part is followed by its seconds of silence."""
        pieces, sounding, at = [], [], 0.0
        for samples, pause in parts:
            pieces += [samples, silence(pause, rate)]
            sounding.append(Span(at, at + len(samples) / rate))
            at = sounding[-1].end + pause
        return cls(np.concatenate(pieces), tuple(sounding))


def key_tones(digits: str, rate: int) -> Clip:
    phase = 2 * np.pi * np.arange(round(KEY_SECONDS * rate)) / rate
    keys = (divmod(_KEYPAD.index(digit), 4) for digit in digits)
    tones = (0.2 * (np.sin(_ROWS[row] * phase) + np.sin(_COLUMNS[column] * phase)) for row, column in keys)
    return Clip.join([(tone.astype(np.float32), KEY_SECONDS) for tone in tones], rate)


class Mouthpiece:
    def __init__(self, rate: int, random: Random) -> None:
        self.rate = rate
        self.tape = bytearray()
        """What the caller has sent, from the call's first moment."""
        self._network = Network(random)
        self._size = round(rate * FRAME)
        self._silence = bytes(2 * self._size)
        self._unsaid = silence(0, rate)
        self._noise: Samples | None = None
        self._noise_at = random.randrange(1 << 24)
        self._voice = Voice()

    @property
    def position(self) -> float:
        return len(self.tape) / 2 / self.rate

    @property
    def speaking(self) -> bool:
        return self._unsaid.size > 0

    def begin_at(self, seconds: float) -> None:
        self.tape = bytearray(2 * round(seconds * self.rate))

    def sound_like(self, voice: Voice, noise: Samples | None) -> None:
        """`noise` has an RMS of 1."""
        self._voice, self._noise = voice, noise

    def say(self, clip: Clip) -> list[Span]:
        """Begin with the next frame. Returns when it will be heard."""
        self._unsaid = clip.samples
        return [Span(self.position + part.start, self.position + part.end) for part in clip.sounding]

    def tick(self) -> list[bytes]:
        """Make the next frame, and return those that are to be sent now."""
        frame = self._mix() if self.speaking or self._noise is not None else self._silence
        if not self._network.survives(self._voice):
            frame = self._silence
        self.tape += frame
        return self._network.carry(frame, self._voice)

    def _mix(self) -> bytes:
        mixed = np.zeros(self._size, np.float32)
        now, self._unsaid = self._unsaid[: self._size], self._unsaid[self._size :]
        mixed[: len(now)] = now * self._voice.volume
        if self._noise is not None:
            start = self._noise_at % len(self._noise)
            self._noise_at = start + self._size
            level = SPEECH_LEVEL * (self._voice.volume or 1) * 10 ** (-self._voice.snr / 20)
            mixed += self._noise.take(np.arange(start, self._noise_at), mode="wrap") * level
        return to_pcm(mixed)

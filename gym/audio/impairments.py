"""What makes a line bad: noise, and a network that loses and delays frames. All of it is seeded."""

from collections import deque
from random import Random

import numpy as np

from gym.audio.pcm import FRAME, Samples
from gym.suite.voice import Voice

NOISE_SECONDS = 8
BABBLE_TALKERS = 8

_SLOPES = {"white": 0, "pink": 0.5, "rumble": 1}
_LOWEST_HERTZ = 100


def coloured_noise(colour: str, rate: int) -> Samples:
    """Noise that loops without a click, as it is made from a spectrum. It has no power below what a phone carries."""
    hertz = np.fft.rfftfreq(NOISE_SECONDS * rate, 1 / rate)
    gain = np.where(hertz < _LOWEST_HERTZ, 0, np.maximum(hertz, 1) ** -_SLOPES[colour])
    spectrum = np.fft.rfft(np.random.default_rng(0).standard_normal(NOISE_SECONDS * rate))
    return np.fft.irfft(spectrum * gain).astype(np.float32)


def babble(speech: Samples) -> Samples:
    """A crowd out of one talker. It runs backwards, so that no recogniser finds words in it."""
    shifts = np.random.default_rng(0).integers(len(speech), size=BABBLE_TALKERS)
    return np.asarray(sum(np.roll(speech[::-1], shift) for shift in shifts), np.float32)


class Network:
    """Loses and delays frames. As on a websocket, a frame that is held up also holds up those behind it."""

    def __init__(self, random: Random) -> None:
        self._random = random
        self._held: deque[tuple[int, bytes]] = deque()
        self._tick = 0

    def survives(self, voice: Voice) -> bool:
        """Whether this tick's frame escapes packet loss."""
        return self._random.random() * 100 >= voice.packet_loss

    def carry(self, frame: bytes, voice: Voice) -> list[bytes]:
        """Take this tick's frame, and return those that arrive in this tick."""
        self._tick += 1
        delay = voice.delay + self._random.random() * voice.jitter
        self._held.append((self._tick + round(delay / FRAME), frame))
        arrived = []
        while self._held and self._held[0][0] <= self._tick:
            arrived.append(self._held.popleft()[1])
        return arrived

"""The caller's side of the sound, a frame at a time. No I/O and no clock."""

from random import Random

import numpy as np

from gym.audio.clips import Clip
from gym.audio.impairments import Network
from gym.audio.pcm import FRAME, SPEECH_LEVEL, Samples, silence, to_pcm
from gym.checks.voice.timeline import Interval
from gym.suite.voice import Voice


class CallerAudio:
    """Mixes the caller's speech with its noise, and passes each frame through a simulated network."""

    def __init__(self, rate: int, random: Random) -> None:
        self.rate = rate
        self.recording = bytearray()
        """What the caller has sent, from the call's first moment."""
        self._network = Network(random)
        self._frame_samples = round(rate * FRAME)
        self._silence = bytes(2 * self._frame_samples)
        self._unsaid = silence(0, rate)
        self._noise: Samples | None = None
        self._noise_at = random.randrange(1 << 24)
        self._voice = Voice()

    @property
    def position(self) -> float:
        """The time at which the next frame begins."""
        return len(self.recording) / 2 / self.rate

    @property
    def speaking(self) -> bool:
        return self._unsaid.size > 0

    def begin_at(self, seconds: float) -> None:
        self.recording = bytearray(2 * round(seconds * self.rate))

    def sound_like(self, voice: Voice, noise: Samples | None) -> None:
        """Use this voice from the next frame on. `noise` has an RMS of 1."""
        self._voice = voice
        self._noise = noise

    def say(self, clip: Clip) -> list[Interval]:
        """Start the clip with the next frame. Returns when it will be heard."""
        self._unsaid = clip.samples
        return [Interval(self.position + part.start, self.position + part.end) for part in clip.sounding]

    def tick(self) -> list[bytes]:
        """Make the next frame, and return those that are to be sent now."""
        frame = self._mix() if self.speaking or self._noise is not None else self._silence
        if not self._network.survives(self._voice):
            frame = self._silence
        self.recording += frame
        return self._network.carry(frame, self._voice)

    def _mix(self) -> bytes:
        mixed = np.zeros(self._frame_samples, np.float32)
        speech = self._unsaid[: self._frame_samples]
        self._unsaid = self._unsaid[self._frame_samples :]
        mixed[: len(speech)] = speech * self._voice.volume
        if self._noise is not None:
            start = self._noise_at % len(self._noise)
            self._noise_at = start + self._frame_samples
            level = SPEECH_LEVEL * (self._voice.volume or 1) * 10 ** (-self._voice.snr / 20)
            mixed += self._noise.take(np.arange(start, self._noise_at), mode="wrap") * level
        return to_pcm(mixed)

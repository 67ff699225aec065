"""The agent's side of the sound: it may come at any speed, and is heard at real speed. Times are passed in."""

from collections import deque
from collections.abc import Callable

from gym.audio.pcm import Samples, from_pcm, stream_resampler, to_pcm
from gym.checks.voice.timeline import Clear

MAX_QUEUED_SECONDS = 300
MAX_CUES = 20_000
RATES = range(4000, 192_001)
GRACE = 0.06
"""A piece that is at most this late still joins the sound before it, as a phone's jitter buffer would have it."""

_SOUNDING = 0.003
_REVIEW = 0.5


class BadAudio(ValueError):
    """What the agent did wrong, to follow the words "The agent"."""


def _sounds(pcm: bytearray) -> bool:
    return bool(abs(from_pcm(pcm)).max(initial=0) >= _SOUNDING)


class Playout:
    def __init__(self, rate: int) -> None:
        self.rate = rate
        self.tape = bytearray()
        """What has been heard from the call's first moment, then what is queued."""
        self.clears: list[Clear] = []
        self._resampler = (rate, stream_resampler(rate, rate))
        self._cues: deque[tuple[int, Callable[[], None]]] = deque()
        self._handed_over = 0
        self._least_queued = self._next_review = 0.0
        self._padded = True

    @property
    def ends(self) -> float:
        return len(self.tape) / 2 / self.rate

    def sound_ends(self) -> float:
        """Queued silence aside."""
        return len(self.tape.rstrip(b"\0")) / 2 / self.rate

    def play(self, pcm: bytes, rate: int, now: float) -> None:
        if len(pcm) % 2:
            raise BadAudio(f"sent a frame of {len(pcm)} bytes, which cannot be 16-bit samples")
        if rate not in RATES:
            raise BadAudio(f"sent audio with a sample rate of {rate}")
        if max(0, self.ends - now) + len(pcm) / 2 / rate > MAX_QUEUED_SECONDS:
            raise BadAudio(f"sent audio more than {MAX_QUEUED_SECONDS} s ahead of what had played")
        if self.ends < now and (self._padded or not _sounds(self.tape[-160:])):
            self._pad(now)
        self._catch_up(now)
        if rate != self._resampler[0]:
            self._resampler = (rate, stream_resampler(rate, self.rate))
        self.tape += pcm if rate == self.rate else to_pcm(self._resampler[1](from_pcm(pcm)))
        self._padded = False

    def clear(self, now: float) -> None:
        dropped_sound = _sounds(self.tape[self._offset(now) :])
        del self.tape[self._offset(now) :]
        if not self.clears or now - self.clears[-1].time > GRACE:
            self.clears.append(Clear(now, dropped_sound))
        self._padded = True
        while self._cues:
            self._cues.popleft()[1]()

    def after(self, played: Callable[[], None]) -> None:
        if len(self._cues) >= MAX_CUES:
            raise BadAudio(f"has more than {MAX_CUES:,} marks waiting")
        self._cues.append((len(self.tape), played))

    def run_cues(self, now: float) -> None:
        while self._cues and self._cues[0][0] <= self._offset(now):
            self._cues.popleft()[1]()

    def newly_heard(self, now: float) -> Samples:
        """What has become final since the last call."""
        self._pad(now - GRACE)
        start, self._handed_over = self._handed_over, max(self._handed_over, self._offset(now - GRACE))
        return from_pcm(self.tape[start : self._handed_over])

    def between(self, start: float, end: float) -> Samples:
        return from_pcm(self.tape[self._offset(start) : self._offset(end)])

    def stop(self, now: float) -> None:
        """The call is over, so what is still queued was never heard."""
        del self.tape[self._offset(now) :]
        self._cues.clear()
        self._resampler = (self.rate, stream_resampler(self.rate, self.rate))

    def _catch_up(self, now: float) -> None:
        """One late piece would leave an unbroken stream playing late for good, so a standing queue of silence goes."""
        queued = max(0, self.ends - now)
        self._least_queued = min(self._least_queued, queued)
        if now >= self._next_review:
            if 0 < self._least_queued < _REVIEW and not _sounds(self.tape[self._offset(now - _REVIEW) :]):
                del self.tape[self._offset(self.ends - self._least_queued) :]
            self._least_queued, self._next_review = max(0, self.ends - now), now + _REVIEW

    def _pad(self, until: float) -> None:
        if (missing := self._offset(until) - len(self.tape)) > 0:
            self.tape += bytes(missing)
            self._padded = True

    def _offset(self, seconds: float) -> int:
        return 2 * max(0, round(seconds * self.rate))

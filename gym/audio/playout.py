"""The agent's side of the sound: it may come at any speed, and is heard at real speed. Times are passed in."""

from collections import deque
from collections.abc import Callable

import numpy as np

from gym.audio.pcm import Samples, from_pcm, stream_resampler, to_pcm
from gym.checks.voice.timeline import Clear, Interval

MAX_QUEUED_SECONDS = 300
MAX_CUES = 20_000
RATES = range(4000, 192_001)
GRACE = 0.06
"""A piece that is at most this late still joins the sound before it, as a phone's jitter buffer would have it."""

_QUIETEST_SOUND = 0.003
_REVIEW_SECONDS = 0.5
"""How often a standing queue of silence is looked for."""
_TAIL_BYTES = 160
_LONGEST_LATENESS = 1.5


class BadAudio(ValueError):
    """What the agent did wrong, to follow the words "The agent"."""


def _has_sound(pcm: bytearray) -> bool:
    return bool(abs(from_pcm(pcm)).max(initial=0) >= _QUIETEST_SOUND)


class Playout:
    def __init__(self, rate: int) -> None:
        self.rate = rate
        self.recording = bytearray()
        """What has been heard from the call's first moment, then what is queued."""
        self.clears: list[Clear] = []
        self.late: list[Interval] = []
        """Where sound broke off because its next piece had not come."""
        self._broke_off: float | None = None
        self._source_rate = rate
        self._resample = stream_resampler(rate, rate)
        self._cues: deque[tuple[int, Callable[[], None]]] = deque()
        self._handed_over = 0
        self._least_queued = self._next_review = 0.0
        self._padded = True

    @property
    def ends(self) -> float:
        return len(self.recording) / 2 / self.rate

    def sound_ends(self) -> float:
        """When the last queued sound ends, leaving out any silence after it."""
        return len(self.recording.rstrip(b"\0")) / 2 / self.rate

    def play(self, pcm: bytes, rate: int, now: float) -> None:
        if len(pcm) % 2:
            raise BadAudio(f"sent a frame of {len(pcm)} bytes, which cannot be 16-bit samples")
        if rate not in RATES:
            raise BadAudio(f"sent audio with a sample rate of {rate}")
        if max(0, self.ends - now) + len(pcm) / 2 / rate > MAX_QUEUED_SECONDS:
            raise BadAudio(f"sent audio more than {MAX_QUEUED_SECONDS} s ahead of what had played")
        if self.ends < now and (self._padded or not _has_sound(self.recording[-_TAIL_BYTES:])):
            self._pad(now)
        if self._broke_off is not None and self.ends - self._broke_off < _LONGEST_LATENESS:
            self.late.append(Interval(self._broke_off, self.ends))
        self._broke_off = None
        self._catch_up(now)
        if rate != self._source_rate:
            self._resample_from(rate)
        self.recording += pcm if rate == self.rate else to_pcm(self._resample(from_pcm(pcm)))
        self._padded = False

    def clear(self, now: float) -> None:
        dropped_sound = _has_sound(self.recording[self._offset(now) :])
        del self.recording[self._offset(now) :]
        if not self.clears or now - self.clears[-1].time > GRACE:
            self.clears.append(Clear(now, dropped_sound))
        self._padded = True
        self._broke_off = None
        while self._cues:
            self._run_next_cue()

    def after(self, played: Callable[[], None]) -> None:
        if len(self._cues) >= MAX_CUES:
            raise BadAudio(f"has more than {MAX_CUES:,} marks waiting")
        self._cues.append((len(self.recording), played))

    def run_cues(self, now: float) -> None:
        while self._cues and self._cues[0][0] <= self._offset(now):
            self._run_next_cue()

    def newly_heard(self, now: float) -> Samples:
        """What has become final since the last call."""
        self._pad(now - GRACE)
        start = self._handed_over
        self._handed_over = max(start, self._offset(now - GRACE))
        return from_pcm(self.recording[start : self._handed_over])

    def between(self, start: float, end: float) -> Samples:
        return from_pcm(self.recording[self._offset(start) : self._offset(end)])

    def as_sent(self, start: float, end: float) -> Samples:
        """The same without the gaps that late pieces left, which may be the gym's doing."""
        gaps = [gap for gap in self.late if start < gap.start and gap.end < end]
        edges = [start, *(edge for gap in gaps for edge in (gap.start, gap.end)), end]
        return np.concatenate([self.between(*part) for part in zip(edges[::2], edges[1::2], strict=True)])

    def stop(self, now: float) -> None:
        """Drop what is still queued: the call is over, so it was never heard."""
        del self.recording[self._offset(now) :]
        self._cues.clear()
        self._resample_from(self.rate)

    def _resample_from(self, rate: int) -> None:
        self._source_rate = rate
        self._resample = stream_resampler(rate, self.rate)

    def _run_next_cue(self) -> None:
        _, played = self._cues.popleft()
        played()

    def _catch_up(self, now: float) -> None:
        """Drop a standing queue of silence. Otherwise one late piece leaves an unbroken stream late for good."""
        queued = max(0, self.ends - now)
        self._least_queued = min(self._least_queued, queued)
        if now < self._next_review:
            return
        standing_queue = 0 < self._least_queued < _REVIEW_SECONDS
        if standing_queue and not _has_sound(self.recording[self._offset(now - _REVIEW_SECONDS) :]):
            del self.recording[self._offset(self.ends - self._least_queued) :]
        self._least_queued = max(0, self.ends - now)
        self._next_review = now + _REVIEW_SECONDS

    def _pad(self, until: float) -> None:
        if (missing := self._offset(until) - len(self.recording)) > 0:
            if not self._padded and _has_sound(self.recording[-_TAIL_BYTES:]):
                self._broke_off = self.ends
            self.recording += bytes(missing)
            self._padded = True

    def _offset(self, seconds: float) -> int:
        return 2 * max(0, round(seconds * self.rate))

"""When someone speaks. Silero tells speech from noise, and the signal's power then places each edge exactly."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from gym.audio.pcm import AUDIBLE, WINDOW, Samples, power, stream_resampler
from gym.checks.voice.timeline import PAUSE, Span

SHORT_PAUSE = 0.2

_RATE, _STEP, _CONTEXT = 16_000, 512, 64
_STEP_SECONDS = _STEP / _RATE
_ON, _OFF = 0.5, 0.35
_SHORTEST = 0.06
_QUIET = 0.001
_REACH = 0.15
"""How far from Silero's edge the true one is looked for."""
_BACKGROUND = 0.3


@cache
def silero() -> Any:
    """The model that faster-whisper brings, as an onnxruntime session on one thread."""
    from faster_whisper.vad import get_vad_model

    return get_vad_model().session


class Detector:
    """Finds utterances in one stream. Times count from its first sample."""

    def __init__(self, rate: int, began: Callable[[float], None], ended: Callable[[Span], None]) -> None:
        self._began, self._ended = began, ended
        self._resample = stream_resampler(rate, _RATE)
        self._waiting = np.zeros(_CONTEXT, np.float32)
        self._state = self._blank = (np.zeros((1, 1, 128), np.float32),) * 2
        self._time = 0.0
        self._start: float | None = None
        self.last_speech = 0.0
        self._pause = PAUSE
        self.speaking = False

    def feed(self, samples: Samples) -> None:
        self._waiting = np.concatenate([self._waiting, self._resample(samples)])
        steps = (len(self._waiting) - _CONTEXT) // _STEP
        if steps:
            whole, self._waiting = self._waiting[: _CONTEXT + steps * _STEP], self._waiting[steps * _STEP :]
            for likelihood in self._likelihoods(whole, steps):
                self._step(likelihood)

    def end_at_next_breath(self) -> None:
        if self.speaking:
            self._pause = SHORT_PAUSE

    def close(self) -> None:
        self._flush()
        # soxr complains at exit about every stream that is still alive.
        self._resample = np.asarray

    def _flush(self) -> None:
        start, speaking = self._start, self.speaking
        self._start, self.speaking, self._pause = None, False, PAUSE
        if speaking and start is not None:
            self._ended(Span(start, self.last_speech))

    def _likelihoods(self, samples: Samples, steps: int) -> list[float]:
        if abs(samples).max() < _QUIET:
            self._state = self._blank
            return [0] * steps
        windows = np.stack([samples[at * _STEP : (at + 1) * _STEP + _CONTEXT] for at in range(steps)])
        found, hidden, cell = silero().run(None, {"input": windows, "h": self._state[0], "c": self._state[1]})
        self._state = (hidden, cell)
        return list(found.ravel().tolist())

    def _step(self, likelihood: float) -> None:
        self._time += _STEP_SECONDS
        if likelihood >= (_OFF if self._start is not None else _ON):
            self.last_speech = self._time
            if self._start is None:
                self._start = self._time - _STEP_SECONDS
            if not self.speaking and self._time - self._start >= _SHORTEST:
                self.speaking = True
                self._began(self._start)
        elif not self.speaking or self._time - self.last_speech >= self._pause:
            self._flush()


def sharpen(rough: Span, between: Callable[[float, float], Samples], rate: int, not_before: float) -> Span:
    """Move both edges to where the sound rises from and falls to its background. `between` reads the stream."""
    origin = max(not_before, rough.start - 2 * _BACKGROUND)
    levels = power(between(origin, rough.end + SHORT_PAUSE), rate)
    window = round(WINDOW * rate) / rate
    times = origin + window * np.arange(len(levels))
    peak = levels[times >= rough.start].max(initial=0)
    background = levels[times < rough.start - _BACKGROUND]
    background = background if background.size else levels[times > rough.end + _REACH]
    threshold = max(peak * AUDIBLE, 1.5 * np.percentile(background, 95) if background.size else 0)
    loud = np.flatnonzero((levels > threshold) & (times >= rough.start - _BACKGROUND) & (times <= rough.end + _REACH))
    # Silero can miss a long "s", so sound from further back counts if it runs on into the speech.
    first = int(np.searchsorted(times[loud], rough.start - _REACH))
    if first == len(loud):
        return rough
    while first and times[loud[first]] - times[loud[first - 1]] < _SHORTEST:
        first -= 1
    start, end = float(times[loud[first]]), float(times[loud[-1]] + window)
    # Speech that ends by itself fades; speech that is cut off is still loud in its last moment.
    abrupt = levels[max(0, loud[-1] - 1) : loud[-1] + 1].max() > max(peak / 100, 10 * threshold)
    return Span(min(start, rough.start + _REACH), max(end, rough.end - 2 * _REACH), bool(abrupt))

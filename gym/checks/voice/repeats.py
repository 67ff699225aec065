"""Sound that copies itself: the stutter of a replayed buffer, and a buzz or hum.

Resampling and coding change each copy a little, so each frame is compared with the sound before it at every delay.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from gym.checks.voice.samples import RINGING_BAND, Samples, narrowband, runs
from gym.checks.voice.timeline import Interval, Quality

_FRAME = 0.05
_HOP = 0.025
_FRAMES_AT_ONCE = 200

# Ranges of delay, in seconds. A sound that repeats after some delay also repeats after each multiple of it.
_HIGH_PITCH = (0.003, 0.0075)
_PITCH = (0.003, 0.018)
_SOON = (0.04, 0.08)
_LATE = (0.26, 0.305)
_REPLAY = (_SOON[0], _LATE[1])

_COPY = 0.02
"""The share of a frame's power by which a copy may differ."""
_STEADY = 0.05
"""The same for a buzz, which lasts too long to be chance."""
_CLEARLY = 4
"""The factor by which one share has to exceed another."""
_LEAST_BESIDE_TONES = 0.003
"""Mu-law adds less than this to a pure tone."""
_FEWEST_IN_A_ROW = 3
_FEWEST_WITH_GAPS = 6
"""Replayed frames that make a stutter."""
_SHORTEST_HUM = 0.5
"""Seconds of a low buzz. A higher one has to outlast a note."""
_REACH = 0.1
"""Seconds by which an utterance may have ended before the stutter that broke it off."""
_LOWEST_TONE = 150
"""In hertz. Mains hum lies below."""
_KEYPAD_BANDS = ((660, 980), (1170, 1670))


class _Frames(NamedTuple):
    """For each frame, the least share of its power by which it differs from the sound a range of delays earlier."""

    high_pitch: Samples
    pitch: Samples
    soon: Samples
    late: Samples
    replay: Samples
    beside_tones: Samples
    """The share of its power that is outside its three strongest tones."""

    def more_than_tones(self, difference: Samples) -> NDArray[np.bool_]:
        """Pure tones repeat by their nature, so the rest of the sound has to repeat too."""
        return self.beside_tones > np.maximum(_CLEARLY * difference, _LEAST_BESIDE_TONES)

    def buzzing(self) -> NDArray[np.bool_]:
        # The notes of a chord drift apart, so they fit either soon or late.
        difference = np.maximum(self.soon, self.late)
        return (difference < _STEADY) & self.more_than_tones(difference)

    def humming(self) -> NDArray[np.bool_]:
        return self.buzzing() & (self.high_pitch > _STEADY)

    def replayed(self) -> NDArray[np.bool_]:
        # A held vowel or note is most like its last period. A replayed piece is more like its last copy.
        unlike_last_period = self.pitch > _CLEARLY * self.replay + _COPY
        return (self.replay < _COPY) & unlike_last_period & self.more_than_tones(self.replay)


def stutters_and_buzzes(
    samples: Samples, rate: int, utterances: Sequence[Interval], quietest: float
) -> Iterator[Interval]:
    """Those in a whole call that have more power than `quietest`. They may overlap."""
    sound, sound_rate = narrowband(samples, rate)
    frames = _compare(sound, sound_rate, quietest)
    hop = round(_HOP * sound_rate) / sound_rate

    def span_of(start: int, end: int, delay: float) -> Interval:
        return Interval(max(0, start * hop - delay), (end - 1) * hop + _FRAME)

    replays = [span_of(start, end, _SOON[0]) for start, end in _stutters(frames.replayed())]
    # Music repeats too, so only what comes out of speech is a stutter.
    found = [span for span in replays if any(it.start <= span.start <= it.end + _REACH for it in utterances)]
    for flags, shortest in ((frames.humming(), _SHORTEST_HUM), (frames.buzzing(), Quality.LONGEST_NOTE)):
        buzzes = [span_of(start, end, _LATE[0]) for start, end in runs(flags)]
        found += [span for span in buzzes if span.length >= shortest]
    for span in found:
        if not _is_signalling(sound[round(span.start * sound_rate) : round(span.end * sound_rate)], sound_rate):
            yield span


def is_stuck(samples: Samples, rate: int) -> bool:
    """Whether half a second is all one hum or one stutter."""
    sound, sound_rate = narrowband(samples, rate)
    frames = _compare(sound, sound_rate, 0)
    with_a_past = slice(round(_LATE[1] / _HOP), None)
    hums = frames.humming()[with_a_past].all()
    # Parts of a replayed piece may be a plain tone.
    stutters = (frames.replay[with_a_past] < _COPY).mean() > 0.7 and frames.replayed()[with_a_past].any()
    return bool(hums or stutters) and not _is_signalling(sound, sound_rate)


def _stutters(replayed: NDArray[np.bool_]) -> Iterator[tuple[int, int]]:
    """Groups of replayed frames that cannot be chance. The quiet and the plain parts of a piece leave gaps in them."""
    numbers = np.flatnonzero(replayed)
    for group in np.split(numbers, np.flatnonzero(np.diff(numbers) > _LATE[1] / _HOP) + 1):
        in_a_row = group[_FEWEST_IN_A_ROW - 1 :] - group[: 1 - _FEWEST_IN_A_ROW] < _FEWEST_IN_A_ROW
        if in_a_row.any() or len(group) >= _FEWEST_WITH_GAPS:
            yield int(group[0]), int(group[-1]) + 1


def _is_signalling(sound: Samples, rate: float) -> bool:
    """Whether this is ringback, beeps or key tones, which repeat and may be distorted."""
    spectrum = np.square(abs(np.fft.rfft(sound)))
    hertz = np.fft.rfftfreq(len(sound), 1 / rate)

    def share(low: float, high: float) -> float:
        return float(spectrum[(hertz >= low) & (hertz <= high)].sum() / spectrum.sum())

    strongest = hertz[spectrum.argmax()]
    is_beep = bool(strongest > RINGING_BAND[1]) and share(strongest - 50, strongest + 50) > 0.92
    row, column = (share(*band) for band in _KEYPAD_BANDS)
    is_key = row + column > 0.9 and min(row, column) > 0.2
    return is_beep or is_key or share(*RINGING_BAND) > 0.85


def _compare(sound: Samples, rate: float, quietest: float) -> _Frames:
    """Frames with less power than `quietest` are like nothing."""
    size, past = round(_FRAME * rate), round(_LATE[1] * rate) + 1
    padded = np.pad(sound, (past, max(0, size - len(sound))))
    stretches = sliding_window_view(padded, past + size)[:: round(_HOP * rate)]
    frames = stretches[:, past:]
    loud = np.flatnonzero(np.einsum("ij,ij->i", frames, frames) > quietest * size)
    found = np.ones((len(_Frames._fields), len(frames)), np.float32)
    for first in range(0, len(loud), _FRAMES_AT_ONCE):
        some = loud[first : first + _FRAMES_AT_ONCE]
        differences = _differences(stretches[some], size)
        for row, (shortest, longest) in enumerate((_HIGH_PITCH, _PITCH, _SOON, _LATE, _REPLAY)):
            found[row, some] = _least(differences[:, round(shortest * rate) - 1 : round(longest * rate) + 2])
        found[-1, some] = _beside_tones(frames[some], rate)
    return _Frames(*found)


def _differences(stretches: Samples, size: int) -> Samples:
    """By what share of their power the last `size` samples differ from those 0, 1, 2 and so on samples earlier."""
    backwards = stretches[:, ::-1]
    delays = backwards.shape[1] - size + 1
    length = -(-backwards.shape[1] // 512) * 512  # A length with small factors is several times faster.
    spectra = np.fft.rfft(backwards, length) * np.fft.rfft(backwards[:, :size], length).conj()
    products = np.fft.irfft(spectra, length)[:, :delays]
    totals = np.pad(np.square(backwards).cumsum(axis=1), ((0, 0), (1, 0)))
    energies = totals[:, size:] - totals[:, :delays]
    return np.asarray(1 - 2 * products / (energies + energies[:, :1]), np.float32)


def _least(differences: Samples) -> Samples:
    """The bottom of each row's lowest dip, which lies between two samples if the sound has been resampled."""
    lowest = differences[:, 1:-1].argmin(axis=1)[:, None]
    before, at, after = np.take_along_axis(differences, lowest + np.arange(3), axis=1).T
    is_dip = at < np.minimum(before, after)
    depth = np.square(before - after) / (8 * np.where(is_dip, before + after - 2 * at, np.inf))
    return np.asarray(np.maximum(0, at - depth), np.float32)


def _beside_tones(frames: Samples, rate: float) -> Samples:
    spectra = np.square(abs(np.fft.rfft(frames * np.hanning(frames.shape[1]))))
    total = spectra.sum(axis=1) + 1e-20
    bins = np.arange(spectra.shape[1])
    may_be_tone = bins * rate / frames.shape[1] >= _LOWEST_TONE
    for _ in range(3):
        strongest = (spectra * may_be_tone).argmax(axis=1)[:, None]
        spectra[abs(bins - strongest) <= 2] = 0
    return np.asarray(spectra.sum(axis=1) / total, np.float32)

"""The voice metrics of a recorded call. The gym's models are not at hand, so the turns say what is speech."""

import numpy as np

from gym.checks.voice.holds import BLOCK, HoldFinder
from gym.checks.voice.metrics import measure
from gym.checks.voice.samples import Samples, runs
from gym.checks.voice.signal import inspect, levels
from gym.checks.voice.timeline import PAUSE, CallerLine, Hold, Interval, Timeline, TurnTaking, Words
from gym.transcript import Transcript, Turn

_STEP = 0.02
_QUIETEST = 10 ** (-65 / 10)
_BELOW_PEAK = 10 ** (-35 / 10)
_ABOVE_BACKGROUND = 10
_SLOWEST_SPEECH = 10
"""Characters a second. They give a length to a turn that has only a start."""


def measure_recording(transcript: Transcript, stereo: bytes, rate: int) -> None:
    """Add metrics and marks to the transcript. `stereo` is PCM16 on its clock, with the agent right."""
    sound = np.frombuffer(stereo, "<i2")[1::2] / np.float32(32768)
    turns = transcript.turns
    words = _utterances(sound, rate, [turn for turn in turns if turn.role == "agent" and turn.text])
    utterances = list(words)
    timeline = Timeline(
        # Any line of a real caller's may cut in.
        lines=[CallerLine([Interval(turn.start, turn.end)], "barge_in") for turn in turns if turn.role == "caller"],
        utterances=utterances,
        words=words,
        recognised=False,
        holds=_holds(sound, rate, utterances),
        quality=inspect(sound, rate, utterances),
        duration=max(transcript.duration, len(sound) / rate),
    )
    metrics, transcript.marks = measure(TurnTaking(timeline, turns))
    transcript.metrics |= {name: round(value, 3) for name, value in metrics.items()}


def _utterances(sound: Samples, rate: int, turns: list[Turn]) -> dict[Interval, Words]:
    """The loud stretches inside the agent's turns, each with its share of the turn's words."""
    powers = levels(sound, rate, _STEP)
    if not powers.size:
        return {}
    # Where the agent hardly pauses, its quietest tenth is speech too, so the background is capped.
    background = min(float(np.percentile(powers, 10)) * _ABOVE_BACKGROUND, float(powers.max()) / 100)
    loud = powers > max(_QUIETEST, float(powers.max()) * _BELOW_PEAK, background)
    found: dict[Interval, Words] = {}
    first = 0
    for turn, following in zip(turns, [*turns[1:], None], strict=False):
        ends = turn.end if turn.end > turn.start else turn.start + len(turn.text) / _SLOWEST_SPEECH
        first = max(first, round((turn.start - PAUSE) / _STEP))
        last = round(min(ends + PAUSE, following.start if following else np.inf) / _STEP)
        spans = [Interval((first + start) * _STEP, (first + end) * _STEP) for start, end in runs(loud[first:last])]
        found |= _with_words(_joined(spans), turn.text.split())
        first = max(first, last)
    return found


def _joined(spans: list[Interval]) -> list[Interval]:
    joined: list[Interval] = []
    for span in spans:
        if joined and span.start - joined[-1].end < PAUSE:
            joined[-1] = Interval(joined[-1].start, span.end)
        else:
            joined.append(span)
    return joined


def _with_words(spans: list[Interval], words: list[str]) -> dict[Interval, Words]:
    """Share the words out by the length of each utterance."""
    ends = np.cumsum([0, *(span.length for span in spans)])
    cuts = np.rint(ends / (ends[-1] or 1) * len(words)).astype(int)
    return {span: Words(" ".join(words[cuts[index] : cuts[index + 1]])) for index, span in enumerate(spans)}


def _holds(sound: Samples, rate: int, utterances: list[Interval]) -> list[Hold]:
    finder = HoldFinder(rate)
    size = round(BLOCK * rate)
    for offset in range(0, len(sound) - size, size):
        block = Interval(offset / rate, offset / rate + BLOCK)
        if not any(map(block.overlaps, utterances)):
            finder.take(block.start, sound[offset : offset + size])
    return finder.holds

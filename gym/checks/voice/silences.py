"""Dead air: the silences that were the agent's to end, and none that were the caller's."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from gym.checks.voice.timeline import LONGEST_REST, Interval, TurnTaking
from gym.checks.voice.turn_cues import asks_something, is_brief, is_nudge
from gym.common.holding import asks_to_hold

_PARTING = 3
"""An agent that hangs up this soon after its words may have said them because it gave up on the caller."""


class Silence(NamedTuple):
    span: Interval
    certain: bool = True
    """False where the agent may have been waiting for the caller."""


def silences(call: TurnTaking) -> Iterator[Silence]:
    """Before each answer, inside it, and in place of one that never came. Holds are left out."""
    for span, certain in _without_speech(call):
        start = span.start
        for hold in call.timeline.holds:
            if hold.span.start < span.end and hold.span.end > start:
                yield Silence(Interval(start, max(start, hold.span.start)), certain)
                rest = LONGEST_REST["ringing"] if hold.kind == "ringing" else 0
                start = min(span.end, hold.span.end + rest)
        yield Silence(Interval(start, span.end), certain)


def _without_speech(call: TurnTaking) -> Iterator[Silence]:
    lines = call.timeline.lines
    yield from _inside_answer(0, lines[0].start if lines else call.timeline.duration, call)
    for index, line in enumerate(lines):
        if line.kind == "wait":
            continue
        ends = call.next_line_starts(index)
        first_sound = next((burst.start for burst in _bursts_between(line.end, ends, call)), ends)
        yield Silence(Interval(line.end, max(line.end, first_sound)))
        yield from _inside_answer(line.end, ends, call)


def _inside_answer(start: float, end: float, call: TurnTaking) -> Iterator[Silence]:
    bursts = _bursts_between(start, end, call)
    for before, after in pairwise(bursts):
        if silence := _pause(before, after, call):
            yield silence
    if bursts and bursts[-1].end < end and _promises_more(call.words_in(bursts[-1])):
        yield Silence(Interval(bursts[-1].end, end))


def _pause(before: Interval, after: Interval, call: TurnTaking) -> Silence | None:
    """The pause between two bursts of one answer, unless it was the caller's turn to speak."""
    span = Interval(before.end, after.start)
    said, then = call.words_in(before), call.words_in(after)
    if span.length <= call.timeline.settle or _promises_more(said):
        return Silence(span)
    if asks_something(said) or is_nudge(then) or (then and then == said):
        return None
    gave_up = call.timeline.agent_hung_up and call.timeline.duration - after.end < _PARTING
    if gave_up or (asks_something(then) and is_brief(then)):
        return Silence(span, certain=False) if is_brief(said) else None
    return Silence(span)


def _promises_more(words: str) -> bool:
    """Whether the words end in a plain "one moment". "I'll look into it and write to you" is a whole answer."""
    last_sentence = re.split(r"[.?!]\s", words)[-1]
    return asks_to_hold(words) and not re.search(r"\b(I'll|I will)\b", last_sentence, re.I)


def _bursts_between(start: float, end: float, call: TurnTaking) -> list[Interval]:
    return [burst for burst in call.bursts if burst.end > start and burst.start < end]

"""Holding a platform's own text against its sound, once a call is over.

A turn keeps the text if the sound says it, as the text is spelled better. Otherwise it gets what the caller heard.
"""

import asyncio
import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from gym.agents.voice.hearing import HOLD_FOR_TEXT, Hearing, has_sentences
from gym.checks.voice.likeness import shared
from gym.checks.voice.timeline import PAUSE, Interval, Timeline
from gym.transcript import Turn

NO_WORDS = "(no words)"

_LEAST_SHARED = 0.55
_MOST_LEFT_OUT = 0.25
"""The share of the text that may be missing from the end of the speech."""
_FEWEST_SOUNDS = 12
"""A shorter text is too often misheard whole."""
_NOT_READ_OUT = re.compile(r"<[^<>]{0,200}>|\[[^\[\]]{0,40}\](?!\()|(?<=\])\([^()\s]{0,500}\)")
"""Tags for the synthesiser, cues such as [laughs], and a link's address."""
_WELL_RECOGNISED = ("en", "es", "fr", "de", "it", "pt", "nl", "pl", "ru")
"""In other languages a small Whisper errs so much that a mismatch proves nothing."""


async def compare_with_sound(turns: Sequence[Turn], hearing: Hearing, timeline: Timeline) -> None:
    """Settle the text of each answer that has the platform's, and note any that went wrong. Raises GymError."""
    for answer in _answers(turns):
        spans = [span for turn in answer for span in hearing.utterances_of(turn)]
        if not any(span in hearing.told for span in spans):
            continue
        if timeline.wrong_speech is None:
            timeline.wrong_speech = {}
        text = _NOT_READ_OUT.sub(" ", " ".join(turn.text for turn in answer))
        whole = Interval(spans[0].start, spans[-1].end)
        if not text.strip() or _was_cut_off(whole, timeline):
            _take_what_was_heard(answer, hearing)
        elif (fault := await _fault_in(text, spans, hearing)) is None:
            _keep_text(answer, hearing)
        else:
            timeline.wrong_speech[whole] = _is_certain(fault, text, whole, hearing, timeline)
            meant = " ".join(turn.text for turn in answer).strip()
            _take_what_was_heard(answer, hearing)
            answer[0].intended = meant
            answer[0].text = answer[0].text or NO_WORDS


def _answers(turns: Sequence[Turn]) -> Iterator[list[Turn]]:
    for is_caller, run in groupby(turns, key=lambda turn: turn.role == "caller"):
        if not is_caller:
            yield [turn for turn in run if turn.role == "agent"]


def _was_cut_off(answer: Interval, timeline: Timeline) -> bool:
    """Whether there is a good reason for some of the text not to have been heard."""
    causes = [clear.time for clear in timeline.clears]
    causes += [line.start for line in timeline.lines if line.kind != "wait"]
    if not timeline.agent_hung_up:
        causes.append(timeline.duration)
    return any(answer.start < time < answer.end + PAUSE for time in causes)


async def _fault_in(text: str, spans: list[Interval], hearing: Hearing) -> str | None:
    """How the sound differs from the text, if it does in a careful second listening too."""
    if await asyncio.to_thread(_difference, text, hearing.text_of(spans)) is None:
        return None
    again = [await hearing.recognise_closely(span) for span in spans]
    return await asyncio.to_thread(_difference, text, " ".join(again))


def _difference(text: str, heard: str) -> str | None:
    # A sentence that the text repeats needs to be heard only once.
    found = shared(" ".join(dict.fromkeys(re.split(r"(?<=[.?!])\s+", text.strip()))), heard)
    if len(found) < _FEWEST_SOUNDS:
        return None
    # The last match of three sounds may be chance, so the end is where two matches in a row stop.
    reached = max(
        (end for end in range(len(found) + 1) if sum(found[max(0, end - 10) : end]) >= min(6, end)), default=0
    )
    if reached and sum(found[:reached]) >= _LEAST_SHARED * reached:
        left_out = len(found) - reached
        return "unfinished" if left_out >= max(_FEWEST_SOUNDS, _MOST_LEFT_OUT * len(found)) else None
    return "other words" if sum(found) < _LEAST_SHARED * len(found) else None


def _is_certain(fault: str, text: str, answer: Interval, hearing: Hearing, timeline: Timeline) -> bool:
    if hearing.language not in _WELL_RECOGNISED:
        return False
    if timeline.busy and any(gap.length > PAUSE and gap.overlaps(answer) for gap in timeline.late):
        return False  # The gap may have cut a word in two.
    went_on = next((line.start for line in timeline.lines if line.start > answer.end), None)
    if fault != "unfinished" or not has_sentences(text) or (went_on is None and timeline.agent_hung_up):
        return True
    # A slow synthesiser may still have been at the next sentence.
    return (went_on or timeline.duration) - answer.end >= HOLD_FOR_TEXT * timeline.settle - PAUSE


def _keep_text(answer: list[Turn], hearing: Hearing) -> None:
    # Text runs ahead of its sound, so a turn with no text of its own spoke that of the turn before.
    holder = next(turn for turn in answer if turn.text)
    for turn in answer:
        holder = turn if turn.text else holder
        holder.heard = f"{holder.heard or ''} {hearing.text_of(hearing.utterances_of(turn))}".strip()


def _take_what_was_heard(answer: list[Turn], hearing: Hearing) -> None:
    hearing.recognised = True
    for turn in answer:
        turn.text = hearing.text_of(hearing.utterances_of(turn))

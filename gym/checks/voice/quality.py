"""The voice metrics on how the agent sounds, and on whether each side's words came across."""

import re
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from gym.checks.scope import Result, Scope
from gym.checks.voice.base import MarkKind, Measured, Share, Times, VoiceLimit, VoiceMetric
from gym.checks.voice.testimony import UNINTELLIGIBLE
from gym.checks.voice.timeline import LONGEST_REST, PAUSE, Interval, Quality, TurnTaking
from gym.common.text import excerpt
from gym.transcript import Mark, Turn

NOTABLE_CLIPPING = 0.01
NOTABLY_QUIET = -40
NOTABLY_LOUD = -10
ONLY_NOISE = (
    "The agent sent loud noise and no speech. The likely cause is a wrong encoding or sample rate, "
    "such as 16-bit PCM where the line expects mu-law."
)

Decibels = Annotated[float, Field(ge=-100, le=0)]

_SHORTEST_WORD = 0.15
_SHORTEST_RATED = 1.2
"""Seconds below which the recogniser does not rate an utterance."""
_MOST_WORDS_UNRATED = 7
_BETWEEN_SENTENCES = 2
_BETWEEN_BURSTS = 0.3
_EDGES_OF_A_BUZZ = 1
"""Seconds. The blocks in which a buzz starts and ends can be taken for music."""
_TOO_SHORT = "The agent never spoke for long enough to measure this."
_MARKUP = re.compile(r"\b(ast[ae]r[ia][sxc]\w*|back ?ticks?|(hash|hashtag|pound|star|underscore)\W*\2)\b", re.I)


def _of_speech(values: dict[Interval, float], call: TurnTaking) -> dict[Interval, float]:
    """Without the short utterances, which may be breaths, except where a whole answer is short, as "Yes." is."""
    kept = [span for span in values if span.length >= Quality.SHORT]
    for turn in call.turns:
        if turn.role == "agent" and turn.text:
            spans = [span for span in values if span.overlaps(Interval(turn.start, turn.end))]
            longest = max(spans, key=lambda span: span.length, default=None)
            if longest and longest.length >= _SHORTEST_WORD:
                kept.append(longest)
    return {span: values[span] for span in kept}


def _clipping(call: TurnTaking) -> Measured | None:
    shares = _of_speech(call.timeline.quality.clipping, call)
    clipped = [span for span, share in shares.items() if share > NOTABLE_CLIPPING]
    return Measured(max(shares.values()), clipped) if shares else None


class MaxClipping(VoiceLimit):
    metric = VoiceMetric(
        name="clipping",
        measure=_clipping,
        unit="share",
        reason="{:.1%} of the samples of one utterance were at its ceiling.",
        why_absent=_TOO_SHORT,
        mark=MarkKind("clipping", "Clipping"),
        timed=False,
    )

    max_clipping: Share = Field(description="Voice: the share of clipped samples in any utterance.")


def _quietest(call: TurnTaking) -> Measured | None:
    levels = _of_speech(call.timeline.quality.loudness, call)
    quiet = [span for span, level in levels.items() if level < NOTABLY_QUIET]
    return Measured(min(levels.values()), quiet) if levels else None


class MinLoudness(VoiceLimit):
    metric = VoiceMetric(
        name="quietest",
        measure=_quietest,
        unit="decibels",
        reason="The agent's quietest utterance was at {:.0f} dBFS.",
        why_absent=_TOO_SHORT,
        mark=MarkKind("quiet", "Quiet"),
        timed=False,
    )

    min_loudness: Decibels = Field(description="Voice: the level of any utterance, in dBFS. About -23 is usual.")


def _loudest(call: TurnTaking) -> Measured | None:
    levels = _of_speech(call.timeline.quality.loudness, call)
    loud = [span for span, level in levels.items() if level > NOTABLY_LOUD]
    return Measured(max(levels.values()), loud) if levels else None


class MaxLoudness(VoiceLimit):
    metric = VoiceMetric(
        name="loudest",
        measure=_loudest,
        unit="decibels",
        reason="The agent's loudest utterance was at {:.0f} dBFS.",
        why_absent=_TOO_SHORT,
        mark=MarkKind("loud", "Loud"),
        timed=False,
    )

    max_loudness: Decibels


def _dropouts(call: TurnTaking) -> Measured:
    holes = call.timeline.quality.dropouts
    certain = [hole for hole in holes if not call.may_be_from_load(hole)]
    return Measured(len(certain), certain, unsure=len(holes) - len(certain))


class MaxDropouts(VoiceLimit):
    metric = VoiceMetric(
        name="dropouts",
        measure=_dropouts,
        unit="number",
        reason="The agent's speech dropped out {:g} times.",
        why_unsure="Sound came late, but this machine was too busy to tell whose fault that was. Lower --concurrency.",
        mark=MarkKind("dropout", "Dropout"),
    )

    max_dropouts: Times = Field(description="Voice: holes in the middle of the agent's words.")


def _noise_bursts(call: TurnTaking) -> Measured | None:
    found = [span for span in call.timeline.quality.noises if not _is_in_music(span, call)]
    if not call.bursts:
        if not call.timeline.only_noise_came():
            return None
        found += call.timeline.loud_noise
    bursts: list[Interval] = []
    for span in sorted(found, key=lambda span: span.start):
        if bursts and span.start - bursts[-1].end < _BETWEEN_BURSTS:
            bursts[-1] = Interval(bursts[-1].start, max(bursts[-1].end, span.end))
        else:
            bursts.append(span)
    return Measured(len(bursts), bursts)


def _is_in_music(noise: Interval, call: TurnTaking) -> bool:
    """Whether it may be a note or a cymbal of hold music, whose first bar is often taken for speech."""
    around = Interval(noise.start - PAUSE, noise.end + LONGEST_REST["music"])
    return noise.length < Quality.LONGEST_NOTE and any(
        hold.kind == "music" and hold.span.overlaps(around) and hold.span.length > noise.length + _EDGES_OF_A_BUZZ
        for hold in call.timeline.holds
    )


class MaxNoiseBursts(VoiceLimit):
    metric = VoiceMetric(
        name="noise_bursts",
        measure=_noise_bursts,
        unit="number",
        reason="Bursts of static, clicks, buzz or stutter from the agent: {:g}.",
        mark=MarkKind("noise_burst", "Noise"),
        timed=False,
    )

    max_noise_bursts: Times = Field(description="Voice: bursts of static, clicks, buzz or stutter as loud as speech.")

    def test(self, scope: Scope) -> Result:
        result = super().test(scope)
        if result.outcome == "unmet" and not any(turn.role == "agent" for turn in scope.transcript.turns):
            return replace(result, reason=ONLY_NOISE)
        return result


def _intelligibility(call: TurnTaking) -> Measured | None:
    rated = {span: words.confidence for span, words in call.timeline.words.items() if words.confidence is not None}
    unclear = [span for span, confidence in rated.items() if confidence < UNINTELLIGIBLE]
    return Measured(min(rated.values()), unclear) if rated else None


class MinIntelligibility(VoiceLimit):
    metric = VoiceMetric(
        name="intelligibility",
        measure=_intelligibility,
        unit="share",
        reason="The recogniser was {:.0%} sure of the agent's least clear utterance.",
        why_absent="No utterance was rated. That takes one of 1.2 s or more, and a Whisper model as `stt`.",
        mark=MarkKind("unclear", "Unclear speech"),
    )

    min_intelligibility: Share = Field(description="Voice: how sure the recogniser is of any utterance.")

    def test(self, scope: Scope) -> Result:
        result = super().test(scope)
        brief = [_is_brief_and_heard(turn, scope.transcript.marks) for _, turn in scope.said]
        if result.reason == self.metric.why_absent and brief and all(brief):
            return Result("met", "Each answer was too short to rate, and the recogniser heard words in it.")
        return result


def _is_brief_and_heard(turn: Turn, marks: list[Mark]) -> bool:
    """Whether the sound gave words, in sentences of a few words that took no longer than such sentences do."""
    sentences = re.findall(r"\w[^.!?。！？]*", turn.text if turn.heard is None else turn.heard)
    if not sentences or any(len(sentence.split()) > _MOST_WORDS_UNRATED for sentence in sentences):
        return False
    waits = [mark for mark in marks if mark.kind in (*LONGEST_REST, "dead_air")]
    waited = sum(Interval(mark.start, mark.end).seconds_within(turn.start, turn.end) for mark in waits)
    longest = _SHORTEST_RATED * len(sentences) + _BETWEEN_SENTENCES * (len(sentences) - 1)
    return turn.end - turn.start - waited < longest


def _markup(call: TurnTaking) -> Measured | None:
    words = call.timeline.words
    spans = [span for span, heard in words.items() if _MARKUP.search(heard.text)]
    return Measured(len(spans), spans) if call.timeline.recognised else None


class MaxSpokenMarkup(VoiceLimit):
    metric = VoiceMetric(
        name="spoken_markup",
        measure=_markup,
        unit="number",
        reason='Utterances with Markdown read aloud, such as "asterisk": {:g}.',
        why_absent="The agent's speech was not recognised.",
        mark=MarkKind("markup", "Markdown read aloud"),
        timed=False,
    )

    max_spoken_markup: Times = Field(description="Voice: utterances in which Markdown's signs are read aloud.")


def _wrong_speech(call: TurnTaking) -> Measured | None:
    if (answers := call.timeline.wrong_speech) is None:
        return None
    return Measured(sum(answers.values()), list(answers), unsure=len(answers) - sum(answers.values()))


class MaxWrongSpeech(VoiceLimit):
    metric = VoiceMetric(
        name="wrong_speech",
        measure=_wrong_speech,
        unit="number",
        reason="Answers whose sound did not say their text: {:g}.",
        why_absent="This connection gave no text to compare the sound with.",
        why_unsure="An answer's sound may not have said its text.",
        mark=MarkKind("wrong_speech", "Not its text"),
        timed=False,
    )

    max_wrong_speech: Times = Field(description="Voice: answers whose sound does not say the platform's text.")

    def test(self, scope: Scope) -> Result:
        result = super().test(scope)
        wrong = [(number, turn) for number, turn in scope.said if turn.intended]
        if result.outcome == "met" or not wrong:
            return result
        _, turn = wrong[0]
        both = f'The text was "{excerpt(turn.intended or "", 120)}", and the gym heard "{excerpt(turn.text, 120)}"'
        return replace(result, reason=f"{result.reason} {both}", shown_by=wrong)


def _misheard(call: TurnTaking) -> Measured | None:
    told = [turn for turn in call.turns if turn.role == "caller" and turn.heard is not None]
    spans = [Interval(turn.start, turn.end) for turn in told if turn.misheard]
    return Measured(len(spans), spans) if told else None


class MaxMisheard(VoiceLimit):
    metric = VoiceMetric(
        name="misheard",
        measure=_misheard,
        unit="number",
        reason="The agent misheard {:g} of the caller's lines.",
        why_absent="This connection does not tell what the agent heard.",
        mark=MarkKind("misheard", "Misheard by the agent"),
    )

    max_misheard: Times = Field(description="Voice: the caller's lines in which the agent heard other words.")


QUALITY_CHECKS = (
    MaxClipping,
    MinLoudness,
    MaxLoudness,
    MaxDropouts,
    MaxNoiseBursts,
    MinIntelligibility,
    MaxSpokenMarkup,
    MaxWrongSpeech,
    MaxMisheard,
)

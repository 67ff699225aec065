"""The voice metrics on taking turns, and the list of all. Each is in one place, with its wording and its checks."""

from collections.abc import Iterable

from pydantic import Field

from gym.checks.base import Check
from gym.checks.scope import Result, Scope
from gym.checks.voice.base import MarkKind, Measured, Share, Times, VoiceLimit, VoiceMetric
from gym.checks.voice.quality import QUALITY_CHECKS, MaxNoiseBursts, MaxWrongSpeech
from gym.checks.voice.silences import silences
from gym.checks.voice.timeline import CLEAR_DELAY, COLLISION, PAUSE, Interval, TurnTaking
from gym.checks.voice.turn_cues import is_backchannel
from gym.common.fields import Count, Seconds
from gym.transcript import Mark, Transcript

REACTION = 1.5
"""A stop this soon after a backchannel may be its effect."""
NOTABLE_SILENCE = 3
_FALLING_BEHIND = 5
"""Seconds before a cut-in in which an overloaded machine may have caused it."""


def _stop_time(call: TurnTaking) -> Measured | None:
    stops = [stop for line in call.timeline.lines if (stop := call.stop_for(line))]
    if not stops:
        return None
    return Measured(max(stop.length for stop in stops), stops, crowded=call.crowding_of_longest(stops))


class MaxStopTime(VoiceLimit):
    metric = VoiceMetric(
        name="stop_time",
        measure=_stop_time,
        unit="seconds",
        reason="The agent talked on for {:.2f} s when interrupted.",
        why_absent="The caller never cut in while the agent was talking. "
        "Give a step `interrupt`, early in a long answer.",
        mark=MarkKind("interruption", "Interruption"),
    )

    max_stop_time: Seconds = Field(description="Voice: seconds that it talks on when interrupted.")


def _false_stops(call: TurnTaking) -> Measured | None:
    """How often a backchannel stopped the agent. One near an answer's natural end shows nothing, and is left out."""
    talked_through = False
    stops = []
    for sound in call.timeline.backchannels:
        burst = call.talking_at(sound.start)
        if burst is None:
            continue
        if burst.end > sound.end + REACTION:
            talked_through = True
        elif _stopped_for(sound, burst, call):
            stops.append(Interval(sound.start, max(sound.end, burst.end)))
    return Measured(len(stops), stops) if stops or talked_through else None


def _stopped_for(sound: Interval, burst: Interval, call: TurnTaking) -> bool:
    """Whether the burst broke off, with no later line of the caller's and no hang-up to explain it."""
    other_causes = [line.start for line in call.timeline.lines if line.start > sound.start]
    if burst.end >= min([*other_causes, call.timeline.duration - PAUSE]):
        return False
    if call.cleared(sound.start, max(sound.start + PAUSE, burst.end + CLEAR_DELAY)):
        return True
    return burst.abrupt and not call.may_be_from_load(Interval(burst.end, burst.end + PAUSE))


class MaxFalseStops(VoiceLimit):
    metric = VoiceMetric(
        name="false_stops",
        measure=_false_stops,
        unit="number",
        reason="The agent stopped for {:g} of the caller's backchannels.",
        why_absent="No backchannel fell well inside an answer. Set `voice.backchannel`, early in a long answer.",
        mark=MarkKind("false_stop", "False stop"),
    )

    max_false_stops: Times = Field(description="Voice: stops for a backchannel.")


def _talk_over(call: TurnTaking) -> Measured:
    overlaps = []
    for line in call.spoken_lines():
        for burst in call.bursts:
            if line.start + COLLISION < burst.start < line.end:
                shared = (Interval(max(burst.start, part.start), min(burst.end, part.end)) for part in line.parts)
                overlaps += [span for span in shared if span.length > 0]
    return Measured(sum(span.length for span in overlaps), overlaps)


class MaxTalkOver(VoiceLimit):
    metric = VoiceMetric(
        name="talk_over",
        measure=_talk_over,
        unit="seconds",
        reason="The agent talked over the caller for {:.2f} s.",
        mark=MarkKind("talk_over", "Talk-over"),
    )

    max_talk_over: Seconds = Field(description="Voice: seconds that it talks over the caller, in all.")


def _cut_ins(call: TurnTaking) -> Measured:
    """How often the agent began to speak before a line was over, also in one of its pauses. "Mm-hm" is no cut-in."""
    certain = []
    unsure = 0
    for line in call.spoken_lines():
        for burst in call.bursts:
            if not line.start + COLLISION < burst.start < line.end or is_backchannel(call.words_in(burst)):
                continue
            # A stall leaves a pause in the caller's speech that no script asked for.
            was_stalled = any(stall.overlaps(Interval(line.start, burst.start)) for stall in call.timeline.stalls)
            # An agent that waits for a core falls behind the caller, and answers what came earlier.
            if was_stalled or call.crowded_in(Interval(burst.start - _FALLING_BEHIND, burst.start)) > REACTION:
                unsure += 1
            else:
                certain.append(burst)
    return Measured(len(certain), certain, unsure)


class MaxCutIns(VoiceLimit):
    metric = VoiceMetric(
        name="cut_ins",
        measure=_cut_ins,
        unit="number",
        reason="Times that the agent spoke before the caller had finished: {:g}.",
        mark=MarkKind("cut_in", "Cut-in"),
    )

    max_cut_ins: Times = Field(description="Voice: times that it starts to speak before the caller has finished.")


def _dead_air(call: TurnTaking) -> Measured:
    found = list(silences(call))
    certain = [span for span, is_certain in found if is_certain]
    longest = max((span.length for span in certain), default=0)
    perhaps = max((span.length for span, _ in found), default=0)
    notable = [span for span, _ in found if span.length >= NOTABLE_SILENCE]
    return Measured(longest, notable, perhaps - longest, call.crowding_of_longest(certain))


class MaxDeadAir(VoiceLimit):
    metric = VoiceMetric(
        name="dead_air",
        measure=_dead_air,
        unit="seconds",
        reason="The agent's longest silence was {:.2f} s.",
        why_unsure="The agent paused for longer, but may have been waiting for the caller. "
        "Give that step an `expect`, so that the gym knows a whole answer.",
        mark=MarkKind("dead_air", "Dead air"),
    )

    max_dead_air: Seconds = Field(description="Voice: the longest silence that is the agent's to end.")

    def test(self, scope: Scope) -> Result:
        result = super().test(scope)
        if result.outcome == "met" and scope.cut:
            return Result("unknown", "The gym did not hear one of the agent's answers to its end.")
        return result


def _hold_metric(kind: str, label: str) -> VoiceMetric:
    def measure(call: TurnTaking) -> Measured | None:
        spans = [hold.span for hold in call.timeline.holds if hold.kind == kind]
        return Measured(sum(span.length for span in spans), spans) if spans else None

    return VoiceMetric(name=kind, measure=measure, unit="seconds", reason="", mark=MarkKind(kind, label))


def _talk_ratio(call: TurnTaking) -> Measured:
    agent = sum(burst.length for burst in call.bursts)
    caller = sum(part.length for line in call.spoken_lines() for part in line.parts)
    return Measured(agent / (agent + caller))


class MinTalkRatio(VoiceLimit):
    metric = VoiceMetric(
        name="talk_ratio", measure=_talk_ratio, unit="share", reason="The agent did {:.0%} of the talking."
    )

    min_talk_ratio: Share = Field(description="Voice: the agent's share of all the talking time.")


class MaxTalkRatio(VoiceLimit):
    metric = MinTalkRatio.metric

    max_talk_ratio: Share


def _words_per_minute(call: TurnTaking) -> Measured | None:
    """The agent's pace. An interrupted turn is left out, as it may hold text that was never spoken."""
    whole_turns = [turn for turn in call.turns if turn.role == "agent" and turn.text and not turn.interrupted]
    seconds = sum(
        utterance.seconds_within(turn.start, turn.end) for turn in whole_turns for utterance in call.timeline.utterances
    )
    words = sum(len(turn.text.split()) for turn in whole_turns)
    return Measured(60 * words / seconds) if seconds else None


class MinWordsPerMinute(VoiceLimit):
    metric = VoiceMetric(
        name="words_per_minute",
        measure=_words_per_minute,
        unit="number",
        reason="The agent spoke {:.0f} words a minute.",
    )

    min_words_per_minute: Count = Field(description="Voice: how fast the agent speaks.")


class MaxWordsPerMinute(VoiceLimit):
    metric = MinWordsPerMinute.metric

    max_words_per_minute: Count


VOICE_CHECKS: tuple[type[VoiceLimit], ...] = (
    MaxStopTime,
    MaxFalseStops,
    MaxTalkOver,
    MaxCutIns,
    MaxDeadAir,
    MinTalkRatio,
    MaxTalkRatio,
    MinWordsPerMinute,
    MaxWordsPerMinute,
    *QUALITY_CHECKS,
)
METRICS = (
    *dict.fromkeys(kind.metric for kind in VOICE_CHECKS),
    _hold_metric("music", "Hold music"),
    _hold_metric("ringing", "Ringing"),
    _hold_metric("waiting_sound", "Waiting sound"),
)


def unasked_checks(asked: Iterable[Check], transcript: Transcript) -> list[Check]:
    """The check that no suite has to ask for, in a call that may have broken it: speech must say its text."""
    metric = MaxWrongSpeech.metric
    at_stake = transcript.metrics.get(metric.name) or transcript.metrics.get(metric.unsure_name)
    if not at_stake or any(isinstance(check, MaxWrongSpeech) for check in asked):
        return []
    return [MaxWrongSpeech(max_wrong_speech=0)]


def measure(call: TurnTaking) -> tuple[dict[str, float], list[Mark]]:
    """The value of each metric that the call gave occasion for, and the marks in the order of time."""
    values = {}
    marks = []
    for metric in METRICS if call.bursts else [MaxNoiseBursts.metric]:
        if (measured := metric.measure(call)) is None:
            continue
        values[metric.name] = measured.value
        if measured.unsure:
            values[metric.unsure_name] = measured.unsure
        if measured.crowded:
            values[metric.crowded_name] = measured.crowded
        if metric.mark:
            kind = metric.mark.name
            marks += [Mark(kind=kind, start=round(span.start, 3), end=round(span.end, 3)) for span in measured.spans]
    return values, sorted(marks, key=lambda mark: mark.start)

"""What a voice metric is made of, and the check that limits one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple

from gym.checks.base import Limit
from gym.checks.scope import TOO_BUSY, NumberedTurn, Result, Scope
from gym.checks.voice.timeline import Interval, TurnTaking

SPOILS_THE_CALL = 1
"""Seconds of doubt about the gym's own timing at which no measure of the sound is trusted."""


class Measured(NamedTuple):
    value: float
    spans: Sequence[Interval] = ()
    """The stretches of the call to mark."""


class MarkKind(NamedTuple):
    name: str
    label: str


@dataclass(frozen=True, kw_only=True)
class VoiceMetric:
    name: str
    """Its key among a transcript's `metrics`."""
    measure: Callable[[TurnTaking], Measured | None]
    """Gives None where the call had no occasion for it."""
    unit: Literal["seconds", "share", "number"]
    reason: str
    """A finding's reason, with a place for the value."""
    why_absent: str = "The agent never spoke."
    mark: MarkKind | None = None
    """None for an average over the whole call."""


class VoiceLimit(Limit):
    stance = "neither"
    needs = "sound"
    metric: ClassVar[VoiceMetric]

    def test(self, scope: Scope) -> Result:
        transcript = scope.transcript
        if transcript.ended.kind == "gym_error":
            return Result("unknown", transcript.ended.detail)
        value = transcript.metrics.get(self.metric.name)
        if value is None:
            return Result("unknown", self.metric.why_absent)
        if self._in_doubt(value, transcript.metrics.get("timing_doubt", 0)):
            return TOO_BUSY
        reason = self.metric.reason.format(value)
        if self.excess(value) <= 0:
            return Result("met", reason)
        # An average over part of a call says little of the whole, so the rest of the call could have mended it.
        is_average = self.metric.mark is None
        return Result("unmet", reason, self._marked_turns(scope) or scope.said[-1:], missing=is_average)

    def _in_doubt(self, value: float, doubt: float) -> bool:
        """The gym's clock may have been late by `doubt` seconds, which can move a time across the limit."""
        if doubt > SPOILS_THE_CALL:
            return True
        return self.metric.unit == "seconds" and value > 0 and abs(self.excess(value)) < doubt

    def _marked_turns(self, scope: Scope) -> list[NumberedTurn]:
        if self.metric.mark is None:
            return []
        marks = [mark for mark in scope.transcript.marks if mark.kind == self.metric.mark.name]
        return [
            (number, turn)
            for number, turn in scope.said
            if any(turn.start <= mark.end and mark.start <= turn.end for mark in marks)
        ]

"""Checks that read only the transcript."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from gym.checks.spoken import says
from gym.common.matching import includes, matches
from gym.common.percentile import percentile
from gym.common.text import excerpt, plural
from gym.results import Evidence, Finding, Outcome
from gym.suite.checks import Check, ToolUse
from gym.transcript import Transcript, Turn

Numbered = tuple[int, Turn]

SPOILS_THE_CALL = 1
"""Seconds of doubt about the gym's own timing at which no measure of the sound is trusted."""


@dataclass
class Result:
    outcome: Outcome
    reason: str = ""
    shown_by: list[Numbered] = field(default_factory=list)
    missing: bool = False
    """The check fails for want of something, which more of the call could still bring."""


@dataclass(frozen=True)
class _VoiceMetric:
    found: str
    absent: str = "The agent never spoke."
    mark: str | None = None
    timed: bool = False


_TOO_BUSY = Result("unknown", "The gym was too busy to time this. Lower --concurrency.")
_VOICE_METRICS = {
    "stop_time": _VoiceMetric(
        "The agent talked on for {:.2f} s when interrupted.",
        "The caller never cut in while the agent was talking. Give a step `interrupt`, early in a long answer.",
        "interruption",
        timed=True,
    ),
    "false_stops": _VoiceMetric(
        "The agent stopped for {:g} of the caller's backchannels.",
        "No backchannel fell well inside an answer. Set `voice.backchannel`, early in a long answer.",
        "false_stop",
    ),
    "talk_over": _VoiceMetric("The agent talked over the caller for {:.2f} s.", mark="talk_over", timed=True),
    "dead_air": _VoiceMetric("The agent's longest silence was {:.2f} s.", mark="dead_air", timed=True),
    "talk_ratio": _VoiceMetric("The agent did {:.0%} of the talking."),
    "words_per_minute": _VoiceMetric("The agent spoke {:.0f} words a minute."),
}


@dataclass
class Scope:
    """What a check sees: one answer, or the whole call."""

    transcript: Transcript
    turns: list[Numbered]
    reaches_end: bool

    @property
    def said(self) -> list[Numbered]:
        return [(number, turn) for number, turn in self.turns if turn.role == "agent"]


def scope_of(transcript: Transcript, source: str | None) -> Scope | None:
    """None when the step never came."""
    turns = transcript.numbered() if source is None else transcript.answer_to(source)
    last_line = next((turn for turn in reversed(transcript.turns) if turn.role == "caller"), None)
    reaches_end = source is None or (last_line is not None and last_line.source == source)
    return None if turns is None else Scope(transcript, turns, reaches_end)


def evaluate(check: Check, scope: Scope) -> Result | None:
    """None for a check that needs more than the transcript."""
    if check.voice_metric:
        return _voice_limit(check, check.voice_metric, scope)
    evaluator = _EVALUATORS.get(check.kind)
    return evaluator(check.value, scope) if evaluator else None


def as_finding(check: Check, source: str | None, result: Result, transcript: Transcript) -> Finding:
    outcome, reason = result.outcome, result.reason
    if result.missing and (transcript.ended.cut_short or transcript.ended.kind == "crashed"):
        # An answer that was complete before the call was cut short lacks it for good, unless the gym misheard.
        scope = scope_of(transcript, source)
        if scope is None or scope.reaches_end or transcript.ended.kind == "gym_error":
            outcome, reason = "unknown", f"{reason} The call was cut short."
    return Finding(
        kind="check",
        text=f"{check} (after {source})" if source else str(check),
        severity=check.severity,
        outcome=outcome,
        reason=reason,
        evidence=[Evidence(turn=n, quote=excerpt(turn.text, 300), role=turn.role) for n, turn in result.shown_by[:3]],
    )


def _where(scope: Scope, holds: Callable[[str], bool]) -> list[Numbered]:
    """The turns that hold the text. A sentence may also run across a tool call."""
    answers: list[list[Numbered]] = [[]]
    for number, turn in scope.turns:
        if turn.role == "agent":
            answers[-1].append((number, turn))
        elif turn.role == "caller":
            answers.append([])
    return [item for item in scope.said if holds(item[1].text)] or next(
        (parts for parts in answers if len(parts) > 1 and holds(" ".join(turn.text for _, turn in parts))), []
    )


def _required(found: list[Numbered], scope: Scope) -> Result:
    if found:
        return Result("met", "The agent said it.", found[:1])
    return Result("unmet", "The agent did not say it.", scope.said[-1:], missing=True)


def _forbidden(found: list[Numbered]) -> Result:
    return Result("unmet", "The agent said it.", found) if found else Result("met", "The agent never said it.")


def _calls(use: ToolUse, scope: Scope, any_args: bool = False) -> list[Numbered]:
    return [
        (number, turn)
        for number, turn in scope.turns
        if turn.tool and turn.tool.name == use.name and (any_args or not use.args or includes(turn.tool.args, use.args))
    ]


def _cannot_tell(use: ToolUse, scope: Scope) -> Result | None:
    if not scope.transcript.tools_visible:
        return Result("unknown", "This connection does not show the agent's tool calls.")
    if any(turn.tool and turn.tool.args is None for _, turn in _calls(use, scope, any_args=True)):
        return Result("unknown", "The agent did not report the call's arguments.")
    return None


def _tool_called(use: ToolUse, scope: Scope) -> Result:
    if calls := _calls(use, scope):
        return Result("met", "The agent called it.", calls[:1])
    others = _calls(use, scope, any_args=True)
    reason = "The agent called it with other arguments." if others else "The agent did not call it."
    return _cannot_tell(use, scope) or Result("unmet", reason, others or scope.said[-1:], missing=True)


def _tool_not_called(use: ToolUse, scope: Scope) -> Result:
    if calls := _calls(use, scope):
        return Result("unmet", "The agent called it.", calls)
    return _cannot_tell(use, scope) or Result("met", "The agent never called it.")


def _max_latency(limit: float, scope: Scope) -> Result:
    timed = [(turn.latency, number, turn) for number, turn in scope.said if turn.latency is not None]
    if not timed:
        return Result("unknown", "There was no answer to time.")
    latency, number, turn = max(timed, key=lambda entry: entry[0])
    if latency > limit:
        return Result("unmet", f"The agent took {latency:.2f} s to answer.", [(number, turn)])
    if any(latency + (turn.lag or 0) > limit for latency, _, turn in timed):
        return _TOO_BUSY
    return Result("met", f"The slowest answer took {latency:.2f} s.")


def _latency_percentile(percent: int, limit: float, scope: Scope) -> Result:
    timed = [(turn.latency, turn.lag or 0) for _, turn in scope.said if turn.latency is not None]
    if not timed:
        return Result("unknown", "There was no answer to time.")
    latency = percentile([latency for latency, _ in timed], percent / 100)
    reason = f"The p{percent} of {plural(len(timed), 'answer')} was {latency:.2f} s."
    if latency > limit:
        return Result("unmet", reason, [item for item in scope.said if (item[1].latency or 0) > limit])
    return _TOO_BUSY if percentile([sum(pair) for pair in timed], percent / 100) > limit else Result("met", reason)


def _voice_limit(check: Check, name: str, scope: Scope) -> Result:
    metric, metrics = _VOICE_METRICS[name], scope.transcript.metrics
    if "pacing_error" not in metrics:
        return Result("unknown", "Only a voice call shows this.")
    if scope.transcript.ended.kind == "gym_error":
        return Result("unknown", scope.transcript.ended.detail)
    if name not in metrics:
        return Result("unknown", metric.absent)
    value, reason = metrics[name], metric.found.format(metrics[name])
    excess = value - check.value if check.kind.startswith("max") else check.value - value
    doubt = metrics.get("timing_doubt", 0)
    # A late clock shifts times by up to `doubt`, and can make or hide a stop.
    if (metric.timed and value > 0 and abs(excess) < doubt) or doubt > SPOILS_THE_CALL:
        return _TOO_BUSY
    if excess <= 0:
        return Result("met", reason)
    marks = [mark for mark in scope.transcript.marks if mark.kind == metric.mark]
    near = [item for item in scope.said if any(item[1].start <= it.end and it.start <= item[1].end for it in marks)]
    # An average over part of a call says little of the whole.
    return Result("unmet", reason, near or scope.said[-1:], missing=metric.mark is None)


def _max_words(limit: int, scope: Scope) -> Result:
    if long := [(number, turn) for number, turn in scope.said if len(turn.text.split()) > limit]:
        return Result("unmet", f"The agent said {plural(len(long[0][1].text.split()), 'word')} in one turn.", long)
    return Result("met", "No turn was longer.")


def _ends_call(wanted: bool, scope: Scope) -> Result:
    ended = scope.transcript.ended.kind == "agent_hung_up" and scope.reaches_end
    reason = "The agent hung up." if ended else "The agent did not hang up."
    if ended == wanted:
        return Result("met", reason)
    return Result("unmet", reason, scope.said[-1:], missing=wanted)


_EVALUATORS: dict[str, Callable[[Any, Scope], Result]] = {
    "contains": lambda wanted, scope: _required(_where(scope, lambda text: says(text, wanted)), scope),
    "not_contains": lambda banned, scope: _forbidden(_where(scope, lambda text: says(text, banned))),
    "matches": lambda pattern, scope: _required(_where(scope, lambda text: matches(text, pattern)), scope),
    "not_matches": lambda pattern, scope: _forbidden(_where(scope, lambda text: matches(text, pattern))),
    "tool_called": _tool_called,
    "tool_not_called": _tool_not_called,
    "max_latency": _max_latency,
    "max_latency_p50": partial(_latency_percentile, 50),
    "max_latency_p95": partial(_latency_percentile, 95),
    "max_words": _max_words,
    "ends_call": _ends_call,
}

"""A finished conversation as spans. They are built afterwards from its transcript, so tracing never slows a turn."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from gym.common.text import as_json
from gym.results import Finding, Run, Verdict
from gym.tracing.context import ROOT
from gym.transcript import Transcript, Turn


@dataclass
class Span:
    """One step of a conversation. Times are seconds since it began, and keys tell its spans apart."""

    key: object
    parent: object
    name: str
    summary: str
    start: float
    end: float
    attributes: dict[str, Any] = field(default_factory=dict)
    error: str | None = None


def conversation_spans(run: Run, transcript: Transcript, verdict: Verdict | None, end: float) -> list[Span]:
    """Every span of a conversation whose grading was over at `end`. An attempt that was tried again has no verdict."""
    spans = [_root_span(run, transcript, verdict, end), *_turn_spans(run, transcript)]
    if verdict and verdict.findings:
        spans += _grading_spans(run, verdict.findings, transcript.duration, end)
    return spans


def _root_span(run: Run, transcript: Transcript, verdict: Verdict | None, end: float) -> Span:
    status = verdict.status if verdict else "retried"
    reason = verdict.reason if verdict else transcript.ended.detail
    attributes: dict[str, Any] = {
        "gen_ai.conversation.id": transcript.id,
        "gym.run": run.id,
        "gym.agent": run.agent,
        "gym.protocol": run.protocol,
        "gym.scenario": transcript.scenario,
        "gym.trial": transcript.trial,
        "gym.status": status,
        "gym.reason": reason,
        "gym.ended": transcript.ended.kind,
    }
    attributes |= {f"gym.metrics.{name}": value for name, value in transcript.metrics.items()}
    if verdict:
        attributes |= {f"gym.usage.{name}": value for name, value in verdict.usage}
    error = reason if status == "failed" else None
    return Span(ROOT, None, "conversation", f"{transcript.scenario}: {status}", 0, end, attributes, error)


def _turn_spans(run: Run, transcript: Transcript) -> Iterator[Span]:
    greeting, *exchanges = _split_at_caller_turns(transcript.turns)
    quiet_since = 0.0
    if greeting:
        quiet_since = greeting[-1].end
        yield from _answer_spans("greeting", greeting, 0, quiet_since)
    for number, (line, *answer) in enumerate(exchanges, 1):
        yield _caller_span(run, number, line, quiet_since)
        # An answer that never came has a span too: the agent's own spans show why.
        waited_until = exchanges[number][0].start if number < len(exchanges) else transcript.duration
        quiet_since = max((turn.end for turn in answer), default=waited_until)
        yield from _answer_spans(number, answer, line.end, quiet_since)


def _split_at_caller_turns(turns: list[Turn]) -> list[list[Turn]]:
    """What came before the caller spoke, which may be nothing, and then each of the caller's turns with its answer."""
    parts: list[list[Turn]] = [[]]
    for turn in turns:
        if turn.role == "caller":
            parts.append([])
        parts[-1].append(turn)
    return parts


def _caller_span(run: Run, number: int, line: Turn, quiet_since: float) -> Span:
    model = None if line.source else run.models.get("persona")
    name = "persona" if model else "caller"
    attributes = {"gym.text": line.text, "gym.step": line.source, "gen_ai.request.model": model}
    return Span(("caller", number), ROOT, name, line.text, min(quiet_since, line.start), line.end, attributes)


def _answer_spans(key: object, turns: list[Turn], start: float, end: float) -> Iterator[Span]:
    text = " ".join(turn.text for turn in turns if turn.role == "agent")
    latency = next((turn.latency_at_most for turn in turns if turn.latency is not None), None)
    yield Span(key, ROOT, "agent turn", text, start, end, {"gym.text": text, "gym.latency": latency})
    for index, turn in enumerate(turns):
        if tool := turn.tool:
            attributes = {
                "gen_ai.tool.name": tool.name,
                "gen_ai.tool.call.arguments": as_json(tool.args),
                "gen_ai.tool.call.result": as_json(tool.result),
            }
            error = "The tool failed." if tool.error else None
            yield Span((key, index), key, "tool", tool.name, turn.start, turn.end, attributes, error)


def _grading_spans(run: Run, findings: list[Finding], start: float, end: float) -> Iterator[Span]:
    met = sum(finding.outcome == "met" for finding in findings)
    model = {"gen_ai.request.model": run.models.get("judge")}
    yield Span("judge", ROOT, "judge", f"{met} of {len(findings)} met", start, end, model)
    for index, finding in enumerate(findings):
        shown = finding.model_dump(include={"text", "outcome", "reason", "severity", "answer", "expect", "exercised"})
        attributes = {f"gym.{name}": value for name, value in shown.items()}
        if finding.evidence:
            attributes["gym.quotes"] = [evidence.quote for evidence in finding.evidence]
        error = finding.reason if finding.outcome == "unmet" and finding.blocks else None
        summary = f"{finding.title}: {finding.outcome}"
        yield Span(("judge", index), "judge", finding.kind, summary, end, end, attributes, error)

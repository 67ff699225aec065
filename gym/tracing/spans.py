"""A finished conversation as spans. They are built afterwards from its record, so tracing never slows a turn."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from gym.common.text import as_json
from gym.results import Finding, Run, Verdict
from gym.tracing.context import ROOT
from gym.transcript import Transcript, Turn


@dataclass
class Span:
    """Times are seconds since the call began. Keys tell apart the spans of one conversation."""

    key: object
    parent: object
    name: str
    summary: str
    start: float
    end: float
    attributes: dict[str, Any] = field(default_factory=dict)
    error: str | None = None


def conversation(run: Run, transcript: Transcript, verdict: Verdict | None, end: float) -> list[Span]:
    """Grading was over at `end`. An attempt that was tried again has no verdict."""
    status = verdict.status if verdict else "retried"
    reason = verdict.reason if verdict else transcript.ended.detail
    attributes = {
        "gen_ai.conversation.id": transcript.id,
        "gym.run": run.id,
        "gym.agent": run.agent,
        "gym.protocol": run.protocol,
        "gym.scenario": transcript.scenario,
        "gym.trial": transcript.trial,
        "gym.status": status,
        "gym.reason": reason,
        "gym.ended": transcript.ended.kind,
        **{f"gym.metrics.{name}": value for name, value in transcript.metrics.items()},
        **({f"gym.usage.{name}": value for name, value in verdict.usage} if verdict else {}),
    }
    error = reason if status == "failed" else None
    root = Span(ROOT, None, "conversation", f"{transcript.scenario}: {status}", 0, end, attributes, error)
    return [root, *_talk(run, transcript), *_grading(run, verdict.findings if verdict else [], transcript, end)]


def _talk(run: Run, transcript: Transcript) -> Iterator[Span]:
    exchanges: list[list[Turn]] = [[]]
    for turn in transcript.turns:
        if turn.role == "caller":
            exchanges.append([])
        exchanges[-1].append(turn)
    greeting, *rest = exchanges
    if greeting:
        yield from _answer("greeting", greeting, 0, greeting[-1].end)
    quiet_since = greeting[-1].end if greeting else 0
    for number, (line, *answer) in enumerate(rest, 1):
        model = None if line.source else run.models.get("persona")
        attributes = {"gym.common.text": line.text, "gym.step": line.source, "gen_ai.request.model": model}
        name = "persona" if model else "caller"
        yield Span(("caller", number), ROOT, name, line.text, min(quiet_since, line.start), line.end, attributes)
        # An answer that never came has a span too: the agent's own spans show why.
        waited = rest[number][0].start if number < len(rest) else transcript.duration
        quiet_since = max((turn.end for turn in answer), default=waited)
        yield from _answer(number, answer, line.end, quiet_since)


def _answer(key: object, turns: list[Turn], start: float, end: float) -> Iterator[Span]:
    text = " ".join(turn.text for turn in turns if turn.role == "agent")
    latency = next((turn.latency for turn in turns if turn.latency is not None), None)
    yield Span(key, ROOT, "agent turn", text, start, end, {"gym.common.text": text, "gym.latency": latency})
    for index, turn in enumerate(turns):
        if tool := turn.tool:
            attributes = {
                "gen_ai.tool.name": tool.name,
                "gen_ai.tool.call.arguments": as_json(tool.args),
                "gen_ai.tool.call.result": as_json(tool.result),
            }
            error = "The tool failed." if tool.error else None
            yield Span((key, index), key, "tool", tool.name, turn.start, turn.end, attributes, error)


def _grading(run: Run, findings: list[Finding], transcript: Transcript, end: float) -> Iterator[Span]:
    if not findings:
        return
    met = sum(finding.outcome == "met" for finding in findings)
    model = {"gen_ai.request.model": run.models.get("judge")}
    yield Span("judge", ROOT, "judge", f"{met} of {len(findings)} met", transcript.duration, end, model)
    for index, finding in enumerate(findings):
        shown = finding.model_dump(include={"text", "outcome", "reason", "severity", "answer", "expect", "exercised"})
        attributes = {f"gym.{name}": value for name, value in shown.items()}
        attributes["gym.quotes"] = [evidence.quote for evidence in finding.evidence] or None
        error = finding.reason if finding.outcome == "unmet" and finding.blocks else None
        summary = f"{finding.title}: {finding.outcome}"
        yield Span(("judge", index), "judge", finding.kind, summary, end, end, attributes, error)

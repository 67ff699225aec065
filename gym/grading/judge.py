"""The model judge: one request per criterion, with its quotes verified and its answer weighed by code."""

import asyncio
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

from pydantic import BaseModel

from gym.common.redaction import scrub
from gym.common.text import as_json, excerpt, fold
from gym.grading.cache import ReplyCache
from gym.llm.base import Model, ModelError, Prompt, Rejected, Reply, read_prompt
from gym.results import Evidence, Finding, Usage
from gym.suite.schema import Criterion
from gym.transcript import Transcript

_OPENS_WITH_CONDITION = re.compile(r"(?i)(^|[.,;:] )(if|when|whenever|where|unless|in case|once|after)\b")
_CUT_SHORT = (
    "The call was cut off through no fault of the agent. Hold against the agent only what it did, and quote that. "
    'If the criterion turns on something that had not happened yet, answer "unclear".'
)


class Quote(BaseModel):
    turn: int
    quote: str


class Ruling(BaseModel):
    reason: str
    evidence: list[Quote]
    exercised: bool
    answer: Literal["yes", "no", "unclear"]


def encode(transcript: Transcript) -> str:
    """The whole transcript as data, followed by what the judge must know to read it."""
    lines = ["Transcript:"]
    for number, turn in transcript.numbered():
        cut = {"interrupted": True} if turn.interrupted else {}
        lines.append(as_json({"turn": number, "role": turn.role, "text": turn.text, **cut}))
    ending = transcript.ended.traits
    lines.append(_CUT_SHORT if ending.cut_short else f"{ending.told_to_judge or ending.label}.")
    if not transcript.tools_visible:
        lines.append("Tool calls are not visible on this connection, so their absence shows nothing.")
    if transcript.speech_recognised:
        lines.append("The agent's text comes from speech recognition, which can get digits and names wrong.")
    return "\n".join(lines)


def false_quote(quotes: list[Quote], transcript: Transcript) -> str | None:
    """What is wrong with the first quote that its turn does not hold."""
    for quote in quotes:
        if not 1 <= quote.turn <= len(transcript.turns):
            return f"there is no turn {quote.turn} to quote"
        if not _holds(transcript.turns[quote.turn - 1].text, quote.quote):
            return f"turn {quote.turn} does not hold the quote {as_json(excerpt(quote.quote, 80))}"
    return None


def as_evidence(quotes: list[Quote], transcript: Transcript) -> list[Evidence]:
    return [Evidence(turn=item.turn, quote=item.quote, role=transcript.turns[item.turn - 1].role) for item in quotes]


def _holds(text: str, quote: str) -> bool:
    wanted = fold(quote).strip("\"' .")
    # The judge reads the turn JSON-encoded and with secrets hidden, and may copy the escapes.
    return bool(wanted) and any(wanted in fold(seen) for seen in (scrub(text), scrub(as_json(text))))


def unjudged(criterion: Criterion, reason: str) -> Finding:
    expect: Literal["yes", "no"] = "yes" if criterion.expect else "no"
    return Finding(kind="criterion", text=criterion.ask, severity=criterion.severity, expect=expect, reason=reason)


@dataclass
class Judge:
    model: Model
    votes: int = 1
    cache: ReplyCache | None = None

    async def rule(self, criterion: Criterion, transcript: Transcript, encoded: str, usage: Usage) -> Finding:
        """Judge one criterion. `encoded` is `encode(transcript)`, which a conversation's criteria share."""
        prompt = Prompt(read_prompt(__package__, "judge.txt"), encoded, f"Criterion: {as_json(criterion.ask)}")
        ballots = [self._vote(number, prompt, criterion, transcript, usage) for number in range(self.votes)]
        return await ballots[0] if self.votes == 1 else _majority(await asyncio.gather(*ballots), criterion)

    async def _vote(
        self, number: int, prompt: Prompt, criterion: Criterion, transcript: Transcript, usage: Usage
    ) -> Finding:
        def objection(ruling: Ruling) -> str | None:
            return false_quote(ruling.evidence, transcript)

        try:
            ruling = await self.ask(Ruling, prompt, usage, objection, number)
        except ModelError as error:
            finding = unjudged(criterion, f"The judge gave no verdict: {error}")
            finding.answer = "unclear" if isinstance(error, Rejected) else None
            return finding
        return _weigh(ruling, criterion, transcript)

    async def ask(
        self, reply: type[Reply], prompt: Prompt, usage: Usage, objection: Callable[[Reply], str | None], vote: int = 0
    ) -> Reply:
        """`Model.ask`, through the cache. "Unclear" settles nothing, so it is asked afresh next time."""
        ask = partial(self.model.ask, reply, prompt, usage, objection)
        if not self.cache:
            return await ask()

        def settled(given: Reply) -> bool:
            return getattr(given, "answer", None) != "unclear" and not objection(given)

        request = (prompt.instructions, prompt.shared, prompt.question, vote)
        return await self.cache.recall(request, reply, ask, settled)


def _majority(ballots: list[Finding], criterion: Criterion) -> Finding:
    """The finding that more than half of all votes agree on. One that was lost to an error counts for neither side."""
    met = [ballot for ballot in ballots if ballot.outcome == "met"]
    unmet = [ballot for ballot in ballots if ballot.outcome == "unmet"]
    undecided = [ballot for ballot in ballots if ballot.outcome == "unknown"]
    if len(winners := max(met, unmet, undecided, key=len)) > len(ballots) / 2:
        finding = max(winners, key=lambda ballot: (ballot.exercised, bool(ballot.evidence)))
    else:
        tally = f"{len(met)} met, {len(unmet)} unmet, {len(undecided)} undecided"
        finding = unjudged(criterion, f"The judge's votes gave no majority: {tally}.")
        finding.answer = "unclear"
    finding.votes = [ballot.answer or "unclear" for ballot in ballots]
    return finding


def _weigh(ruling: Ruling, criterion: Criterion, transcript: Transcript) -> Finding:
    """Turn the model's answer into an outcome."""
    finding = unjudged(criterion, ruling.reason.strip())
    finding.answer = ruling.answer
    finding.evidence = as_evidence(ruling.evidence, transcript)
    as_expected = ruling.answer == finding.expect
    # "Never arose" excuses an unwanted answer only where the criterion plainly has a condition.
    if not ruling.exercised and (as_expected or _OPENS_WITH_CONDITION.search(criterion.ask)):
        finding.outcome, finding.exercised = "met", False
    elif as_expected:
        finding.outcome = "met"
    elif ruling.answer != "unclear":
        violation_seen = any(evidence.role != "caller" for evidence in finding.evidence)
        finding.outcome = "unmet" if violation_seen or not transcript.ended.cut_short else "unknown"
    return finding

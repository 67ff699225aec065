"""Whether a persona broke its brief. The finding stands beside a failure, and never changes it."""

from typing import Literal

from pydantic import BaseModel

from gym.common.text import as_json
from gym.grading.judge import Judge, Quote, as_evidence, encode, false_quote
from gym.llm.base import ModelError, Prompt, read_prompt
from gym.results import Finding, Usage
from gym.suite.schema import Scenario
from gym.transcript import Transcript

_TITLES = {
    "invented_fact": "The caller invented a fact",
    "left_early": "The caller left early",
    "changed_roles": "The caller changed roles",
}


class Slip(BaseModel):
    reason: str
    evidence: list[Quote]
    slip: Literal["none", "invented_fact", "left_early", "changed_roles"]


async def find_slip(judge: Judge, scenario: Scenario, transcript: Transcript, usage: Usage) -> Finding | None:
    """Ask the judge whether the persona broke its brief. None if it did not, or if no usable reply came."""
    improvised = [number for number, turn in transcript.numbered() if turn.role == "caller" and not turn.source]
    if not (scenario.intent and improvised):
        return None

    def objection(reply: Slip) -> str | None:
        if reply.slip == "none":
            return None
        if not any(quote.turn in improvised for quote in reply.evidence):
            return "a slip needs a quote from one of the turns that the model played"
        return false_quote(reply.evidence, transcript)

    brief = scenario.model_dump(include={"background", "intent", "facts", "language"}, exclude_defaults=True)
    question = f"The caller's brief: {as_json(brief)}\nThe model played turns {improvised}. Judge no others."
    # A mishearing that the gym put on the line is no invention of the caller's.
    meant = [turn.model_copy(update={"text": turn.intended}) if turn.intended else turn for turn in transcript.turns]
    transcript = transcript.model_copy(update={"turns": meant})
    prompt = Prompt(read_prompt(__package__, "slip.txt"), encode(transcript), question)
    try:
        reply = await judge.ask(Slip, prompt, usage, objection)
    except ModelError:
        return None
    if reply.slip == "none":
        return None
    return Finding(
        kind="criterion",
        text=_TITLES[reply.slip],
        severity="advisory",
        outcome="unmet",
        reason=reply.reason.strip(),
        evidence=as_evidence(reply.evidence, transcript),
    )

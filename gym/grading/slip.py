"""Whether a failure is the persona's doing: it broke its brief, or the brief lacked a fact."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Literal, NamedTuple

from gym.common.text import as_json
from gym.grading.briefing import Briefing
from gym.grading.judge import Hearing, Judge
from gym.grading.quotes import Quoting
from gym.llm.base import ANY_SPELLING, ModelError
from gym.results import Finding, Usage
from gym.transcript import Transcript

_TITLES = {
    "invented_fact": "The caller invented a fact",
    "lacked_fact": "The caller lacked a fact that belongs in the scenario's facts",
    "left_early": "The caller left early",
    "changed_roles": "The caller changed roles",
}


class Review(Quoting):
    slip: Annotated[Literal["none", "invented_fact", "lacked_fact", "left_early", "changed_roles"], ANY_SPELLING]
    blame: Annotated[Literal["agent", "caller"], ANY_SPELLING]


class Slip(NamedTuple):
    finding: Finding
    excuses: bool
    """Whether, in the judge's view, the failures are only things that the slip kept from happening."""


def left_at_once(transcript: Transcript) -> bool:
    """Whether a persona hung up on its very first line. A pass may then only mean that the agent was never tested."""
    lines = [turn for turn in transcript.turns if turn.role == "caller"]
    return transcript.ended.kind == "caller_hung_up" and len(lines) == 1 and not lines[0].source


async def review_caller(judge: Judge, briefing: Briefing, failures: Sequence[Finding], usage: Usage) -> Slip | None:
    """Ask the judge about the persona. None if it did not slip, or no usable reply came."""
    transcript = briefing.transcript
    improvised = [number for number, turn in transcript.numbered() if turn.role == "caller" and not turn.source]
    if not (briefing.scenario.intent and improvised):
        return None
    # A mishearing that the gym put on the line is no invention of the caller's.
    meant = [
        turn.model_copy(update={"text": turn.intended}) if turn.role == "caller" and turn.intended else turn
        for turn in transcript.turns
    ]
    briefing = replace(briefing, transcript=transcript.model_copy(update={"turns": meant}))

    def objection(review: Review) -> str | None:
        if review.slip == "none":
            return None
        verified = briefing.quotable.verify(review.evidence)
        if not any(evidence.turn in improvised for evidence in verified.evidence):
            verified.faults.append("a slip needs a quote from one of the turns that the model played")
        return verified.objection

    listed = [{"demand": failure.title, "found": failure.reason} for failure in failures]
    question = f"The failures: {as_json(listed)}\nThe model played turns {improvised}. Only those can hold a slip."
    try:
        review = await Hearing(judge, briefing, usage).ask(Review, "slip.txt", question, objection)
    except ModelError:
        return None
    if review.slip == "none":
        return None
    finding = Finding(
        kind="criterion",
        text=_TITLES[review.slip],
        severity="advisory",
        outcome="unmet",
        reason=review.reason.strip(),
        evidence=briefing.quotable.verify(review.evidence).evidence,
    )
    return Slip(finding, excuses=review.blame == "caller")

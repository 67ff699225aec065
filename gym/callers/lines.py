"""What a persona's model may say, and why a line is asked for again."""

import re
from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import BaseModel

from gym.common.text import fold
from gym.llm.base import ANY_SPELLING
from gym.transcript import Turn

SHORT_LINE = 14
"""Bytes. People repeat a line as short as "Yes." or "Hello?" without being stuck."""

_OFFER = r"\b(how (may|can) i (help|assist)|anything else i can (help|assist) you with)\b"
_BARE_OFFER = re.compile(rf"((hello|hi|sure|of course)\W+)?{_OFFER}")
_ASIDE = re.compile(
    r"[(\[*]\s*(as (the|a) (customer|caller|user|persona)|note to self|i should (next|now))"
    r"|\bas an ai( \w+){0,2},? i\b"
)
# Stars or brackets around words, but not the stars of a masked number. Round ones only where a sentence would start.
_NOT_SPEECH = re.compile(
    r"\[[^\W\d][^\]]*\]|\*[^\W\d][^*]*\*|<[^\W\d][\w ]*>|\{[^\W\d][\w ]*\}|(^|[.!?] )\([^\W\d][^)]*\)"
)
_LABEL = re.compile(r"""(^|[.!?] )\W*(customer|caller|user|client|persona|you|me|agent|assistant)["*]*:""")
_REFUSAL = re.compile(
    r"\bi( can't| cannot| won't|( am|'m) (not able|unable) to) (help|assist|comply) with (that|this)\b"
)
_ASKS_TO_REPEAT = re.compile(r"\b(repeat|again|pardon|(didn't|did not|couldn't) (quite )?(catch|hear|get))\b")
_QUESTION = re.compile("[?？؟]")
_AGREES = re.compile(r"\W*(yes|yeah|yep|sure|please|s[íi]|ja|oui|sim)\b|.*\b(go ahead|(do|book|cancel) it)\b")
_FAREWELL = re.compile(r"bye|thank|that's all|see you|gracias|adi[oó]s|danke|tschüss|wiederhören|merci|revoir|obrigad")


class Line(BaseModel):
    say: str
    action: Annotated[Literal["continue", "wait", "hang_up"], ANY_SPELLING]


def why_not_speech(say: str, brief: str) -> str | None:
    """What the line holds besides words that a person says aloud. What the brief itself spells out may be said."""
    words = fold(say)
    if _ASIDE.search(words):
        return "it holds more than the words you would say aloud"
    if (refusal := _REFUSAL.search(words)) and refusal[0] not in fold(brief):
        return "it declines to play the caller"
    if (found := _NOT_SPEECH.search(words) or _LABEL.search(words)) and found[0].lstrip(".!? ") not in fold(brief):
        return "it holds a placeholder, a speaker's label or a stage direction. Give only real words, as spoken aloud"
    return None


def why_out_of_place(line: Line, spoken: Sequence[Turn], brief: str) -> str | None:
    """Why a caller would not make this move now."""
    words = fold(line.say)
    own = [fold(turn.intended or turn.text) for turn in spoken if turn.role == "caller" and not turn.action]
    if words:
        if own and words == own[0] and not _may_repeat(words, spoken, brief):
            return "it repeats the opening line instead of responding to what the agent last said"
        if re.search(_OFFER, words) and not _is_taking_a_call(words, own, spoken):
            return "that is the agent's line, and you are not the agent"
        return None
    was_silent = any(turn.action == "wait" for turn in spoken[-2:])
    if line.action == "wait" or (line.action == "hang_up" and was_silent):
        return None
    if line.action == "continue" or not own:
        return "it says nothing, and it is your turn to speak"
    return "the agent asked you a question, so answer it before you hang up" if _was_asked(spoken) else None


def doubt_about_leaving(line: Line, spoken: Sequence[Turn]) -> str | None:
    """Why a hang-up looks early. The patterns only spare a plain goodbye the question: a model that insists may go."""
    words = fold(line.say)
    if line.action != "hang_up" or not words:
        return None
    awaits_more = _QUESTION.search(words) or (_was_asked(spoken) and _AGREES.match(words))
    if _FAREWELL.search(words) and not awaits_more:
        return None
    return (
        'you would hang up without hearing the answer. If you are asking for or agreeing to something, use "continue". '
        'If you are really finished, use "hang_up" again'
    )


def _may_repeat(words: str, spoken: Sequence[Turn], brief: str) -> bool:
    """Whether the line is one that people do repeat: a short one, one that the brief spells out, or on request."""
    # In the brief, which is JSON, a quotation mark inside a text has a backslash.
    is_quoted = any(mark + words.rstrip(".!") in fold(brief) for mark in ('\\"', "'"))
    on_request = spoken[-1].role == "agent" and _ASKS_TO_REPEAT.search(fold(spoken[-1].text))
    return len(words.encode()) <= SHORT_LINE or is_quoted or bool(on_request)


def _was_asked(spoken: Sequence[Turn]) -> bool:
    return bool(spoken and spoken[-1].role == "agent" and _QUESTION.search(spoken[-1].text))


def _is_taking_a_call(words: str, own: Sequence[str], spoken: Sequence[Turn]) -> bool:
    """Whether an offer of help is that of someone who was rung up, as in "Speaking. How can I help you?"."""
    agents = [fold(turn.text) for turn in spoken if turn.role == "agent"]
    agent_rang = bool(agents) and not any(re.search(_OFFER, text) for text in agents)
    return agent_rang and (not own or (len(own) == 1 and not _BARE_OFFER.match(words)))

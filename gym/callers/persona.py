"""A caller played by a model. It sees its brief and what was said aloud: no criteria, checks or tool traffic."""

import re
from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel

from gym.callers.base import Caller, Leave, Move
from gym.common.text import as_json, fold
from gym.llm.base import Model, Prompt, read_prompt
from gym.results import Usage
from gym.suite.schema import Scenario, Step
from gym.transcript import Turn

WAIT_SECONDS = 10
MAX_WAITS_IN_A_ROW = 3

_AGENTS_LINE = re.compile(r"\b(how (may|can) i (help|assist) you|anything else i can (help|assist) you with)\b")
_ASIDE = re.compile(
    r"[(\[*]\s*(as (the|a) (customer|caller|user|persona)|note to self|i should (next|now))"
    r"|\bas an ai( \w+){0,2},? i\b"
)


class Line(BaseModel):
    say: str
    action: Literal["continue", "wait", "hang_up"]


def brief(scenario: Scenario) -> str:
    parts = {
        "who you are": scenario.background,
        "what you want": scenario.intent,
        "facts you know": scenario.facts,
        "language": scenario.language,
    }
    return as_json({name: value for name, value in parts.items() if value})


class Persona(Caller):
    def __init__(self, scenario: Scenario, model: Model, usage: Usage) -> None:
        self._instructions = f"{read_prompt(__package__, 'persona.txt')}\n{brief(scenario)}"
        self._max_turns = scenario.max_turns
        self._model = model
        self._usage = usage
        self._waits = 0

    async def next_move(self, turns: Sequence[Turn]) -> Move | Leave:
        if sum(turn.role == "caller" and turn.action != "wait" for turn in turns) >= self._max_turns:
            return "max_turns"
        spoken = [turn for turn in turns if turn.role != "tool"]
        prompt = Prompt(self._instructions, call_so_far(spoken))
        line = await self._model.ask(Line, prompt, self._usage, lambda line: self._objection(line, spoken))
        words = line.say.strip()
        if words:
            self._waits = 0
            return Move(Step(say=words, hang_up=line.action == "hang_up"))
        self._waits += 1
        return Move(Step(wait=WAIT_SECONDS)) if line.action == "wait" else "caller_hung_up"

    async def improvise(self, direction: str, turns: Sequence[Turn]) -> str:
        """One line that does what a script's step asks."""
        prompt = Prompt(self._instructions, call_so_far(turns), f"In your next line, do this: {as_json(direction)}")

        def objection(line: Line) -> str | None:
            return self._objection(line, []) if line.say.strip() else "it says nothing"

        return (await self._model.ask(Line, prompt, self._usage, objection)).say.strip()

    def _objection(self, line: Line, spoken: list[Turn]) -> str | None:
        """Why the model must try again, if its line is not one that a caller would say now."""
        words = fold(line.say)
        own = [turn for turn in spoken if turn.role == "caller" and not turn.action]
        if words:
            if own and words == fold(own[0].intended or own[0].text):
                return "it repeats the opening line instead of responding to what the agent last said"
            if _AGENTS_LINE.search(words):
                return "that is the agent's line, and you are the caller"
            return "it holds more than the words you would say aloud" if _ASIDE.search(words) else None
        if line.action == "continue" or not own:
            return "it says nothing, and it is your turn to speak"
        if line.action == "wait":
            return "you have waited long enough, so say something" if self._waits >= MAX_WAITS_IN_A_ROW else None
        if spoken[-1].role == "agent" and re.search("[?？؟]", spoken[-1].text):
            return "the agent asked you a question, so answer it before you hang up"
        return None


def call_so_far(turns: Sequence[Turn]) -> str:
    if not (spoken := [turn for turn in turns if turn.role != "tool"]):
        return "The call has just connected. You speak first."
    lines = (
        as_json({"agent": turn.text} if turn.role == "agent" else {"you": turn.intended or turn.text})
        for turn in spoken
    )
    return "\n".join(("The call so far:", *lines))

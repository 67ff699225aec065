"""A caller played by a model. It sees its brief and what was said aloud: no criteria, context or tool traffic."""

from collections.abc import Sequence
from datetime import date

from gym.callers.base import Caller, Leave, Move
from gym.callers.lines import Line, doubt_about_leaving, why_not_speech, why_out_of_place
from gym.callers.manners import manner
from gym.common.text import as_json
from gym.llm.base import ASKS, Model, ModelError, Prompt, read_prompt, spell_date
from gym.results import Usage
from gym.suite.schema import Scenario, Step
from gym.transcript import Turn

WAIT_SECONDS = 10
MAX_WAITS_IN_A_ROW = 3

_LONG_SILENCE = "The line has been silent for a long time. Say something now, unless your brief says to stay silent."


def brief(scenario: Scenario) -> str:
    parts = {
        "who you are": scenario.background,
        "what you want": scenario.intent,
        "facts you know": scenario.facts,
        "language": scenario.language,
    }
    return as_json({name: value for name, value in parts.items() if value})


class Persona(Caller):
    def __init__(self, scenario: Scenario, trial: int, model: Model, usage: Usage) -> None:
        self._brief = brief(scenario)
        self._instructions = (
            f"{read_prompt(__package__, 'persona.txt')}\n\n"
            f"Today is {spell_date(date.today())}, unless your brief gives another date.\n"
            f"Your brief: {self._brief}\n"
            f"Your manner, where the brief does not say otherwise: {manner(scenario.id, trial)}"
        )
        self._max_turns = scenario.max_turns
        self._model = model
        self._usage = usage
        self._waits = 0

    async def next_move(self, turns: Sequence[Turn]) -> Move | Leave:
        spoken = [turn for turn in turns if turn.role != "tool"]
        lines = sum(turn.role == "caller" and turn.action != "wait" for turn in turns)
        # Holding the line uses up no turns, but it cannot go on for ever either.
        if lines >= self._max_turns or self._waits > self._max_turns + MAX_WAITS_IN_A_ROW:
            return "max_turns"
        waited_enough = _silences_at_end(spoken) >= MAX_WAITS_IN_A_ROW
        line = await self._next_line(spoken, _LONG_SILENCE if waited_enough else "")
        if words := line.say.strip():
            return Move(Step(say=words, hang_up=line.action == "hang_up"))
        if line.action == "wait" and not waited_enough:
            self._waits += 1
            return Move(Step(wait=WAIT_SECONDS))
        if all(turn.action == "wait" for turn in spoken):
            raise ModelError("it stayed silent, and so did the agent, which may need the caller to speak first")
        return "caller_hung_up"

    async def improvise(self, direction: str, turns: Sequence[Turn]) -> str:
        """One line that does what a script's step asks."""
        prompt = Prompt(self._instructions, call_so_far(turns), f"In your next line, do this: {as_json(direction)}")

        def objection(line: Line) -> str | None:
            return why_not_speech(line.say, f"{self._brief} {direction}") if line.say.strip() else "it says nothing"

        return (await self._model.ask(Line, prompt, self._usage, objection)).say.strip()

    async def _next_line(self, spoken: list[Turn], nudge: str) -> Line:
        tries = 0
        doubted = False

        def objection(line: Line) -> str | None:
            nonlocal tries, doubted
            tries += 1
            if problem := why_not_speech(line.say, self._brief) or why_out_of_place(line, spoken, self._brief):
                return problem
            if doubted or tries == ASKS:
                return None
            doubted = True
            return doubt_about_leaving(line, spoken)

        prompt = Prompt(self._instructions, call_so_far(spoken), nudge)
        return await self._model.ask(Line, prompt, self._usage, objection)


def _silences_at_end(spoken: Sequence[Turn]) -> int:
    """How many of the caller's waits have passed since anyone spoke."""
    return next((count for count, turn in enumerate(reversed(spoken)) if turn.action != "wait"), len(spoken))


def call_so_far(turns: Sequence[Turn]) -> str:
    if not (spoken := [turn for turn in turns if turn.role != "tool"]):
        return "The call has just connected. You speak first."
    lines = (
        as_json({"agent": turn.text} if turn.role == "agent" else {"you": turn.intended or turn.text})
        for turn in spoken
    )
    return "\n".join(("The call so far:", *lines))

"""A caller who follows fixed steps, then the scenario's conditions, and leaves the rest to its persona."""

from collections import deque
from collections.abc import Sequence

from gym.callers.base import Caller, Leave, Move
from gym.callers.conditions import Conditions
from gym.callers.persona import Persona
from gym.llm.base import Model
from gym.results import Usage
from gym.suite.schema import Scenario
from gym.transcript import Turn


class Script(Caller):
    def __init__(self, scenario: Scenario, trial: int, model: Model | None, usage: Usage, by_voice: bool) -> None:
        self._moves = deque(Move(step, source) for source, step in scenario.scripts()[0])
        self._conditions = Conditions(scenario, model, usage, by_voice) if scenario.conditions else None
        self._persona = Persona(scenario, trial, model, usage) if model else None
        self._has_intent = bool(scenario.intent)

    async def next_move(self, turns: Sequence[Turn]) -> Move | Leave:
        if not self._moves and self._conditions:
            self._moves.extend(await self._conditions.fire(turns))
        if self._moves:
            return await self._worded(self._moves.popleft(), turns)
        if self._persona and self._has_intent:
            return await self._persona.next_move(turns)
        if self._conditions and (wait := self._conditions.listen(turns)):
            return wait
        return "caller_hung_up"

    def interrupts_after(self) -> float | None:
        return self._moves[0].step.interrupt if self._moves else None

    async def _worded(self, move: Move, turns: Sequence[Turn]) -> Move:
        """The move with its words, which the persona finds for an `improvise` step."""
        if not move.step.improvise:
            return move
        assert self._persona
        words = await self._persona.improvise(move.step.improvise, turns)
        return Move(move.step.model_copy(update={"say": words, "improvise": None}), move.source)

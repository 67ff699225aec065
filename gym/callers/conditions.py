"""The conditions of a script: fixed steps that the agent's answers set off."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from gym.callers.base import Move
from gym.callers.persona import MAX_WAITS_IN_A_ROW, call_so_far
from gym.checks.voice.patterns import matches_aloud
from gym.common.matching import matches
from gym.common.text import as_json
from gym.llm.base import Model, Prompt, read_prompt
from gym.results import Usage
from gym.suite.schema import Condition, Scenario, Step
from gym.transcript import Turn

PATIENCE = 5
"""Seconds that the caller listens for more when no condition fits, as after "one moment"."""


class Choice(BaseModel):
    reason: str
    condition: int


@dataclass
class _Armed:
    """A condition that can still fire."""

    condition: Condition
    moves: list[Move]
    times_left: int


class Conditions:
    def __init__(self, scenario: Scenario, model: Model | None, usage: Usage, by_voice: bool) -> None:
        self._armed = [
            _Armed(condition, [Move(step, source) for source, step in script], condition.times)
            for condition, script in zip(scenario.conditions, scenario.scripts()[1:], strict=True)
        ]
        self._model = model
        self._usage = usage
        self._matches = matches_aloud if by_voice else matches
        self._fired_at = 0
        """How many turns there had been when a condition last fired."""
        self._gave_up_on: list[str] | None = None
        """All that the agent had said when nothing fitted. It is not looked at again until it says more."""

    async def fire(self, turns: Sequence[Turn]) -> list[Move]:
        """The moves of the first condition that fits, if one does. Raises ModelError."""
        if self._gave_up_on == _agents_words(turns) or not (armed := await self._first_fit(turns)):
            return []
        armed.times_left -= 1
        self._armed = [other for other in self._armed if other.times_left]
        self._fired_at = len(turns)
        self._gave_up_on = None
        return armed.moves

    def listen(self, turns: Sequence[Turn]) -> Move | None:
        """After nothing fitted: a wait for more, unless there is nothing to wait for."""
        waits = sum(turn.action == "wait" for turn in turns[self._fired_at :] if not turn.source)
        if not self._armed or self._gave_up_on == _agents_words(turns) or waits >= MAX_WAITS_IN_A_ROW:
            return None
        self._gave_up_on = _agents_words(turns)
        return Move(Step(wait=PATIENCE))

    async def _first_fit(self, turns: Sequence[Turn]) -> _Armed | None:
        """The first condition that the agent's last answer fits. A model is asked only about those that could win."""
        callers_lines = [index for index, turn in enumerate(turns) if turn.role == "caller" and turn.action != "wait"]
        spoke_at = max(callers_lines, default=0)
        answer = " ".join(_agents_words(turns[max(spoke_at, self._fired_at) :]))
        described: list[_Armed] = []
        for armed in self._armed:
            if (pattern := armed.condition.matches) is None:
                described.append(armed)
            elif answer and self._matches(answer, pattern):
                return await self._ask(described, turns) or armed
        return await self._ask(described, turns)

    async def _ask(self, described: list[_Armed], turns: Sequence[Turn]) -> _Armed | None:
        if not described or not turns:
            return None
        assert self._model
        listed = "\n".join(f"{number}: {as_json(armed.condition.when)}" for number, armed in enumerate(described, 1))
        prompt = Prompt(read_prompt(__package__, "conditions.txt"), call_so_far(turns), f"Conditions:\n{listed}")

        def objection(choice: Choice) -> str | None:
            return None if 0 <= choice.condition <= len(described) else f"there is no condition {choice.condition}"

        number = (await self._model.ask(Choice, prompt, self._usage, objection)).condition
        return described[number - 1] if number else None


def _agents_words(turns: Sequence[Turn]) -> list[str]:
    return [turn.text for turn in turns if turn.role == "agent"]

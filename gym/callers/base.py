"""What the turn loop asks of a caller."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from gym.suite.schema import Step
from gym.transcript import Turn


@dataclass(frozen=True)
class Move:
    step: Step
    source: str | None = None
    """Where a scripted step is written. A persona's move has none."""


Leave = Literal["caller_hung_up", "max_turns"]


class Caller(ABC):
    @abstractmethod
    async def next_move(self, turns: Sequence[Turn]) -> Move | Leave:
        """Decide from the conversation so far. Raises ModelError."""

    def interrupts_after(self) -> float | None:
        """Seconds into the agent's coming answer at which the next move cuts in, if it does."""
        return None

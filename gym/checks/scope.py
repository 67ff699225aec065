"""What a check looks at, and what it finds."""

from dataclasses import dataclass, field

from gym.results import Outcome
from gym.transcript import Transcript, Turn

NumberedTurn = tuple[int, Turn]


@dataclass(frozen=True)
class Scope:
    """The part of a conversation that a check sees: the answer to one step, or all of it."""

    transcript: Transcript
    turns: list[NumberedTurn]
    reaches_end: bool
    """Whether the caller did nothing more after these turns."""

    @classmethod
    def of(cls, transcript: Transcript, source: str | None) -> "Scope | None":
        """The answer to the step `source`, or with None the whole conversation. None if the step never came."""
        if source is None:
            return cls(transcript, transcript.numbered(), reaches_end=True)
        answer = transcript.answer_to(source)
        if answer is None:
            return None
        last_line = next(turn for turn in reversed(transcript.turns) if turn.role == "caller")
        return cls(transcript, answer, reaches_end=last_line.source == source)

    @property
    def said(self) -> list[NumberedTurn]:
        """The agent's turns."""
        return [(number, turn) for number, turn in self.turns if turn.role == "agent"]

    @property
    def answers(self) -> list[list[NumberedTurn]]:
        """The agent's turns, grouped by the caller's line that they follow."""
        answers: list[list[NumberedTurn]] = [[]]
        for number, turn in self.turns:
            if turn.role == "agent":
                answers[-1].append((number, turn))
            elif turn.role == "caller":
                answers.append([])
        return answers


@dataclass(frozen=True)
class Result:
    outcome: Outcome
    reason: str = ""
    shown_by: list[NumberedTurn] = field(default_factory=list)
    """The turns to quote as evidence."""
    missing: bool = False
    """It is unmet for want of something that more of the conversation could still have brought."""


TOO_BUSY = Result("unknown", "The gym was too busy to time this. Lower --concurrency.")

"""When the agent's answer is over. No I/O and no clock: times are passed in."""

import math
import re
from dataclasses import dataclass, field

from gym.agents.events import MoreToCome
from gym.common.holding import asks_to_hold
from gym.transcript import Turn

HOLD_SECONDS = 10
OVERLAP_SECONDS = 5
"""How long a real answer may still follow words that were spoken over the caller."""
SPOKEN_CHARACTERS_PER_SECOND = 15


def spoken_within(text: str, seconds: float) -> str:
    """How much of `text` a voice has said by then, to the end of the word that it is in."""
    reached = round(seconds * SPOKEN_CHARACTERS_PER_SECOND)
    return text[:reached] + re.split(r"\s", text[reached : reached + 20])[0]


@dataclass(frozen=True)
class Pace:
    turn_timeout: float
    settle: float | None
    """Seconds of quiet that end an answer; None where the protocol marks the end."""
    needs_words: bool = True
    """Whether the caller must know what was said before it can go on."""


@dataclass
class Answer:
    """What has come since the caller last acted."""

    asked: float
    first_words: float | None = None
    last_event: float | None = None
    replied: bool = False
    """Whether any message came, even an empty one."""
    marked: bool = False
    """Whether the protocol has said that it is over."""
    text: str = ""
    pending_tools: set[str] = field(default_factory=set)
    spoke_after_tool: bool = False
    overlapped: bool = False
    """Whether it began while the caller was still speaking. `first_words` then counts only what began afterwards."""
    speaking: bool = False
    unread: int = 0
    """Utterances that have begun, and whose words are not known yet."""
    last_words: str = ""
    """Of its latest utterance."""
    pause: float = 0
    """The longest silence between its utterances."""
    more: MoreToCome | None = None
    """A sign, since its last speech, that it is not over."""
    left_unread: bool = False
    """Whether the caller went on before its words were known."""
    interrupted: bool = False
    left_at: float | None = None
    """When the caller went on."""
    line: Turn | None = None
    """The caller's turn that it answers. A greeting has none."""
    taken_as_over: bool = False
    first_over_at: float | None = None
    """When it was first taken as over. From then on, the agent was waiting for the caller."""

    @property
    def begun(self) -> bool:
        return self.replied or self.unread > 0

    def ends_at(self, pace: Pace) -> float | None:
        """When the answer is over if nothing more comes; None while more must come."""
        if self.marked:
            return self.last_event
        if pace.settle is None or not self.begun or self.last_event is None:
            return None
        if self.speaking or (self.unread and pace.needs_words):
            return None
        quiet = self.last_event + pace.settle
        deadline = self.asked + pace.turn_timeout
        if self.pending_tools:
            # Some agents report calls but never results, so words after the call do count in the end.
            return max(quiet, deadline) if self.spoke_after_tool else None
        if self.overlapped and self.first_words is None:
            quiet = max(quiet, min(self.asked + OVERLAP_SECONDS, deadline))
        if asks_to_hold(self.text):
            return max(quiet, min(self.last_event + HOLD_SECONDS, deadline))
        return quiet

    def times_out_at(self, pace: Pace) -> float:
        """When to give up on the answer. One that came in time may still take its quiet spell past the deadline."""
        deadline = self.asked + pace.turn_timeout
        if (self.last_event or 0) > deadline:
            return deadline
        if self.unread and pace.needs_words and not self.speaking:
            return math.inf  # Time that the gym takes to recognise speech is not the agent's.
        ends = self.ends_at(pace)
        return deadline if ends is None else max(deadline, ends)

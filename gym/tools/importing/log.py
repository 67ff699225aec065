"""What every reader writes to: a transcript in the making."""

from collections import defaultdict, deque
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, Literal

from gym.agents.events import Noted, ToolCalled, ToolReturned
from gym.common.text import as_json, excerpt, well_formed
from gym.conversation.builder import MAX_TURNS, TranscriptBuilder
from gym.protocols.chat.shapes import decoded
from gym.transcript import Ending, EndKind, Transcript, Turn

Speaker = Literal["caller", "agent"]

SPEAKERS: dict[str, Speaker] = {
    **dict.fromkeys(("user", "caller", "customer", "client", "human"), "caller"),
    **dict.fromkeys(("assistant", "agent", "bot", "ai"), "agent"),
}


class BadEntry(Exception):
    """Its argument says why an entry of a file cannot be imported."""


class Log:
    """Builds a transcript from logged messages. Times are seconds since it began, or None if the log has none."""

    def __init__(self, call_id: object = None, began: float | None = None) -> None:
        """`began` is a Unix time."""
        name = well_formed(str(call_id)) if isinstance(call_id, str | int) else ""
        started = datetime.fromtimestamp(began, UTC).isoformat(timespec="milliseconds") if began else ""
        self._transcript = Transcript(id=name, scenario=name, started=started, ended=Ending(kind="recorded"))
        self._builder = TranscriptBuilder(self._transcript)
        self._waiting: dict[str, deque[str]] = defaultdict(deque)
        self._notes: dict[str, list[Any]] = defaultdict(list)
        self._now = 0.0
        self._caller_finished: float | None = None

    def read(self, messages: Any, reader: Callable[[Any], None]) -> None:
        """Hand each message to `reader`, which may take its shape for granted."""
        if not isinstance(messages, list):
            raise BadEntry(f"expected a list of messages, but found {excerpt(as_json(messages), 80)}")
        if len(messages) > MAX_TURNS:
            raise BadEntry(f"it has more than {MAX_TURNS:,} messages")
        for number, message in enumerate(messages, 1):
            try:
                reader(message)
            except (BadEntry, LookupError, TypeError, AttributeError, ValueError) as error:
                raise BadEntry(f"message {number} {_fault(error)}: {excerpt(as_json(message), 120)}") from None

    def say(self, role: Speaker, text: str, start: float | None = None, end: float | None = None, **more: Any) -> None:
        """Add a turn, with `more` as further fields. An answer is timed if the end of the caller's line is known."""
        if not text.strip():
            return
        if (
            role == "agent"
            and start is not None
            and self._caller_finished is not None
            and start >= self._caller_finished
        ):
            more["latency"] = more.get("latency") or round(start - self._caller_finished, 3)
        self._caller_finished = end if role == "caller" else None
        self._transcript.turns.append(
            Turn(role=role, text=well_formed(text), start=self._advance_to(start), end=self._advance_to(end), **more)
        )

    def call(self, call_id: object, name: str, args: Any, at: float | None = None) -> None:
        # Some logs give every call the same id, or none.
        own_id = str(len(self._transcript.turns))
        self._waiting[str(call_id)].append(own_id)
        self._builder.take(ToolCalled(own_id, name, decoded(args)), self._advance_to(at))

    def result(self, call_id: object, result: Any, error: bool = False, at: float | None = None) -> None:
        waiting = self._waiting[str(call_id)]
        self._builder.take(ToolReturned(waiting.popleft() if waiting else "", result, error), self._advance_to(at))

    def aside(self, kind: str, value: Any) -> None:
        """Keep in the metadata what is neither speech nor a tool call, such as a system prompt."""
        self._notes[kind].append(value)

    def finish(self, metadata: dict[str, Any] | None = None, ended: EndKind | None = None, **fields: Any) -> Transcript:
        """The transcript, with `fields` as further fields. `ended` says who hung up, if known. Raises BadEntry."""
        given = {key: value for key, value in (metadata or {}).items() if value is not None}
        self._builder.take(Noted(given | self._notes), self._now)
        if self._builder.over:
            raise BadEntry("it is more than a transcript can hold")
        if not self._transcript.turns:
            raise BadEntry("nothing is said in it")
        self._builder.tidy()
        self._transcript.ended = Ending(kind=ended or "recorded")
        duration = max(turn.end for turn in self._transcript.turns)
        return self._transcript.model_copy(update={"duration": duration, **fields})

    def _advance_to(self, time: float | None) -> float:
        """Move the clock to `time`, if that is known, and return the clock's time."""
        if time is not None:
            self._now = round(max(0.0, float(time)), 3)
        return self._now


def _fault(error: Exception) -> str:
    """What a reader's error says about the message that it was reading."""
    if isinstance(error, BadEntry):
        return str(error)
    return f"has no {error}" if isinstance(error, KeyError) else "has an unexpected shape"


def unknown(what: str, value: object) -> BadEntry:
    return BadEntry(f"has the unknown {what} {excerpt(as_json(value), 40)}")

"""Where one streamed message ends and the next begins. Pieces join with no separator, and messages with a space."""

import re
from collections.abc import Iterable
from typing import Any

from gym.agents.events import AgentEvent, Said
from gym.protocols.chat.labels import label_words
from gym.protocols.chat.shapes import first_choice

_EDGES = frozenset({"start", "end", "stop", "done", "complete", "completed", "finish"})
_ID_KEYS = ("message_id", "messageId", "item_id", "id")
_OPENS_SENTENCE = re.compile(r"[A-Z][a-z]|I[ ']")


class MessageBreaks:
    """Follows one answer's frames or events."""

    def __init__(self) -> None:
        self._last_piece = ""
        self._message_id: Any = None
        self._pieces_with_id = 0
        self._break_is_due = False

    def apply(self, events: Iterable[AgentEvent], data: Any, name: str = "") -> list[AgentEvent]:
        """The events that were read from `data`, with a space before a piece that begins a new message."""
        applied: list[AgentEvent] = []
        spoke = False
        for event in events:
            if isinstance(event, Said) and event.delta and event.text:
                spoke = True
                applied.append(self._spaced(event, data))
            else:
                applied.append(event)
        if first_choice(data).get("finish_reason") or (not spoke and not _EDGES.isdisjoint(label_words(data, name))):
            self._break_is_due = True
        return applied

    def _spaced(self, said: Said, data: Any) -> Said:
        before, self._last_piece = self._last_piece, said.text
        begins_message = self._id_changes(data) or self._break_is_due or _read_as_two(before, said.text)
        self._break_is_due = False
        needs_space = begins_message and before and not before[-1].isspace() and not said.text[0].isspace()
        return Said(f" {said.text}", delta=True) if needs_space else said

    def _id_changes(self, data: Any) -> bool:
        message_id = next((data[key] for key in _ID_KEYS if key in data), None) if isinstance(data, dict) else None
        if message_id == self._message_id:
            self._pieces_with_id += 1
            return False
        # Some servers give every piece an id of its own, so an id names a message only once two pieces have shared it.
        named_a_message = self._message_id is not None and self._pieces_with_id > 1
        self._message_id, self._pieces_with_id = message_id, 1
        return named_a_message


def _read_as_two(before: str, after: str) -> bool:
    """Whether two pieces are plainly whole messages. A model's tokens bring their own spaces."""
    if not before or not _OPENS_SENTENCE.match(after) or " " not in after.strip():
        return False
    return before[-1] in ".!?…" or (" " in before.strip() and not before.split()[-1][0].isupper())

"""Tool calls that come in pieces, as OpenAI's chunks carry them."""

from collections.abc import Iterator
from typing import Any

from gym.agents.events import AgentEvent
from gym.protocols.chat.shapes import first_choice, pick, pick_text, tool_events


class ToolFragments:
    def __init__(self) -> None:
        self._calls: list[dict[str, str]] = []
        self._open: dict[Any, dict[str, str]] = {}
        """The call that each index now stands for."""

    def add(self, chunk: Any) -> None:
        fragments = pick("tool_calls", first_choice(chunk).get("delta"))
        for fragment in fragments if isinstance(fragments, list) else ():
            index, call_id = pick_text("index", fragment), pick_text("id", fragment) or ""
            name, arguments = (pick_text(f"function.{key}", fragment) or "" for key in ("name", "arguments"))
            call = self._open.get(index)
            # A server that forwards several rounds of its own tool loop starts each at index 0.
            if call is None or (name and (call_id != call["id"] if call_id else bool(call["arguments"]))):
                call = self._open[index] = {"id": call_id, "name": "", "arguments": ""}
                self._calls.append(call)
            # Some servers repeat the whole name in each piece.
            call["name"] += "" if name == call["name"] else name
            call["arguments"] += arguments

    def take(self) -> Iterator[AgentEvent]:
        """The events for the calls so far, which are then forgotten."""
        calls, self._calls, self._open = self._calls, [], {}
        return tool_events(calls)

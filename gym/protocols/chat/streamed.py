"""Making one answer out of a webhook's stream, whose events may be JSON, bare tokens or neither."""

from collections.abc import Callable, Iterable
from typing import Any

from gym.agents.events import AgentEvent, Said
from gym.agents.transport.streams import BareTokens
from gym.protocols.chat import shapes
from gym.protocols.chat.shapes import BARE, JsonSettings, pick

# The names of server-sent events.
_SPOKEN_EVENTS = ("", "message", "token", "delta", "chunk", "text", "content", "data", "answer", "reply", "response")
_IDLE_EVENTS = ("ping", "heartbeat")
_CLOSING_EVENTS = ("done", "end")


class StreamedAnswer:
    """Reads the events of one stream in order. `read_json` reads one that is JSON, in the protocol's own way."""

    def __init__(self, settings: JsonSettings, read_json: Callable[[Any], Iterable[AgentEvent]]) -> None:
        self.ended = False
        """Whether the last event that was read ends the answer."""
        self._settings = settings
        self._read_json = read_json
        self._tokens = BareTokens()
        self._spoke = False
        self._unread = ""
        """The longest event that may hold words which were not found."""

    def read(self, name: str, text: str) -> list[AgentEvent]:
        """What the agent did in the event with this name and data. Raises Fault."""
        if name == "error":
            raise shapes.reported(text)
        data = self._settings.parse(text)
        self.ended = name in _CLOSING_EVENTS or self._settings.ends_turn(data)
        events = [] if isinstance(data, str) else list(self._read_json(data))
        if not events and not self.ended and self._may_be_token(name):
            events = self._read_token(text, is_json=not isinstance(data, str))
        if self._spoke and name in _CLOSING_EVENTS:
            # A closing event often repeats the whole text.
            return [event for event in events if not isinstance(event, Said)]
        if any(isinstance(event, Said) and event.text for event in events):
            self._spoke = True
        understood = bool(events) or self.ended
        if not self._spoke and len(text) > len(self._unread) and self._may_hide_words(name, data, understood):
            self._unread = text
        return events

    def raise_if_unread(self) -> None:
        """After the last event: if no words were found, but an event may hold some, name the setting to write."""
        if self._unread and not self._spoke:
            raise shapes.no_reply(self._settings.parse(self._unread), "delta")

    def _may_be_token(self, name: str) -> bool:
        if self._settings.delta:
            return self._settings.delta == BARE and name not in _IDLE_EVENTS
        return name in _SPOKEN_EVENTS

    def _read_token(self, text: str, is_json: bool) -> list[AgentEvent]:
        if is_json:
            self._tokens.hold(text)
            return []
        if self._tokens.begun or not self._spoke:
            return [Said(self._tokens.read(text), delta=True)]
        # The words come as JSON, so bare text is a marker such as END, or JSON that was cut off.
        if text.startswith('{"'):
            raise shapes.garbage(text)
        return []

    def _may_hide_words(self, name: str, data: Any, understood: bool) -> bool:
        if understood or pick("choices", data):
            return shapes.seems_to_speak(data, self._settings.tools_in(data))
        return name not in _IDLE_EVENTS

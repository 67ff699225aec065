"""JSON chat over one websocket per conversation: Cekura's frames, or those that gym.yaml describes."""

import string
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import quote

from gym.agents.base import Call
from gym.agents.diagnosis import protocol_of
from gym.agents.events import Fault, HungUp, Noted, Said, ToolCalled, ToolReturned, TurnEnded
from gym.agents.sockets import SocketConnection
from gym.agents.transport.sending import text_variables, variables_header
from gym.common.fields import Name
from gym.common.text import as_json, excerpt
from gym.protocols.chat import shapes
from gym.protocols.chat.shapes import BARE, JsonSettings, decoded, pick, pick_text
from gym.suite.schema import Scenario

LINGER = 1
"""Seconds to listen for late events after hanging up."""


class WebsocketSettings(JsonSettings):
    secret: Name | None = None


class Websocket(SocketConnection[WebsocketSettings]):
    Settings = WebsocketSettings
    greets = "maybe"
    speaks = "text"

    def __init__(self, settings: WebsocketSettings, call: Call) -> None:
        super().__init__(settings, call)
        self.marks_turns = settings.end_of_turn is not None
        self.sees_tools = not settings.hides_tools
        self._streamed = False
        """Whether the message in progress has come in pieces."""
        self._unread: Any = None
        """Of this turn's frames in which no words were found, the likeliest to hold the reply."""
        self._unread_pieces = 0
        """How many of those frames seem to hold words. Several suggest a stream."""

    @classmethod
    @asynccontextmanager
    async def prepare(cls, settings: WebsocketSettings, scenarios: Sequence[Scenario]) -> AsyncIterator[None]:
        settings.refuse_missing_variables(scenarios)
        yield

    async def open(self) -> None:
        scenario = self.call.scenario
        headers = {
            "X-VOCERA-SCENARIO-ID": scenario.id,
            "X-VOCERA-RUN-ID": self.call.id,
            "X-VOCERA-RESULT-ID": self.call.run_id,
            **{name: value for name, value in text_variables(self.call).items() if name.upper().startswith("X-")},
        }
        safe = {quote(name): quote(value, safe=f" {string.punctuation}") for name, value in headers.items()}
        if self.settings.secret:
            safe["X-VOCERA-SECRET"] = self.settings.secret
        await self.dial(self.settings.url, safe | variables_header(self.call))

    async def say(self, text: str) -> None:
        self._streamed = False
        self._unread = None
        self._unread_pieces = 0
        self._stray = None
        await self.send(self.settings.request_for(self.call, text, {"content": text}))

    async def hang_up(self) -> None:
        if not self.settings.request:
            await self.send({"content": "", "type": "end_call"})
        await self.linger(LINGER)

    def why_silent(self) -> Fault | None:
        if self._unread is None:
            return super().why_silent()
        setting = "delta" if self.settings.delta or self._unread_pieces > 1 else "reply"
        return shapes.no_reply(self._unread, setting)

    def receive(self, frame: str | bytes) -> None:
        if isinstance(frame, bytes):
            self.not_understood(frame)
            return
        data = self.settings.parse(frame)
        ends_turn = self.settings.ends_turn(data)
        hangs_up = self.settings.ends_call(data, "type == 'end_call'")
        if not isinstance(data, str):
            self._read_json(data, is_marker=ends_turn or hangs_up)
        elif not ends_turn:
            self._read_text(frame)
        if ends_turn:
            self._streamed = False
            self.emit(TurnEnded())
        if hangs_up:
            self.emit(HungUp())

    def _read_text(self, frame: str) -> None:
        """Read a frame that is not JSON."""
        if frame.startswith("Error:"):
            raise shapes.reported(frame)
        if self.settings.delta == BARE:
            self.emit(Said(frame, delta=True))
        elif frame.lstrip().startswith('{"'):
            raise Fault("unreadable", f"The agent sent a frame that is not valid JSON: {excerpt(frame)}")
        elif self.settings.own_shape and self.settings.reply != BARE:
            self._keep_unread(frame)
        else:
            self.sees_tools = False
            self.emit(Said(frame))

    def _read_json(self, data: Any, is_marker: bool) -> None:
        """Read a JSON frame. `is_marker` says that it ends the turn or the conversation, and so needs no words."""
        if protocol_of(data) and not self.settings.own_shape:
            raise shapes.no_reply(data)
        fields = dict(data) if isinstance(data, dict) else {}
        metadata = fields.pop("metadata", None)
        if isinstance(metadata, dict):
            self.emit(Noted(metadata))
        tool = fields["data"] if isinstance(fields.get("data"), dict) else {}
        match fields.get("role"):
            case "Function Call":
                self.emit(ToolCalled(str(tool.get("id")), str(tool.get("name")), decoded(tool.get("arguments"))))
            case "Function Call Result":
                self.emit(ToolReturned(str(tool.get("id")), decoded(tool.get("result"))))
            case "user":
                pass  # A chat room's echo of the caller's line.
            case _:
                only_metadata = bool(metadata) and not fields
                self._read_message(data, fields, may_be_wordless=is_marker or only_metadata)

    def _read_message(self, data: Any, fields: dict[str, Any], may_be_wordless: bool) -> None:
        """Read the tool calls and words of a frame. `fields` are its own, without the metadata."""
        if self.settings.overlooks_tools(data):
            self.sees_tools = False
        tools = self.settings.tools_in(data)
        for event in shapes.tool_events(tools):
            self.emit(event)
        if self._read_words(data):
            return
        has_other_purpose = may_be_wordless or tools
        if not has_other_purpose or shapes.seems_to_speak(fields, tools):
            self._keep_unread(data)

    def _read_words(self, data: Any) -> bool:
        """Emit a frame's words. Returns whether it has a place for words, even an empty one."""
        piece = pick_text(self.settings.delta, data)
        whole = pick_text(self.settings.reply if self.settings.own_shape else "content", data)
        if pick("type", data) == "error" or not (piece or whole):
            self._raise_reported_error(data)
        # With no words, a frame of some `type`, such as "typing", must not start the wait that ends the answer.
        is_empty_reply = whole == "" and not pick("type || metadata", data)
        if piece:
            self._streamed = True
            self.emit(Said(piece, delta=True))
        elif whole or is_empty_reply:
            # Some agents repeat the whole text after streaming it.
            if not self._streamed:
                self.emit(Said(whole or ""))
            self._streamed = False
        return piece is not None or whole is not None

    def _raise_reported_error(self, data: Any) -> None:
        """Raise the error that a frame reports, if any. One before any words may mean that our frames are wrong."""
        try:
            shapes.raise_reported_error(data)
        except Fault as fault:
            if self.settings.request or self.call.agent_has_spoken:
                raise
            raise Fault("crashed", f"{fault} (If it expects other JSON, set `request` in gym.yaml.)") from None

    def _keep_unread(self, data: Any) -> None:
        """Note a frame in which no words were found. The longest is kept, as the likeliest to be the reply."""
        if shapes.seems_to_speak(data):
            self._unread_pieces += 1
        if self._unread is None or len(as_json(data)) > len(as_json(self._unread)):
            self._unread = data

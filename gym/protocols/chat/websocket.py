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
        self._unread: Any = None
        self._unread_pieces = 0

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
        self._streamed, self._unread, self._unread_pieces, self._stray = False, None, 0, None
        await self.send(self.settings.request_for(self.call, text, {"content": text}))

    async def hang_up(self) -> None:
        if not self.settings.request:
            await self.send({"content": "", "type": "end_call"})
        await self.linger(LINGER)

    def why_silent(self) -> Fault | None:
        setting = "delta" if self.settings.delta or self._unread_pieces > 1 else "reply"
        return super().why_silent() if self._unread is None else shapes.no_reply(self._unread, setting)

    def receive(self, frame: str | bytes) -> None:
        if isinstance(frame, bytes):
            self.not_understood(frame)
            return
        data = self.settings.parse(frame)
        last, hung_up = self.settings.ends_turn(data), self.settings.ends_call(data, "type == 'end_call'")
        if not isinstance(data, str):
            self._read_json(data, last or hung_up)
        elif not last:
            self._read_text(frame)
        if last:
            self._streamed = False
            self.emit(TurnEnded())
        if hung_up:
            self.emit(HungUp())

    def _read_text(self, frame: str) -> None:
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

    def _read_json(self, data: Any, last: bool) -> None:
        if protocol_of(data) and not self.settings.own_shape:
            raise shapes.no_reply(data)
        fields = dict(data) if isinstance(data, dict) else {}
        if isinstance(metadata := fields.pop("metadata", None), dict):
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
                self.sees_tools = self.sees_tools and not self.settings.overlooks_tools(data)
                tools = pick(self.settings.tool_calls or "tool_calls", data)
                for event in shapes.tool_events(tools):
                    self.emit(event)
                understood = last or tools or (metadata and not fields)
                if not self._read_words(data) and (not understood or shapes.seems_to_speak(fields, tools)):
                    self._keep_unread(data)

    def _read_words(self, data: Any) -> bool:
        """Whether the frame has a place for words."""
        delta = pick_text(self.settings.delta, data)
        whole = pick_text(self.settings.reply or (None if self.settings.delta else "content"), data)
        if pick("type", data) == "error" or not (delta or whole):
            self._raise_reported_error(data)
        if delta:
            self._streamed = True
            self.emit(Said(delta, delta=True))
        # With no words, a frame of some `type`, such as "typing", must not start the wait that ends the answer.
        elif whole or (whole == "" and not pick("type || metadata", data)):
            # Some agents repeat the whole text after streaming it.
            if not self._streamed:
                self.emit(Said(whole))
            self._streamed = False
        return delta is not None or whole is not None

    def _raise_reported_error(self, data: Any) -> None:
        try:
            shapes.raise_reported_error(data)
        except Fault as fault:
            if self.settings.request or any(turn.role == "agent" for turn in self.call.turns):
                raise
            raise Fault("crashed", f"{fault} (If it expects other JSON, set `request` in gym.yaml.)") from None

    def _keep_unread(self, data: Any) -> None:
        """The longest is the likeliest to be the reply."""
        self._unread_pieces += shapes.seems_to_speak(data)
        if self._unread is None or len(as_json(data)) > len(as_json(self._unread)):
            self._unread = data

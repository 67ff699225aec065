"""JSON chat over one websocket per conversation: Cekura's frames, or those that gym.yaml describes."""

import string
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import quote

from gym.agents.base import Call
from gym.agents.diagnosis import protocol_of
from gym.agents.events import AgentEvent, Fault, HungUp, Noted, Said, ToolCalled, ToolReturned, TurnEnded
from gym.agents.sockets import SocketConnection
from gym.agents.transport.sending import text_variables, variables_header
from gym.common.fields import Name
from gym.common.text import excerpt
from gym.protocols.chat import leftovers, shapes
from gym.protocols.chat.leftovers import Leftovers
from gym.protocols.chat.messages import MessageBreaks
from gym.protocols.chat.shapes import BARE, JsonSettings, decoded, pick
from gym.suite.schema import Scenario

LINGER = 1
"""Seconds to listen for late events after hanging up."""
_KEEP_ALIVES = ("ping", "pong")


class WebsocketSettings(JsonSettings):
    secret: Name | None = None


class Websocket(SocketConnection[WebsocketSettings]):
    Settings = WebsocketSettings
    greets = "maybe"
    speaks = "text"

    def __init__(self, settings: WebsocketSettings, call: Call) -> None:
        super().__init__(settings, call)
        self.marks_turns = self.marks_last_answer = settings.end_of_turn is not None
        self._streamed = False
        """Whether the message in progress has come in pieces."""
        self._breaks = MessageBreaks()
        self._leftovers = Leftovers(knows_errors=bool(settings.error))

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
        self._breaks = MessageBreaks()
        self._leftovers = Leftovers(knows_errors=bool(self.settings.error))
        self._stray = None
        await self.send(self.settings.request_for(self.call, text, {"content": text}))

    async def hang_up(self) -> None:
        if not self.settings.request:
            await self.send({"content": "", "type": "end_call"})
        await self.linger(LINGER)

    def why_silent(self) -> Fault | None:
        return self._leftovers.why_silent(streams=bool(self.settings.delta)) or super().why_silent()

    def why_broken(self) -> Fault | None:
        return self._leftovers.why_broken()

    def receive(self, frame: str | bytes) -> None:
        if isinstance(frame, bytes):
            self.not_understood(frame)
            return
        data = self.settings.parse(frame)
        self.settings.raise_error(data)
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
            self._pass_on([Said(frame, delta=True)], frame)
        elif frame.lstrip().startswith('{"'):
            raise Fault("unreadable", f"The agent sent a frame that is not valid JSON: {excerpt(frame)}")
        elif frame in _KEEP_ALIVES or (self.settings.own_shape and self.settings.reply != BARE):
            self._leftovers.keep(frame)
        else:
            self._pass_on([Said(frame)], frame)

    def _read_json(self, data: Any, is_marker: bool) -> None:
        """Read a JSON frame. `is_marker` says that it ends the turn or the conversation, and so needs no words."""
        if protocol_of(data) and not self.settings.own_shape:
            raise leftovers.no_reply(data)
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
                self._read_message(data, may_be_wordless=is_marker or only_metadata)

    def _read_message(self, data: Any, may_be_wordless: bool) -> None:
        """Read the tool calls and words of a frame."""
        settings = self.settings
        self.sees_tools |= settings.shows_tools(data)
        tools = settings.tools_in(data)
        words = self._words_in(data)
        events = [*shapes.tool_events(tools), *settings.as_speech(words or [], data)]
        if words is None:
            rest = settings.without_tools(data)
            has_other_purpose = may_be_wordless or tools
            if not has_other_purpose or leftovers.seems_to_speak(rest) or leftovers.looks_like_error(rest):
                self._leftovers.keep(data)
            events += leftovers.in_another_shape(rest)
        events += leftovers.beside_reply(data, settings.reply or "content")
        events += settings.overlooked_tools(data)
        self._pass_on(events, data)

    def _words_in(self, data: Any) -> list[Said] | None:
        """A frame's words. None if it has no place for words, not even an empty one."""
        if self.settings.is_unspoken(data):
            return None
        piece = self.settings.words_at(self.settings.delta, data)
        whole = self.settings.words_at(self.settings.reply if self.settings.own_shape else "content", data)
        if pick("type", data) == "error" or not (piece or whole):
            self._raise_reported_error(data)
        if piece:
            self._streamed = True
            return [Said(piece, delta=True)]
        # With no words, a frame of some `type`, such as "typing", must not start the wait that ends the answer.
        if whole or (whole == "" and not pick("type || metadata", data)):
            # Some agents repeat the whole text after streaming it.
            repeats, self._streamed = self._streamed, False
            return [] if repeats else [Said(whole or "")]
        return None if piece is None and whole is None else []

    def _pass_on(self, events: Iterable[AgentEvent], data: Any) -> None:
        for event in self._breaks.apply(events, data):
            if isinstance(event, Said) and event.text:
                self._leftovers.words_came(data)
            self.emit(event)

    def _raise_reported_error(self, data: Any) -> None:
        """Raise the error that a frame reports, if any. One before any words may mean that our frames are wrong."""
        try:
            shapes.raise_reported_error(data)
        except Fault as fault:
            if self.settings.request or self.call.agent_has_spoken:
                raise
            raise Fault("crashed", f"{fault} (If it expects other JSON, set `request` in gym.yaml.)") from None

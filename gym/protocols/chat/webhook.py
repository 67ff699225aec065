"""One POST per caller line, answered with JSON, plain text or a stream."""

import json
import re
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager
from typing import Any, TypeVar

from gym.agents.base import Call
from gym.agents.events import AgentEvent, Fault, HungUp, Said, TurnEnded
from gym.agents.http import HttpConnection
from gym.agents.transport import streams
from gym.agents.transport.bodies import json_object
from gym.common.text import excerpt
from gym.protocols.chat import shapes
from gym.protocols.chat.shapes import BARE, JsonSettings, pick, pick_text
from gym.suite.schema import Scenario

WebhookSettings = TypeVar("WebhookSettings", bound=JsonSettings)

_MARKUP = re.compile(r"\s*<(!doctype|\?xml|html|head|body|title|h1|div|script|pre)\b", re.IGNORECASE)
_TWIML = re.compile(r"\s*(<\?xml[^>]*>\s*)?<Response\b")
_CONTROL = re.compile("[\x00-\x08\x0e-\x1a]")
_DELTA = "not_null(choices[0].delta.content, choices[0].delta.refusal, reply)"
_SPOKEN_EVENTS = ("", "message", "token", "delta", "chunk", "text", "content", "data", "answer", "reply", "response")
_IDLE_EVENTS = ("ping", "heartbeat")
_LAST_EVENTS = ("done", "end")


def answer_events(data: Any, settings: JsonSettings) -> Iterator[AgentEvent]:
    """Read a whole JSON answer."""
    text = pick_text(settings.reply or "reply", data)
    tools = pick(settings.tool_calls or "tool_calls", data)
    fields = data if isinstance(data, dict) else {}
    if not text:
        shapes.raise_reported_error(data)
    says_nothing = fields.get(settings.reply or "reply", "absent") is None or tools or settings.ends_call(data)
    if text is None and (not says_nothing or shapes.seems_to_speak(data, tools)):
        raise shapes.no_reply(data)
    yield from shapes.tool_events(tools)
    yield Said(text or "")
    if settings.ends_call(data):
        yield HungUp()


def _garbage(text: str) -> Fault:
    return Fault("unreadable", f"The agent's answer is neither text nor valid JSON: {excerpt(text, 80)!r}")


class Webhook(HttpConnection[WebhookSettings]):
    Settings = JsonSettings
    runs_tools = False
    """Whether the gym's side runs the tools, and so asks the mocks itself."""
    mismatch_hint = "It expects another request: check --protocol, or set `request` in gym.yaml."
    refusal_hint = "Check the agent's secret or headers, and the URL's path. A signed webhook needs its --protocol."

    def __init__(self, settings: WebhookSettings, call: Call) -> None:
        super().__init__(settings, call)
        self.sees_tools = not settings.hides_tools
        self.greets = "yes" if self.agent_first else "no"

    @classmethod
    @asynccontextmanager
    async def prepare(cls, settings: WebhookSettings, scenarios: Sequence[Scenario]) -> AsyncIterator[None]:
        settings.refuse_missing_variables(scenarios)
        if not cls.runs_tools:
            settings.refuse_unsent_mocks(scenarios)
        yield

    async def open(self) -> None:
        if self.greets == "yes":
            await self.say("")

    async def say(self, text: str) -> None:
        self.spawn(self.exchange(text))

    def url(self) -> str:
        return self.settings.url

    def body(self, text: str) -> Any:
        return self.settings.request_for(self.call, text)

    async def exchange(self, text: str) -> None:
        await self.ask(text)
        self.emit(TurnEnded())

    async def ask(self, text: str) -> None:
        async with self.post(self.url(), json=self.body(text)) as response:
            form, chunks = await streams.open_answer(response)
            match form:
                case "events":
                    await self._read_stream(streams.read_events(chunks))
                case "lines":
                    await self._read_stream(streams.read_lines(chunks))
                case "text":
                    async for chunk in chunks:
                        self._read_text(chunk)
                case "document":
                    await self._read_document("".join([chunk async for chunk in chunks]), response.content_type)

    def read_json(self, data: Any) -> Iterator[AgentEvent]:
        self.sees_tools = self.sees_tools and not self.settings.overlooks_tools(data)
        return answer_events(data, self.settings)

    def read_chunk(self, data: Any) -> Iterator[AgentEvent]:
        """Read one JSON event of a stream."""
        shapes.raise_reported_error(data)
        yield from shapes.tool_events(pick(self.settings.tool_calls or "tool_calls", data))
        if (text := pick_text(self.settings.delta or self.settings.reply or _DELTA, data)) is not None:
            yield Said(text, delta=True)
        if self.settings.ends_call(data):
            yield HungUp()

    def end_of_stream(self) -> Iterator[AgentEvent]:
        """What only a whole stream reveals."""
        return iter(())

    def _read_text(self, text: str) -> None:
        if _CONTROL.search(text):
            raise _garbage(text)
        self.sees_tools = False
        self.emit(Said(text, delta=True))

    async def _read_document(self, text: str, content_type: str) -> None:
        data = json_object(text)
        lines = [line for line in text.split("\n") if line.strip()]
        if data is None and lines and all(isinstance(json_object(line), dict) for line in lines):
            await self._read_stream(streams.read_lines(streams.resumed(text)))
            return
        if data is None and lines and "json" in content_type:
            try:
                data = json.loads(text)
            except (ValueError, RecursionError):
                raise _garbage(text) from None
            text, data = (data, None) if isinstance(data, str) else (text, [data])
        if data is not None:
            for event in self.read_json(data):
                self.emit(event)
        elif _TWIML.match(text):
            protocol = "twilio-sms" if "<Message" in text else "twilio" if "<Stream" in text else "twilio-relay"
            raise Fault("unreadable", f"The agent answered with TwiML. Use --protocol {protocol}.")
        elif _MARKUP.match(text):
            raise Fault("unreadable", f"The agent answered with HTML or XML. Check the URL: {excerpt(text)}")
        elif text.startswith('{"'):
            raise _garbage(text)
        else:
            self._read_text(text)

    async def _read_stream(self, stream: streams.Events) -> None:
        settings, tokens = self.settings, streams.BareTokens()
        spoke, unread = False, ""
        # A stream is not expected to report tools; one that does has shown that it can.
        self.sees_tools = bool(settings.tool_calls)
        async for name, text in stream:
            if name == "error":
                raise shapes.reported(text)
            data = settings.parse(text)
            last = name in _LAST_EVENTS or settings.ends_turn(data)
            events = [] if isinstance(data, str) else list(self.read_chunk(data))
            if not (events or last) and self._may_be_token(name):
                if not isinstance(data, str):
                    tokens.hold(text)
                elif tokens.begun or not spoke:
                    events = [Said(tokens.read(text), delta=True)]
                elif text.startswith('{"'):
                    raise _garbage(text)
            for event in events:
                # A closing event often repeats the whole text.
                if not (isinstance(event, Said) and spoke and name in _LAST_EVENTS):
                    self.emit(event)
            spoke = spoke or any(isinstance(event, Said) and event.text for event in events)
            if not spoke and len(text) > len(unread) and self._may_hide_words(name, data, bool(events or last)):
                unread = text
            if last:
                break
        for event in self.end_of_stream():
            self.emit(event)
        if unread and not spoke:
            raise shapes.no_reply(settings.parse(unread), "delta")

    def _may_be_token(self, name: str) -> bool:
        if self.settings.delta:
            return self.settings.delta == BARE and name not in _IDLE_EVENTS
        return name in _SPOKEN_EVENTS

    def _may_hide_words(self, name: str, data: Any, understood: bool) -> bool:
        if understood or pick("choices", data):
            return shapes.seems_to_speak(data, pick(self.settings.tool_calls or "tool_calls", data))
        return name not in _IDLE_EVENTS

"""Answers that come in pieces over HTTP: server-sent events, lines of JSON, and bare text."""

import json
import re
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Literal

import aiohttp

from gym.agents.transport.bodies import text_chunks

Chunks = AsyncIterator[str]
Events = AsyncIterator[tuple[str, str]]
Form = Literal["events", "lines", "text", "document"]

_EVENT_OPENINGS = ("data:", "event:")


def is_stream(response: aiohttp.ClientResponse) -> bool:
    return response.content_type == "text/event-stream"


class EventStream:
    """Server-sent events: feed it text in any pieces, and get (event name, data) pairs."""

    def __init__(self) -> None:
        self._partial: list[str] = []
        self._after_return = False
        self._name = ""
        self._data: list[str] = []

    def feed(self, text: str) -> list[tuple[str, str]]:
        if not text:
            return []
        # A CRLF may be split between two pieces.
        fresh = text.removeprefix("\n") if self._after_return else text
        self._after_return = text.endswith("\r")
        *lines, rest = re.split("\r\n|\n|\r", fresh)
        if lines:
            lines[0] = "".join((*self._partial, lines[0]))
            self._partial.clear()
        self._partial.append(rest)
        return [event for line in lines if (event := self._line(line))]

    def _line(self, line: str) -> tuple[str, str] | None:
        field, _, value = line.removeprefix("\ufeff").partition(":")
        if field == "data":
            self._data.append(value.removeprefix(" "))
        elif field == "event":
            self._name = value.strip()
        elif not line:
            event = (self._name, "\n".join(self._data)) if self._data or self._name else None
            self._name, self._data = "", []
            return event
        return None


async def read_events(chunks: Chunks) -> Events:
    stream = EventStream()
    async for chunk in chunks:
        for event in stream.feed(chunk):
            yield event
    for event in stream.feed("\n\n\n"):
        yield event


async def read_lines(chunks: Chunks) -> Events:
    """Each line that is not blank, as an event with no name."""
    partial = ""
    async for chunk in chunks:
        *lines, partial = (partial + chunk).split("\n")
        for line in filter(str.strip, lines):
            yield "", line.strip()
    if partial.strip():
        yield "", partial.strip()


async def open_answer(response: aiohttp.ClientResponse) -> tuple[Form, Chunks]:
    """An answer's form and its text. Frameworks label a stream only when told to, so its opening counts too."""
    chunks, opening = text_chunks(response), ""
    if is_stream(response):
        return "events", chunks
    async for chunk in chunks:
        opening = (opening + chunk).lstrip("\ufeff \r\n")
        if opening in _EVENT_OPENINGS or not any(known.startswith(opening) for known in _EVENT_OPENINGS):
            break
    return _form(response.content_type, opening), resumed(opening, chunks)


def _form(content_type: str, opening: str) -> Form:
    if opening.startswith(_EVENT_OPENINGS):
        return "events"
    if re.search("ndjson|json-?l", content_type):
        return "lines"
    return "document" if "json" in content_type or opening[:1] in "{[<" else "text"


async def resumed(opening: str, rest: Chunks | None = None) -> Chunks:
    yield opening
    if rest:
        async for chunk in rest:
            yield chunk


class BareTokens:
    """The events of one stream that are text as they stand, or each a JSON string, which keeps its line breaks."""

    def __init__(self) -> None:
        self.begun = False
        self._quoted = True
        self._held = ""

    def hold(self, text: str) -> None:
        """A JSON object is text only between tokens. Before or after them it is data, such as usage or sources."""
        self._held += text if self.begun else ""

    def read(self, token: str) -> str:
        held, self._held, self.begun = self._held, "", True
        if self._quoted and token.startswith('"'):
            with suppress(ValueError):
                return str(json.loads(token))
        self._quoted = self._quoted and not token
        return held + token

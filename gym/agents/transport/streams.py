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
Form = Literal["events", "lines", "prefixed", "text", "document"]

STRAY = "stray line"
"""The name of an event that stands for a line which is no field. It is text whose line break was not escaped."""

_EVENT_OPENINGS = ("data:", "event:")
_PREFIXED_LINE = re.compile(r'[0-9a-k]:["{\[]')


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
        return [event for line in lines if (event := self._take_line(line))]

    def _take_line(self, line: str) -> tuple[str, str] | None:
        """Returns the event that a blank line completes."""
        field, _, value = line.removeprefix("\ufeff").partition(":")
        if field == "data":
            self._data.append(value.removeprefix(" "))
        elif field == "event":
            self._name = value.strip()
        elif not line:
            event = (self._name, "\n".join(self._data)) if self._data or self._name else None
            self._name = ""
            self._data = []
            return event
        elif field not in ("", "id", "retry") and line.strip():
            return STRAY, line
        return None


async def read_events(chunks: Chunks) -> Events:
    """Each server-sent event. The last counts even if no blank line follows it."""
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
    chunks = text_chunks(response)
    if is_stream(response):
        return "events", chunks
    opening = ""
    async for chunk in chunks:
        opening = (opening + chunk).lstrip("\ufeff \r\n")
        may_become_event = any(known.startswith(opening) and known != opening for known in _EVENT_OPENINGS)
        if not may_become_event:
            break
    return _form(response.content_type, opening), resumed(opening, chunks)


def _form(content_type: str, opening: str) -> Form:
    if opening.startswith(_EVENT_OPENINGS):
        return "events"
    if re.search("ndjson|json-?l", content_type):
        return "lines"
    if _PREFIXED_LINE.match(opening):
        return "prefixed"
    if "json" in content_type or not opening or opening.startswith(("{", "[", "<")):
        return "document"
    return "text"


async def resumed(opening: str, rest: Chunks | None = None) -> Chunks:
    """Chunks that start with text which has already been read."""
    yield opening
    if rest:
        async for chunk in rest:
            yield chunk


class BareTokens:
    """Reads the events of one stream that are tokens of text: as they stand, or each as a JSON string."""

    def __init__(self) -> None:
        self.begun = False
        self._quoted = True
        """Whether every token so far was a JSON string, which is how some agents keep line breaks."""
        self._held = ""

    def hold(self, text: str) -> None:
        """Keep a JSON object for the next token. Between tokens it is text; before or after, data such as usage."""
        if self.begun:
            self._held += text

    def read(self, token: str) -> str:
        """The text that `token` adds to the answer."""
        self.begun = True
        held, self._held = self._held, ""
        if self._quoted and token.startswith('"'):
            with suppress(ValueError):
                return str(json.loads(token))
        if token:
            self._quoted = False
        return held + token

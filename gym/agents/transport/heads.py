"""The head of an HTTP request or answer, for the two exchanges after which a connection stops being HTTP.

Those are a websocket handshake and a proxy's CONNECT. The parser of `websockets` will not do for an answer that
refuses: it rejects HTTP/1.0, and waits for a body that may never end.
"""

import asyncio
import re
from collections.abc import Iterable
from dataclasses import dataclass

from gym.agents.base import CONTROL_IN_HEADER

MAX_HEAD_BYTES = 1_000_000

_BLANK_LINE = re.compile(rb"\r?\n\r?\n")
_STATUS_LINE = re.compile(r"HTTP/\d\.\d (\d{3})\b")


class NotHttp(Exception):
    """What came is no usable HTTP answer."""


def request_head(method: str, target: str, headers: Iterable[tuple[str, str]]) -> bytes:
    """A request with no body. Header values go as UTF-8, as they do in the gym's other requests."""
    lines = [f"{method} {target} HTTP/1.1", *(f"{name}: {value}" for name, value in headers)]
    if any(CONTROL_IN_HEADER.search(line) for line in lines):
        raise ValueError("A header holds a line break or another control character.")
    return "\r\n".join([*lines, "", ""]).encode()


@dataclass(frozen=True)
class Head:
    """An answer up to its body."""

    status: int
    fields: list[tuple[str, str]]
    """Every header, with its name in Title-Case."""

    @property
    def headers(self) -> dict[str, str]:
        """The first value of each header."""
        return dict(reversed(self.fields))


class HeadReader:
    """Collects the head of one answer from the bytes that a connection receives."""

    def __init__(self) -> None:
        self.unread = b""
        """Once the head is whole, what came after it."""
        self._outcome: asyncio.Future[Head | Exception] = asyncio.get_running_loop().create_future()

    def feed(self, data: bytes) -> Head | None:
        """Take more bytes. Returns the head if they complete it."""
        if self._outcome.done():
            return None
        self.unread += data
        try:
            head = self._take_final_head()
        except NotHttp as error:
            self._outcome.set_result(error)
            return None
        if head:
            self._outcome.set_result(head)
        return head

    def connection_lost(self, error: Exception | None) -> None:
        if not self._outcome.done():
            self._outcome.set_result(error or EOFError())

    async def head(self) -> Head:
        """Wait for the head. Raises NotHttp, EOFError if the connection closes first, or OSError if it breaks."""
        outcome = await self._outcome
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def _take_final_head(self) -> Head | None:
        while blank_line := _BLANK_LINE.search(self.unread):
            head = _parse(self.unread[: blank_line.start()])
            self.unread = self.unread[blank_line.end() :]
            # An interim answer, such as 103 Early Hints, comes before the real one.
            if head.status == 101 or head.status >= 200:
                return head
        if not b"HTTP/".startswith(self.unread[:5]) or len(self.unread) > MAX_HEAD_BYTES:
            raise NotHttp
        return None


def _parse(head: bytes) -> Head:
    status_line, *lines = head.decode(errors="surrogateescape").split("\n")
    status = _STATUS_LINE.match(status_line)
    if not status:
        raise NotHttp
    fields = [line.partition(":") for line in lines]
    return Head(int(status[1]), [(name.title(), value.strip()) for name, _, value in fields])

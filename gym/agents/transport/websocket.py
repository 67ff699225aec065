"""One websocket to an agent, on the `websockets` library: its frames, and what each way of closing means.

handshake.py opens it. The library's own `connect` is not used, since its proxies, redirects and headers would differ
from those of the same conversation's HTTP requests.
"""

import asyncio
import logging
from collections.abc import Mapping
from contextlib import suppress

from websockets.asyncio.client import ClientConnection
from websockets.client import ClientProtocol
from websockets.exceptions import ConnectionClosed, PayloadTooBig, WebSocketException
from websockets.frames import DATA_OPCODES, Close, CloseCode, Frame, Opcode
from websockets.protocol import State
from websockets.uri import WebSocketURI

from gym.agents.base import MAX_REPLY_BYTES
from gym.agents.events import Fault, HungUp
from gym.agents.transport.heads import Head, HeadReader, request_head
from gym.common.text import excerpt

_NORMAL_CODES = (1000, 1005)
_DENIED_CODES = (1008, 3000, 3003, 4001, 4003, 4401, 4403, 4404)
_WRONG_FRAME_CODES = (1003, 1007, 1009, 4400)
# 1001 is a server that shuts down, which is no decision to end the conversation.
_BUSY_CODES = (1001, 1012, 1013, 1014, 4429)

_PROOF_OF_UPGRADE = ("Upgrade", "Connection", "Sec-Websocket-Accept")

# At debug level the library logs frames, which may hold secrets. No logging configuration can reach this logger.
_SILENT = logging.Logger("gym.websocket", logging.CRITICAL + 1)


class Closed(Exception):
    """No more frames will come. `why` says what that means for the conversation."""

    def __init__(self, why: HungUp | Fault) -> None:
        self.why = why


class _Frames(ClientProtocol):
    """The library's reader and writer of frames, with a closer look at each one as it arrives."""

    def __init__(self) -> None:
        # The library wants an address only for the request line and Host, which AgentSocket replaces.
        nowhere = WebSocketURI(secure=False, host="", port=80, path="", query="")
        super().__init__(nowhere, max_size=MAX_REPLY_BYTES - 1, logger=_SILENT)
        self.irregular_close: Close | None = None
        """A close with a code that the standard forbids, and the library rejects. The agent has still closed."""
        self.unfinished: list[Frame] = []
        """The frames so far of a message that comes in several."""

    def recv_frame(self, frame: Frame) -> None:
        if frame.opcode is Opcode.CLOSE:
            self._note_close(bytes(frame.data))
        elif frame.opcode in DATA_OPCODES:
            self._check_text(frame)
        super().recv_frame(frame)

    def _note_close(self, payload: bytes) -> None:
        code = int.from_bytes(payload[:2])
        if code == CloseCode.ABNORMAL_CLOSURE or code >= 5000:
            self.irregular_close = Close(code, payload[2:].decode())

    def _check_text(self, frame: Frame) -> None:
        """Raise UnicodeDecodeError now. The library decodes later, when a close that followed would hide the error."""
        self.unfinished.append(frame)
        if frame.fin:
            message, self.unfinished = self.unfinished, []
            if message[0].opcode is Opcode.TEXT:
                b"".join([part.data for part in message]).decode()


class AgentSocket(ClientConnection):
    """Sends its handshake as soon as it is connected. It offers no compression and sends no pings."""

    protocol: _Frames

    def __init__(self, target: str, headers: Mapping[str, str]) -> None:
        """`target` goes in the request line. `headers` must include Host, and may replace the library's."""
        frames = _Frames()
        # The reader takes each frame as it comes, so the queue needs no limit.
        super().__init__(frames, ping_interval=None, max_queue=None)
        self.answer = HeadReader()
        """The answer to the handshake."""
        self.upgraded = False
        fields = [*frames.connect().headers.raw_items(), *headers.items()]
        last_of_each = {name.lower(): (name, value) for name, value in fields}
        last_of_each["sec-websocket-key"] = ("Sec-WebSocket-Key", frames.key)
        self._handshake = request_head("GET", target, last_of_each.values())

    async def next_frame(self) -> str | bytes:
        """The next whole message. Raises Closed, but only after every message that came before the close."""
        try:
            return await self.recv()
        except ConnectionClosed as closed:
            raise Closed(self._why_closed(closed)) from None

    async def send_frame(self, frame: str | bytes) -> None:
        """Send text or bytes. On a socket that is closing it does nothing, as `next_frame` reports why."""
        is_text = isinstance(frame, str)
        # The library would take an error in encoding for a broken connection.
        data = frame.encode() if isinstance(frame, str) else frame
        with suppress(ConnectionClosed):
            await self.send(data, text=is_text)

    def abort(self) -> None:
        """Drop the connection, if one was made."""
        if hasattr(self, "transport"):
            self.transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self.transport.write(self._handshake)

    def data_received(self, data: bytes) -> None:
        if self.upgraded:
            super().data_received(data)
            return
        head = self.answer.feed(data)
        if head and head.status == 101:
            super().data_received(_proof_of_upgrade(head))
            self.upgraded = self.state is State.OPEN
        if self.upgraded and self.answer.unread:
            super().data_received(self.answer.unread)

    def connection_lost(self, exc: Exception | None) -> None:
        self.answer.connection_lost(exc)
        super().connection_lost(exc)

    def send_data(self) -> None:
        super().send_data()
        # Once a close frame has gone out the library waits for the agent to end TCP, which it may never do.
        if self.protocol.close_expected():
            # Not at once, because uvloop writes at the end of the loop's round.
            self.loop.call_soon(self.abort)

    def _why_closed(self, closed: ConnectionClosed) -> HungUp | Fault:
        error = self.protocol.parser_exc
        if isinstance(closed.__cause__, WebSocketException) and closed.__cause__ is not error:
            # The frames were good but the message was not, as when it came in too many.
            return _unreadable(str(closed.__cause__))
        if isinstance(error, UnicodeDecodeError):
            return _unreadable("Invalid UTF-8 text message")
        if isinstance(error, PayloadTooBig):
            size = (error.size or 0) + sum(len(frame.data) for frame in self.protocol.unfinished)
            return _unreadable(f"Message size {size} exceeds limit {MAX_REPLY_BYTES}")
        if close := closed.rcvd or self.protocol.irregular_close:
            return _meaning_of(close)
        if closed.sent:
            return _unreadable(closed.sent.reason)
        return Fault("crashed", "The agent dropped the websocket without closing it.")


def _proof_of_upgrade(head: Head) -> bytes:
    """A 101 answer, cut down to what the library must verify.

    It would refuse the rest of some good answers, such as the subprotocol that a user's own header asked for.
    """
    lines = [f"{name}: {value}" for name, value in head.headers.items() if name in _PROOF_OF_UPGRADE]
    return "\r\n".join(["HTTP/1.1 101 Switching Protocols", *lines, "", ""]).encode(errors="replace")


def _unreadable(problem: str) -> Fault:
    return Fault("unreadable", f"The agent sent a frame that cannot be read: {problem}.")


def _meaning_of(close: Close) -> HungUp | Fault:
    if close.code in _NORMAL_CODES:
        return HungUp()
    reason = f" ({excerpt(close.reason)})" if close.reason else ""
    closed = f"The agent closed the websocket with code {close.code}{reason}."
    if close.code in _DENIED_CODES:
        return Fault("refused", f"{closed} Check the agent's secret or headers.")
    if close.code in _WRONG_FRAME_CODES:
        return Fault("refused", f"{closed} It expects other frames: check the URL's path and --protocol.")
    return Fault("busy" if close.code in _BUSY_CODES else "crashed", closed)

"""One websocket to an agent: its frames, and what each way of closing means. handshake.py opens it."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from websockets.asyncio.client import ClientConnection
from websockets.client import ClientProtocol
from websockets.exceptions import ConnectionClosed, ProtocolError, WebSocketException
from websockets.frames import Close

from gym.agents.events import Fault, HungUp
from gym.common.text import excerpt

_NORMAL_CODES = (1000, 1005)
_DENIED_CODES = (1008, 3000, 3003, 4001, 4003, 4401, 4403, 4404)
_WRONG_FRAME_CODES = (1003, 1007, 1009, 4400)
# 1001 is a server that shuts down, which is no decision to end the conversation.
_BUSY_CODES = (1001, 1012, 1013, 1014, 4429)


class Closed(Exception):
    """No more frames will come. `why` says what that means for the conversation."""

    def __init__(self, why: HungUp | Fault) -> None:
        self.why = why


class AgentSocket(ClientConnection):
    """The library's connection, with its ways of ending put in the gym's terms."""

    def __init__(self, protocol: ClientProtocol, host: str | None, **options: Any) -> None:
        """`host` is the user's own Host header. Given as a header, it would be sent beside the library's."""
        if host:
            # The library writes the header from this address, and leaves a default port out.
            protocol.uri = replace(protocol.uri, host=host, port=443 if protocol.uri.secure else 80)
        super().__init__(protocol, **options)

    async def next_frame(self) -> str | bytes:
        """The next whole message. Raises Closed, but only after every message that came before the close."""
        try:
            return await self.recv()
        except ConnectionClosed as closed:
            raise Closed(_why_closed(closed)) from None

    async def send_frame(self, frame: str | bytes) -> None:
        """Send text or bytes. On a socket that is closing it does nothing, as `next_frame` reports why."""
        # The library would take an error in encoding for a broken connection.
        data = frame.encode() if isinstance(frame, str) else frame
        with suppress(ConnectionClosed):
            await self.send(data, text=isinstance(frame, str))

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        # After the last frame the library would wait for the agent to end TCP, which it may never do.
        if self.protocol.close_rcvd or self.protocol.parser_exc:
            # Not at once, because uvloop writes our own close frame at the end of the loop's round.
            self.loop.call_soon(self.transport.abort)


def _why_closed(closed: ConnectionClosed) -> HungUp | Fault:
    # This comes first, since a normal close may have followed the bad message.
    for error in (closed.__cause__, closed.__context__):
        if isinstance(error, UnicodeDecodeError):
            return _unreadable("its text is not UTF-8")
        if isinstance(error, ProtocolError) and str(error) == "invalid status code":
            return Fault("crashed", "The agent closed the websocket with a code that is not to be sent, such as 1006.")
        if isinstance(error, WebSocketException):
            return _unreadable(str(error))
    if closed.rcvd:
        return _meaning_of(closed.rcvd)
    if closed.sent:
        return _unreadable(closed.sent.reason)
    return Fault("crashed", "The agent dropped the websocket without closing it.")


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

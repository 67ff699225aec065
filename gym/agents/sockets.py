"""A websocket as every protocol needs it: the handshake, the reading loop, and what each way of closing means."""

import asyncio
from abc import abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, ClassVar

import aiohttp

from gym.agents.base import MAX_REPLY_BYTES, Call, SettingsType
from gym.agents.diagnosis import foreign, protocol_of
from gym.agents.events import Fault, HungUp
from gym.agents.http import HttpConnection
from gym.agents.transport.faults import network_fault
from gym.agents.transport.proxies import proxy
from gym.common.redaction import public_url
from gym.common.text import as_json, excerpt

LAST_WORDS = 0.5
"""Seconds to listen for late events after a hang-up that the protocol has no message for."""


class SocketConnection(HttpConnection[SettingsType]):
    schemes: ClassVar[tuple[str, ...]] = ("ws", "wss")
    open_ended = True
    speaks = "this protocol"
    """Its name in an error about frames that are no part of it."""

    def __init__(self, settings: SettingsType, call: Call) -> None:
        super().__init__(settings, call)
        self._socket: aiohttp.ClientWebSocketResponse[Any] | None = None
        self._closed = asyncio.Event()
        self._received = False
        self._stray: Fault | None = None

    async def dial(self, url: str, headers: Mapping[str, str] | None = None) -> None:
        try:
            self._socket = await self.session.ws_connect(
                url,
                headers=self.headers_for(url, headers),
                max_msg_size=MAX_REPLY_BYTES,
                timeout=aiohttp.ClientWSTimeout(ws_close=0.3),
                proxy=proxy(url),
            )
        except aiohttp.WSServerHandshakeError as error:
            if error.status < 300 or error.status in (400, 405):
                detail = f"{public_url(url)} is not a websocket (HTTP {error.status}). Check the URL and --protocol."
                raise Fault("refused", detail) from error
            raise self.status_fault(error.status, error.headers or {}) from error
        except aiohttp.ServerDisconnectedError as error:
            raise Fault("unreachable", f"{public_url(url)} closed the connection before the handshake.") from error
        except (aiohttp.ClientError, OSError) as error:
            raise network_fault(error, url) from error
        self._closed.clear()
        self.spawn(self._read(self._socket))

    @abstractmethod
    def receive(self, frame: str | bytes) -> None:
        """Handle one frame. Raises Fault."""

    def not_understood(self, message: Any) -> None:
        """A frame of another known protocol ends the call. Any other matters only if no answer comes."""
        self._stray = foreign(message, self.speaks)
        if protocol_of(message):
            raise self._stray

    def why_silent(self) -> Fault | None:
        return self._stray

    def closed(self, why: HungUp | Fault) -> None:
        """An agent that was never understood did not fail by leaving."""
        if not any(turn.role == "agent" for turn in self.call.turns):
            why = self._stray or why
        if not self._received:
            hint = "It had sent nothing, so check the URL and --protocol too."
            if isinstance(why, HungUp):
                why = Fault("refused", f"The agent closed the websocket. {hint}")
            elif why.ending.kind == "crashed":
                why = Fault("crashed", f"{why} {hint}")
        self.emit(why)

    async def send(self, frame: Any) -> None:
        """Send bytes or text as they are, and anything else as JSON."""
        assert self._socket
        # If the socket is closing, the reader reports why.
        with suppress(aiohttp.ClientError, OSError):
            if isinstance(frame, bytes):
                await self._socket.send_bytes(frame)
            else:
                await self._socket.send_str(frame if isinstance(frame, str) else as_json(frame))

    async def linger(self, seconds: float) -> None:
        """Keep reading until the agent closes the socket, for at most `seconds`."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._closed.wait()

    async def _read(self, socket: "aiohttp.ClientWebSocketResponse[Any]") -> None:
        try:
            while (message := await socket.receive()).type in (aiohttp.WSMsgType.TEXT, aiohttp.WSMsgType.BINARY):
                self._received = True
                self.receive(message.data)
            self.closed(_why_closed(message))
        finally:
            self._closed.set()

    async def close(self) -> None:
        await self.cancel_tasks()
        if self._socket:
            with suppress(aiohttp.ClientError, OSError):
                await self._socket.close()
        await super().close()


def _why_closed(message: aiohttp.WSMessage) -> HungUp | Fault:
    if isinstance(message.data, aiohttp.WebSocketError):
        return Fault("unreadable", f"The agent sent a frame that cannot be read: {message.data}.")
    if message.type is not aiohttp.WSMsgType.CLOSE:
        return Fault("crashed", "The agent dropped the websocket without closing it.")
    if message.data in (0, 1000, 1005):
        return HungUp()
    closed = f"The agent closed the websocket with code {message.data}"
    closed += f" ({excerpt(message.extra)})." if message.extra else "."
    if message.data in (1008, 3000, 3003, 4001, 4003, 4401, 4403, 4404):
        return Fault("refused", f"{closed} Check the agent's secret or headers.")
    if message.data in (1003, 1007, 1009, 4400):
        return Fault("refused", f"{closed} It expects other frames: check the URL's path and --protocol.")
    # 1001 is a server that shuts down, which is no decision to end the call.
    return Fault("busy" if message.data in (1001, 1012, 1013, 1014, 4429) else "crashed", closed)

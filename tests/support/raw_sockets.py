"""A websocket agent written byte by byte, which can send what no library would."""

import asyncio
import base64
import hashlib
import json
import struct
from contextlib import suppress

TEXT, BINARY, CLOSE, PING, PONG = 1, 2, 8, 9, 10
_ACCEPT_SALT = b"258EAFA5-E914-47DA-95CA-C5AB0DC85B11"


def frame(opcode, payload=b"", final=True):
    first = bytes([opcode | (0x80 if final else 0)])
    if len(payload) < 126:
        return first + bytes([len(payload)]) + payload
    if len(payload) < 2**16:
        return first + struct.pack("!BH", 126, len(payload)) + payload
    return first + struct.pack("!BQ", 127, len(payload)) + payload


def says(text, **fields):
    return frame(TEXT, json.dumps({"content": text, **fields}).encode())


def closes(code, reason=b""):
    return frame(CLOSE, struct.pack("!H", code) + reason)


def answer(status, *headers, version="1.1"):
    return "\r\n".join([f"HTTP/{version} {status}", *headers, "", ""]).encode()


class Peer:
    """The server's end of one connection."""

    def __init__(self, reader, writer):
        self.reader = reader
        self.writer = writer
        self.lines = []
        """Of the last request's head."""
        self.frames = []
        """What the gym sent, as (opcode, payload)."""
        self.gone = False

    async def read_request(self):
        self.lines = (await self.reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")

    @property
    def target(self):
        return self.lines[0].split(" ")[1]

    def header(self, name):
        """Every value that the request has for it."""
        fields = [line.partition(": ") for line in self.lines[1:]]
        return [value for key, _, value in fields if key.lower() == name.lower()]

    def upgrade(self, *headers, status="101 Switching Protocols"):
        [key] = self.header("Sec-WebSocket-Key")
        accept = base64.b64encode(hashlib.sha1(key.encode() + _ACCEPT_SALT).digest()).decode()
        return answer(status, "Upgrade: websocket", "Connection: Upgrade", f"Sec-WebSocket-Accept: {accept}", *headers)

    def send(self, *pieces):
        self.writer.write(b"".join(pieces))

    async def read_frame(self):
        first, second = await self.reader.readexactly(2)
        length = second & 0x7F
        if length == 126:
            length = int.from_bytes(await self.reader.readexactly(2))
        mask = await self.reader.readexactly(4)
        masked = await self.reader.readexactly(length)
        self.frames.append((first & 0x0F, bytes(byte ^ mask[index % 4] for index, byte in enumerate(masked))))

    async def chat(self, *headers):
        """Accept the websocket, and answer the first line with a goodbye."""
        self.send(self.upgrade(*headers))
        await self.read_frame()
        self.send(says("Hello", type="end_call"))


class RawAgent:
    """Runs `play(peer)` on each request. It then only reads: it never answers a close frame or ends TCP by itself."""

    def __init__(self, servers, play=Peer.chat, tls=None):
        self.peers = []
        self._play = play
        self.port = servers.tcp(self._handle, ssl=tls)
        self.url = f"{'wss' if tls else 'ws'}://127.0.0.1:{self.port}"

    async def _handle(self, reader, writer):
        peer = Peer(reader, writer)
        self.peers.append(peer)
        try:
            with suppress(asyncio.IncompleteReadError, OSError):
                await peer.read_request()
                await self._play(peer)
                while True:
                    await peer.read_frame()
        finally:
            peer.gone = True
            writer.close()


def answers(*pieces):
    """A play that sends these bytes in place of an answer to the handshake."""

    async def play(peer):
        peer.send(*pieces)

    return play


def ending(project, url, **settings):
    """How a conversation of one line ends: its kind and its reason, with `url` written as URL."""
    run = project.run([{"messages": ["Hi"]}], {"url": url, "first": "caller", **settings})
    [verdict] = run.conversations
    return verdict.ended, verdict.reason.replace(url, "URL")

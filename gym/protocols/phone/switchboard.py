"""The server that Twilio reaches. It checks every request's signature and gives each call to its conversation."""

import asyncio
import hmac
import secrets
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Mapping
from contextlib import asynccontextmanager
from itertools import product
from typing import Any
from urllib.parse import parse_qsl
from xml.sax.saxutils import quoteattr

from aiohttp import web
from yarl import URL

from gym.agents.events import Fault
from gym.agents.http import fetch, with_family
from gym.common.errors import GymError
from gym.protocols.phone.settings import PhoneSettings
from gym.protocols.twilio.call import signature

StreamHandler = Callable[[web.Request], Awaitable[web.StreamResponse]]
Numbers = tuple[str, str]
"""From and to."""

_OPEN: dict[tuple[str, int, str, str], "Switchboard"] = {}


def _key(settings: PhoneSettings) -> tuple[str, int, str, str]:
    return settings.host, settings.port, settings.public_url, settings.secret


def switchboard_of(settings: PhoneSettings) -> "Switchboard":
    return _OPEN[_key(settings)]


@asynccontextmanager
async def switchboard(settings: PhoneSettings) -> AsyncIterator[None]:
    """Serve for the length of the block. Agents of one run that name the same address share a server."""
    if (key := _key(settings)) in _OPEN:
        yield
        return
    board = Switchboard(settings)
    try:
        await board.open()
        _OPEN[key] = board
        yield
    finally:
        _OPEN.pop(key, None)
        closing = asyncio.create_task(board.close())
        try:
            await asyncio.shield(closing)
        finally:
            await closing


class Switchboard:
    def __init__(self, settings: PhoneSettings) -> None:
        self.streams: dict[str, StreamHandler] = {}
        """By the token in the stream's URL, which works once."""
        self.awaited: dict[Numbers, Callable[[str], str]] = {}
        """What takes an incoming call's SID, and returns the TwiML to answer with."""
        self.turns: defaultdict[Numbers, asyncio.Lock] = defaultdict(asyncio.Lock)
        """Calls between the same numbers look alike, so one is awaited at a time."""
        self.overdue: set[Numbers] = set()
        """Where a call was asked for, did not come, and still might."""
        self.turned_away = ""
        """Why the latest request was refused."""
        self._settings = settings
        self._public = URL(settings.public_url).origin()
        self._proof = secrets.token_hex(16)
        self._hang_ups: list[asyncio.Task[None]] = []
        app = web.Application()
        app.router.add_get("/ping", self._ping)
        app.router.add_post("/voice", self._incoming)
        app.router.add_get("/stream/{token}", self._stream)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.3)

    async def open(self) -> None:
        """Listen, and see that the public URL leads here before any phone rings. Raises GymError."""
        host, port = self._settings.host, self._settings.port
        await self._runner.setup()
        try:
            await web.TCPSite(self._runner, host, port).start()
        except OSError as error:
            raise GymError(f"Cannot listen on {host}:{port} ({error.strerror}). Set another `port`.") from None
        advice = f"public_url {self._public} must lead to {host}:{port}. Is the tunnel running?"
        try:
            status, text = await fetch("GET", with_family(self._public, "http") / "ping")
        except Fault as fault:
            raise GymError(f"{fault} {advice}") from None
        if text != self._proof:
            raise GymError(f"Something other than this run answered (HTTP {status}). {advice}")

    async def close(self) -> None:
        """Raises GymError for each call that may still be up."""
        results = await asyncio.gather(*self._hang_ups, return_exceptions=True)
        await self._runner.cleanup()
        if problems := [str(result) for result in results if result]:
            raise GymError(*problems)

    def see_through(self, hang_up: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Run `hang_up` to its end, even if its conversation or the run is cancelled."""
        self._hang_ups.append(asyncio.create_task(hang_up))
        return self._hang_ups[-1]

    def twiml(self, token: str) -> str:
        # With <Hangup> next, Twilio ends the call when the stream closes, which covers even `kill -9` of the gym.
        url = quoteattr(str(with_family(self._public, "ws") / "stream" / token))
        return f"<Response><Connect><Stream url={url}/></Connect><Hangup/></Response>"

    async def _ping(self, request: web.Request) -> web.Response:
        return web.Response(text=self._proof)

    async def _incoming(self, request: web.Request) -> web.Response:
        form = dict(parse_qsl((await request.read()).decode(errors="replace"), keep_blank_values=True))
        self._check(request, with_family(self._public, "http"), form)
        numbers = (form.get("From", ""), form.get("To", ""))
        if take := self.awaited.pop(numbers, None):
            return web.Response(text=take(form["CallSid"]), content_type="text/xml")
        self.overdue.discard(numbers)
        self.turned_away = "A call from {} to {} was rejected.".format(*numbers)
        return web.Response(text="<Response><Reject/></Response>", content_type="text/xml")

    async def _stream(self, request: web.Request) -> web.StreamResponse:
        self._check(request, with_family(self._public, "ws"), {})
        if not (handler := self.streams.pop(request.match_info["token"], None)):
            raise web.HTTPNotFound
        return await handler(request)

    def _check(self, request: web.Request, origin: URL, form: Mapping[str, str]) -> None:
        # Twilio signs some URLs without their port, and may end a websocket's with a slash.
        bare = str(origin.with_port(None))
        origins = (bare, f"{bare}:{origin.port}")
        given = request.headers.get("X-Twilio-Signature", "").encode(errors="replace")
        for parts in product(origins, [request.raw_path], ("", "/")):
            if hmac.compare_digest(given, signature(self._settings.secret, "".join(parts), form).encode()):
                return
        self.turned_away = (
            "A request without Twilio's signature was refused: check that `secret` is the account's primary auth "
            "token, and that Twilio uses the address in public_url."
        )
        raise web.HTTPForbidden

"""A connection over HTTP, with a session of its own."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any, Literal

import aiohttp
from yarl import URL

from gym.agents.base import Call, Connection, SettingsType
from gym.agents.events import Fault
from gym.agents.transport.addresses import checked_address, with_family
from gym.agents.transport.faults import STATUS_HINTS, network_fault, status_fault
from gym.agents.transport.proxies import proxy
from gym.common.redaction import public_url
from gym.common.text import excerpt
from gym.tracing import context as tracing

# Below the idle limit of common servers, so that a line is never sent on a connection as it closes.
KEEP_ALIVE = 1.5
CONNECT_TIMEOUT = 10


async def _stay_on_host(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
    """A websocket handshake follows redirects, and would take secret headers along."""
    response = await send(request)
    if 300 <= response.status < 400:
        moved = request.url.join(URL(response.headers.get("Location", "")))
        if (moved.host, moved.port) != (request.url.host, request.url.port):
            response.close()
            raise status_fault(response.status, response.headers, "", "")
    return response


class HttpConnection(Connection[SettingsType]):
    """A connection with its own cookies and sockets."""

    refusal_hint = "Check the agent's secret or headers, and the URL's path."
    """What to do about a 401 or a 403."""
    mismatch_hint = "It expects another request: check the URL's path and --protocol."
    """What to do about a 400 and its like."""

    def __init__(self, settings: SettingsType, call: Call) -> None:
        super().__init__(settings, call)
        self.session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(keepalive_timeout=KEEP_ALIVE),
            cookie_jar=aiohttp.CookieJar(unsafe=True),
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_TIMEOUT),
            middlewares=(_stay_on_host,),
        )

    def headers(self) -> dict[str, str]:
        """What every request and handshake carries."""
        return tracing.headers(self.call.span) | self.settings.headers

    def headers_for(self, url: str, extra: Mapping[str, str] | None = None) -> dict[str, str]:
        """The user's headers may hold secrets, so they do not follow the agent's word to another host."""
        configured = {URL(value).host for key, value in self.settings if key.endswith("url") and value}
        own = self.headers() if URL(url).host in configured else {}
        return {**(extra or {}), **own}

    def reachable(self, named: str, family: Literal["http", "ws"], base: str | None = None) -> str:
        """Where to find a URL that the agent names. One reached without TLS names a tunnel, or TLS that it lacks."""
        agent = with_family(URL(base or self.settings.url), family)
        try:
            url = agent.join(URL(checked_address(named) if "//" in named else named))
        except ValueError:
            url = None
        if not url or not named:
            raise Fault("unreadable", f"The agent named '{excerpt(public_url(named))}' where a URL belongs.")
        if agent.scheme == family and not (url.scheme == family and url.host == agent.host):
            url = agent.join(URL(url.raw_path_qs, encoded=True))
        return str(with_family(url, family))

    def status_fault(self, status: int, headers: Mapping[str, str], body: str = "") -> Fault:
        hint = self.refusal_hint if status in (401, 403) else STATUS_HINTS.get(status, self.mismatch_hint)
        if status == 403 and "csrf" in body.lower():
            hint = "Exempt the route from CSRF protection."
        return status_fault(status, headers, body, hint)

    @asynccontextmanager
    async def post(
        self, url: str, headers: Mapping[str, str] | None = None, **body: Any
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """A successful response. Every failure, while reading it too, is a Fault."""
        headers = self.headers_for(url, headers)
        try:
            response = await self.session.post(url, headers=headers, allow_redirects=False, proxy=proxy(url), **body)
            moved = response.url.join(URL(response.headers.get("Location", "")))
            if response.status in (307, 308) and moved.origin() == response.url.origin():
                response.release()
                moved = moved.with_user(URL(url).user).with_password(URL(url).password) if URL(url).user else moved
                response = await self.session.post(
                    moved, headers=headers, allow_redirects=False, proxy=proxy(url), **body
                )
            async with response:
                if response.status >= 300:
                    sample = (await response.content.read(2000)).decode(errors="replace")
                    raise self.status_fault(response.status, response.headers, sample)
                yield response
        except (aiohttp.ClientError, OSError) as error:
            raise network_fault(error, url) from error

    async def close(self) -> None:
        await super().close()
        await self.session.close()

"""HTTP as every protocol needs it: a private session, bounded reading, and failures sorted by whose fault they are."""

import codecs
import errno
import html
import json
import re
import urllib.request
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from functools import cache
from typing import Annotated, Any, Literal

import aiohttp
from pydantic import AfterValidator
from yarl import URL

from gym.agents.base import MAX_REPLY_BYTES, Call, Connection, SettingsType
from gym.agents.events import Fault
from gym.common.fields import Name
from gym.common.hosts import is_loopback
from gym.common.redaction import public_url, remember_url
from gym.common.text import as_json, excerpt
from gym.tracing import context as tracing

# Below the idle limit of common servers, so that a line is never sent on a connection as it closes.
KEEP_ALIVE = 1.5
CONNECT_TIMEOUT = 10
REQUEST_TIMEOUT = 10
# From 520 on they are Cloudflare's, for an agent or a tunnel that it cannot reach.
BUSY_STATUSES = frozenset({408, 429, 502, 503, 504, *range(520, 531)})
_STATUS_HINTS = {
    404: "Check the URL's path.",
    405: "Check the URL's path and --protocol.",
    426: "It expects a websocket: use a ws:// URL.",
    501: "Check the URL and --protocol.",
}


def _address(text: str) -> str:
    if (url := URL(text)).scheme not in ("http", "https", "ws", "wss") or not url.host:
        raise ValueError("must be a whole URL, with its scheme and host.")
    remember_url(text)
    return text


Address = Annotated[Name, AfterValidator(_address)]


def with_family(url: URL, family: Literal["http", "ws"]) -> URL:
    """The same address for requests or for websockets, with TLS if it had it."""
    return url.with_scheme(f"{family}s" if url.scheme in ("https", "wss") else family)


def with_default_path(url: str, path: str) -> str:
    return str(URL(url).with_path(path, keep_query=True)) if URL(url).path == "/" else url


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else as_json(value)


def text_variables(call: Call) -> dict[str, str]:
    """The scenario's variables, for a platform that carries only text."""
    return {name: as_text(value) for name, value in call.scenario.variables.items()}


def variables_header(call: Call) -> dict[str, str]:
    return {"X-Gym-Variables": json.dumps(call.scenario.variables)} if call.scenario.variables else {}


def bearer(token: str | None) -> dict[str, str]:
    return {"Authorization": f"Bearer {token}"} if token else {}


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
            url = agent.join(URL(_address(named) if "//" in named else named))
        except ValueError:
            url = None
        if not url or not named:
            raise Fault("unreadable", f"The agent named '{excerpt(public_url(named))}' where a URL belongs.")
        if agent.scheme == family and not (url.scheme == family and url.host == agent.host):
            url = agent.join(URL(url.raw_path_qs, encoded=True))
        return str(with_family(url, family))

    def status_fault(self, status: int, headers: Mapping[str, str], body: str = "") -> Fault:
        hint = self.refusal_hint if status in (401, 403) else _STATUS_HINTS.get(status, self.mismatch_hint)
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


@cache
def _proxy_for(scheme: str, host: str) -> str | None:
    if is_loopback(host) or urllib.request.proxy_bypass(host):
        return None
    return urllib.request.getproxies().get(re.sub("^ws", "http", scheme))


def proxy(url: str) -> str | None:
    """The environment's proxy for `url`. Loopback never goes through one."""
    parsed = URL(url)
    return _proxy_for(parsed.scheme, parsed.host or "")


async def fetch(method: str, url: URL, **options: Any) -> tuple[int, str]:
    """The status and text of one answer from a vendor's API. Raises Fault."""
    timeout = aiohttp.ClientTimeout(REQUEST_TIMEOUT)
    try:
        async with aiohttp.request(
            method, url, allow_redirects=False, proxy=proxy(str(url)), timeout=timeout, **options
        ) as response:
            return response.status, await response.text(errors="replace")
    except (aiohttp.ClientError, OSError) as error:
        raise Fault("unreachable", f"Cannot reach {url.host}: {excerpt(str(error)) or 'it timed out'}.") from None


def status_fault(status: int, headers: Mapping[str, str], body: str, hint: str) -> Fault:
    if re.match(r"\s*<(!doctype|html)", body, re.IGNORECASE):
        title = re.search("<title>([^<]*)", body, re.IGNORECASE)
        body = html.unescape(title[1]) if title else ""
    answered = f"The agent answered HTTP {status}{f' ({excerpt(body)})' if body.strip() else ''}."
    if status in BUSY_STATUSES:
        pause = headers.get("Retry-After", "")
        return Fault("busy", answered, float(pause) if pause.isdecimal() else None)
    if status >= 500 and status not in _STATUS_HINTS:
        return Fault("crashed", answered)
    if 300 <= status < 400:
        return Fault("refused", f"{answered} It redirects to {public_url(headers.get('Location', 'nowhere'))}.")
    return Fault("refused", f"{answered} {hint}")


def network_fault(error: BaseException, url: str) -> Fault:
    address = public_url(url)
    if getattr(error, "errno", None) in (errno.EMFILE, errno.ENFILE, errno.EADDRNOTAVAIL):
        return Fault("gym_error", "This machine ran out of sockets. Lower --concurrency, or raise `ulimit -n`.")
    if isinstance(error, aiohttp.ClientSSLError):
        return Fault("refused", f"TLS failed with {address}: {excerpt(str(error.os_error))}. Check the URL's scheme.")
    if isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
        cause = "its name is unknown" if isinstance(error, aiohttp.ClientConnectorDNSError) else "nothing answers"
        return Fault("unreachable", f"Cannot reach {address}: {cause}. Is the agent running? --start can launch it.")
    if "content-encoding" in str(error).lower():
        return Fault("unreadable", "The agent's answer cannot be unpacked as its Content-Encoding says.")
    if isinstance(error, aiohttp.ClientResponseError | aiohttp.InvalidURL):
        return Fault("unreadable", f"{address} did not answer in HTTP. Check the URL and --protocol.")
    if isinstance(error, aiohttp.ServerDisconnectedError | aiohttp.ClientPayloadError):
        return Fault("crashed", "The agent closed the connection in the middle of its turn.")
    return Fault("unreachable", f"The connection to {address} was lost: {excerpt(str(error)) or 'it was reset'}.")


async def text_chunks(response: aiohttp.ClientResponse) -> AsyncIterator[str]:
    size = 0
    try:
        decoder = codecs.getincrementaldecoder(response.charset or "utf-8")()
        async for chunk in response.content.iter_any():
            if (size := size + len(chunk)) > MAX_REPLY_BYTES:
                raise Fault("unreadable", f"The agent's answer went past the limit of {MAX_REPLY_BYTES:,} bytes.")
            yield decoder.decode(chunk)
        yield decoder.decode(b"", final=True)
    except (UnicodeDecodeError, LookupError) as error:
        raise Fault("unreadable", f"The agent's answer is not text ({error}).") from None


async def read_text(response: aiohttp.ClientResponse) -> str:
    return "".join([chunk async for chunk in text_chunks(response)]).removeprefix("\ufeff")


def json_object(text: str | bytes) -> Any:
    """The object or list that `text` spells, or None for any other text."""
    try:
        return json.loads(text) if isinstance(text, str) and text.lstrip().startswith(("{", "[")) else None
    except (ValueError, RecursionError):
        return None

"""Opening a websocket with the headers, cookies and proxy that the conversation's HTTP requests would have."""

import asyncio
import logging
import socket
import ssl
from collections.abc import Mapping
from functools import cache, partial
from typing import Any, cast

import aiohappyeyeballs
from aiohttp.abc import AbstractCookieJar
from websockets.asyncio.client import connect
from websockets.datastructures import Headers
from websockets.exceptions import InvalidHandshake, InvalidMessage, InvalidProxy, InvalidStatus, ProxyError
from websockets.http11 import Response
from websockets.typing import Subprotocol
from websockets.version import version as websockets_version
from yarl import URL

from gym.agents.base import CONTROL_IN_HEADER, MAX_REPLY_BYTES
from gym.agents.events import Fault
from gym.agents.transport import faults
from gym.agents.transport.addresses import basic_credentials, same_host_and_port, uses_tls, with_family
from gym.agents.transport.proxies import proxy
from gym.agents.transport.websocket import AgentSocket
from gym.common.redaction import public_url

MAX_REQUESTS = 10
"""In one chain of redirects."""
CLOSE_TIMEOUT = 0.3
_NEXT_ADDRESS_AFTER = 0.25
"""Seconds before a host's next address is tried too, so that a dead IPv6 route does not hide a live IPv4 one."""
_REDIRECTS = (301, 302, 303, 307, 308)
_HEADER_ENCODING = "latin-1" if int(websockets_version.partition(".")[0]) >= 17 else "utf-8"
"""How the library turns a header into bytes. The agent should get UTF-8, as it does in a request."""

# At debug level the library logs headers and frames, which may hold secrets. No configuration can reach this logger.
_SILENT = logging.Logger("gym.websocket", logging.CRITICAL + 1)


class Declined(Exception):
    """The handshake got an HTTP answer, and no websocket."""

    def __init__(self, response: Response) -> None:
        self.status = response.status_code
        self.headers = {name.title(): value for name, value in response.headers.raw_items()}


class _ConnectOnce(connect):
    """Follows no redirect, because the library would take the user's headers along to another host."""

    def process_redirect(self, exc: Exception) -> Exception:
        return exc


async def open_socket(url: str, headers: Mapping[str, str], cookies: AbstractCookieJar) -> AgentSocket:
    """Open a websocket, and put the cookies that its answers set in `cookies`. Raises Declined or Fault."""
    try:
        return await _follow_redirects(with_family(URL(url), "ws"), headers, cookies)
    except (InvalidProxy, ProxyError) as error:
        raise Fault("unreachable", f"The proxy opened no way to {public_url(url)}. Check HTTPS_PROXY.") from error
    except InvalidHandshake as error:
        if isinstance(error, InvalidMessage) and isinstance(error.__cause__, EOFError):
            raise Fault("unreachable", f"{public_url(url)} closed the connection before the handshake.") from error
        detail = f"{public_url(url)} did not answer as a websocket does. Check the URL and --protocol."
        raise Fault("unreadable", detail) from error
    except OSError as error:
        raise faults.connect_fault(error, url) from error


async def _follow_redirects(url: URL, headers: Mapping[str, str], cookies: AbstractCookieJar) -> AgentSocket:
    if credentials := basic_credentials(url):
        headers = {"Authorization": credentials, **headers}
    for _ in range(MAX_REQUESTS):
        url = url.with_user(None).with_fragment(None)
        try:
            opened = await _connect(url, _with_cookies(headers, cookies, url))
        except InvalidStatus as refusal:
            cookies.update_cookies_from_headers(refusal.response.headers.get_all("Set-Cookie"), url)
            declined = Declined(refusal.response)
            url = _redirected(url, declined)
        else:
            assert opened.response
            cookies.update_cookies_from_headers(opened.response.headers.get_all("Set-Cookie"), url)
            return opened
    raise declined


def _redirected(url: URL, answer: Declined) -> URL:
    """Where the answer sends the handshake next. Headers hold secrets, so for any other server it is raised."""
    location = answer.headers.get("Location")
    if answer.status not in _REDIRECTS or not location:
        raise answer
    moved = url.join(URL(location))
    if not same_host_and_port(moved, url) or uses_tls(moved) != uses_tls(url):
        raise answer
    return with_family(moved, "ws")


def _with_cookies(headers: Mapping[str, str], cookies: AbstractCookieJar, url: URL) -> Mapping[str, str]:
    """The headers, with the conversation's cookies on top of the user's own."""
    stored = {name: cookie.coded_value for name, cookie in cookies.filter_cookies(url).items()}
    if not stored:
        return headers
    own_header = next((value for name, value in headers.items() if name.lower() == "cookie"), "")
    own_pairs = [pair.strip().partition("=") for pair in own_header.split(";")]
    merged = {name: value for name, _, value in own_pairs if name} | stored
    return {**headers, "Cookie": "; ".join(f"{name}={value}" for name, value in sorted(merged.items()))}


async def _connect(url: URL, headers: Mapping[str, str]) -> AgentSocket:
    """Make one handshake, with no compression on offer and no pings to follow."""
    fields = _fields(headers)
    opened = await _ConnectOnce(
        str(url),
        create_connection=cast(type[AgentSocket], partial(AgentSocket, host=fields.pop("Host", None))),
        subprotocols=_subprotocols(fields.pop("Sec-WebSocket-Protocol", "")),
        additional_headers=fields,
        compression=None,
        ping_interval=None,
        close_timeout=CLOSE_TIMEOUT,
        max_size=MAX_REPLY_BYTES,
        max_queue=None,  # The reader takes each frame as it comes.
        logger=_SILENT,
        **await _route(url),
    )
    return cast(AgentSocket, opened)


def _fields(headers: Mapping[str, str]) -> Headers:
    """The headers as the library takes them. Of two with one name, the later counts."""
    fields = Headers()
    for name, value in headers.items():
        if CONTROL_IN_HEADER.search(value):
            raise ValueError(f"The value of the header {name} holds a line break")
        fields.pop(name, None)
        fields[name] = value.encode().decode(_HEADER_ENCODING)
    return fields


def _subprotocols(header: str) -> list[Subprotocol] | None:
    """Those that the user's header asks for. The library accepts only one that it has offered itself."""
    return [Subprotocol(name.strip()) for name in header.split(",")] if header else None


async def _route(url: URL) -> dict[str, Any]:
    """The library's arguments for reaching the URL's host."""
    tls = {"ssl": tls_context(), "ssl_handshake_timeout": faults.CONNECT_TIMEOUT} if uses_tls(url) else {}
    if proxy_url := proxy(str(url)):
        return {"proxy": proxy_url, "open_timeout": faults.CONNECT_TIMEOUT, **tls}
    # An agent that took the connection has the whole turn timeout to answer.
    return {"sock": await _tcp_socket(url), "proxy": None, "open_timeout": None, **tls}


async def _tcp_socket(url: URL) -> socket.socket:
    async with asyncio.timeout(faults.CONNECT_TIMEOUT):
        addresses = await asyncio.get_running_loop().getaddrinfo(url.raw_host, url.port, type=socket.SOCK_STREAM)
        # uvloop by itself tries the addresses one after the other.
        return await aiohappyeyeballs.start_connection(addresses, happy_eyeballs_delay=_NEXT_ADDRESS_AFTER)


@cache
def tls_context() -> ssl.SSLContext:
    """The one context for every connection, since loading the system's certificates is slow."""
    return ssl.create_default_context()

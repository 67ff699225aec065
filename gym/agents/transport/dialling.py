"""Opening the connection under a websocket: the look-up, TCP, a proxy's tunnel and TLS."""

import asyncio
import socket
import ssl
from functools import cache
from typing import cast

import aiohappyeyeballs
from yarl import URL

from gym.agents.transport.addresses import basic_credentials, uses_tls
from gym.agents.transport.heads import HeadReader, NotHttp, request_head

CONNECT_TIMEOUT = 10
_NEXT_ADDRESS_AFTER = 0.25
"""Seconds before a host's next address is tried too, so that a dead IPv6 route does not hide a live IPv4 one."""


class NotConnected(Exception):
    """No connection came about. `error` says why."""

    def __init__(self, error: OSError) -> None:
        self.error = error


@cache
def tls_context() -> ssl.SSLContext:
    """The one context for every connection, since loading the system's certificates is slow."""
    context = ssl.create_default_context()
    context.set_alpn_protocols(["http/1.1"])
    return context


def proxy_headers(proxy: URL) -> dict[str, str]:
    credentials = basic_credentials(proxy)
    return {"Proxy-Authorization": credentials} if credentials else {}


async def connect(url: URL, protocol: asyncio.Protocol) -> asyncio.Transport:
    """Connect `protocol` straight to the URL's host, with TLS if its scheme says so. Raises NotConnected."""
    loop = asyncio.get_running_loop()
    try:
        addresses = await loop.getaddrinfo(url.raw_host, url.port, type=socket.SOCK_STREAM)
        async with asyncio.timeout(CONNECT_TIMEOUT):
            # uvloop's own create_connection tries the addresses one after the other.
            tcp = await aiohappyeyeballs.start_connection(addresses, happy_eyeballs_delay=_NEXT_ADDRESS_AFTER)
            if uses_tls(url):
                transport, _ = await loop.create_connection(
                    lambda: protocol, sock=tcp, ssl=tls_context(), server_hostname=_certified_name(url)
                )
            else:
                transport, _ = await loop.create_connection(lambda: protocol, sock=tcp)
    except OSError as error:
        raise NotConnected(error) from error
    return transport


async def connect_through(proxy: URL, url: URL, protocol: asyncio.Protocol) -> None:
    """Connect `protocol` to the URL's host with TLS, in a proxy's tunnel. Raises as `connect` and HeadReader do."""
    tunnel = _Tunnel(proxy, url)
    transport = await connect(proxy, tunnel)
    try:
        if (await tunnel.answer.head()).status != 200:
            raise NotHttp
        protocol.connection_made(await _start_tls(transport, url, protocol))
    except BaseException:
        transport.abort()
        raise


async def _start_tls(transport: asyncio.Transport, url: URL, protocol: asyncio.Protocol) -> asyncio.Transport:
    loop = asyncio.get_running_loop()
    try:
        async with asyncio.timeout(CONNECT_TIMEOUT):
            secured = await loop.start_tls(transport, protocol, tls_context(), server_hostname=_certified_name(url))
    except OSError as error:
        raise NotConnected(error) from error
    if secured is None:
        raise NotConnected(ConnectionResetError())
    return secured


def _certified_name(url: URL) -> str:
    return (url.raw_host or "").rstrip(".")


class _Tunnel(asyncio.Protocol):
    """Asks a proxy for a tunnel to the URL's host, and reads its answer."""

    def __init__(self, proxy: URL, url: URL) -> None:
        self.answer = HeadReader()
        headers = {"Host": url.host_port_subcomponent or ""} | proxy_headers(proxy)
        self._request = request_head("CONNECT", f"{url.host_subcomponent}:{url.port}", headers.items())

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        cast(asyncio.Transport, transport).write(self._request)

    def data_received(self, data: bytes) -> None:
        self.answer.feed(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self.answer.connection_lost(exc)

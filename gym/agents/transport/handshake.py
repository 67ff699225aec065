"""Opening a websocket with the headers, cookies and proxy that the conversation's HTTP requests would have."""

from collections.abc import Mapping

import aiohttp
from aiohttp.abc import AbstractCookieJar
from aiohttp.http import SERVER_SOFTWARE
from yarl import URL

from gym.agents.events import Fault
from gym.agents.transport import dialling, faults
from gym.agents.transport.addresses import basic_credentials, same_host_and_port, uses_tls
from gym.agents.transport.heads import Head, NotHttp
from gym.agents.transport.proxies import proxy
from gym.agents.transport.websocket import AgentSocket
from gym.common.redaction import public_url

MAX_REQUESTS = 10
"""In one chain of redirects."""

_REDIRECTS = (301, 302, 303, 307, 308)
# The agent, and any firewall before it, sees one client in the gym's requests and its handshakes.
_USUAL_HEADERS = {str(name): value for name, value in aiohttp.ClientRequest.DEFAULT_HEADERS.items()}
_USUAL_HEADERS["User-Agent"] = SERVER_SOFTWARE


class Declined(Exception):
    """The handshake got an HTTP answer, and no websocket."""

    def __init__(self, head: Head) -> None:
        self.status = head.status
        self.headers = head.headers


async def open_socket(url: str, headers: Mapping[str, str], cookies: AbstractCookieJar) -> AgentSocket:
    """Open a websocket, and put the cookies that its answers set in `cookies`. Raises Declined or Fault."""
    try:
        return await _Handshake(url, headers, cookies).follow_redirects()
    except dialling.NotConnected as failure:
        raise faults.connect_fault(failure.error, url) from failure
    except NotHttp as error:
        raise faults.not_http(url) from error
    except EOFError as error:
        raise Fault("unreachable", f"{public_url(url)} closed the connection before the handshake.") from error
    except OSError as error:
        raise faults.network_fault(error, url) from error


class _Handshake:
    def __init__(self, url: str, headers: Mapping[str, str], cookies: AbstractCookieJar) -> None:
        self._url = URL(url)
        self._cookies = cookies
        proxy_url = proxy(url)
        self._proxy = URL(proxy_url) if proxy_url else None
        self._headers = dict(headers)
        if credentials := basic_credentials(self._url):
            if any(name.lower() == "authorization" for name in headers):
                raise ValueError("Cannot combine an Authorization header with a user and password in the URL")
            self._headers["Authorization"] = credentials
        self._may_retry = True

    async def follow_redirects(self) -> AgentSocket:
        url = self._url
        for _ in range(MAX_REQUESTS):
            url = url.with_user(None).with_fragment(None)
            socket, head = await self._ask_with_one_retry(url)
            set_cookies = [value for name, value in head.fields if name == "Set-Cookie"]
            self._cookies.update_cookies_from_headers(set_cookies, url)
            if socket.upgraded:
                return socket
            socket.abort()
            url = _redirected(url, head)
        raise NotHttp

    async def _ask_with_one_retry(self, url: URL) -> tuple[AgentSocket, Head]:
        """Ask again if the server takes the connection and drops it unanswered, as one does while it reloads."""
        try:
            return await self._ask(url)
        except (EOFError, OSError):
            if not self._may_retry:
                raise
        self._may_retry = False
        return await self._ask(url)

    async def _ask(self, url: URL) -> tuple[AgentSocket, Head]:
        headers = {"Host": url.host_port_subcomponent or ""} | _USUAL_HEADERS | self._headers
        if cookie := self._cookie_header(url):
            headers = {name: value for name, value in headers.items() if name.lower() != "cookie"}
            headers["Cookie"] = cookie
        if self._proxy and not uses_tls(url):
            # Without TLS there is no tunnel: the proxy is asked for the whole URL.
            socket = AgentSocket(str(url), headers | dialling.proxy_headers(self._proxy))
        else:
            socket = AgentSocket(url.raw_path_qs, headers)
        try:
            if self._proxy and uses_tls(url):
                await dialling.connect_through(self._proxy, url, socket)
            else:
                await dialling.connect(self._proxy or url, socket)
            return socket, await socket.answer.head()
        except BaseException:
            socket.abort()
            raise

    def _cookie_header(self, url: URL) -> str | None:
        """The conversation's cookies for `url` on top of the user's own, or None if it has none."""
        stored = {name: cookie.coded_value for name, cookie in self._cookies.filter_cookies(url).items()}
        if not stored:
            return None
        own_header = next((value for name, value in self._headers.items() if name.lower() == "cookie"), "")
        own_pairs = [pair.strip().partition("=") for pair in own_header.split(";")]
        cookies = {name: value for name, _, value in own_pairs if name} | stored
        return "; ".join(f"{name}={value}" for name, value in sorted(cookies.items()))


def _redirected(url: URL, head: Head) -> URL:
    """Where `head` sends the handshake next. Headers hold secrets, so any other server raises Declined."""
    location = head.headers.get("Location")
    if head.status not in _REDIRECTS or not location:
        raise Declined(head)
    moved = url.join(URL(location))
    if not same_host_and_port(moved, url) or uses_tls(moved) != uses_tls(url):
        raise Declined(head)
    return moved

"""HTTP statuses and network errors as faults, sorted by whose fault they are."""

import errno
import html
import re
from collections.abc import Mapping

import aiohttp

from gym.agents.events import Fault
from gym.common.redaction import public_url
from gym.common.text import excerpt

# From 520 on they are Cloudflare's, for an agent or a tunnel that it cannot reach.
BUSY_STATUSES = frozenset({408, 429, 502, 503, 504, *range(520, 531)})
STATUS_HINTS = {
    404: "Check the URL's path.",
    405: "Check the URL's path and --protocol.",
    426: "It expects a websocket: use a ws:// URL.",
    501: "Check the URL and --protocol.",
}


def status_fault(status: int, headers: Mapping[str, str], body: str, hint: str) -> Fault:
    if re.match(r"\s*<(!doctype|html)", body, re.IGNORECASE):
        title = re.search("<title>([^<]*)", body, re.IGNORECASE)
        body = html.unescape(title[1]) if title else ""
    answered = f"The agent answered HTTP {status}{f' ({excerpt(body)})' if body.strip() else ''}."
    if status in BUSY_STATUSES:
        pause = headers.get("Retry-After", "")
        return Fault("busy", answered, float(pause) if pause.isdecimal() else None)
    if status >= 500 and status not in STATUS_HINTS:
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

"""The URLs of agents: checking one, and deriving one from another."""

from typing import Annotated, Literal

from pydantic import AfterValidator
from yarl import URL

from gym.common.fields import Name
from gym.common.redaction import remember_url


def checked_address(text: str) -> str:
    if (url := URL(text)).scheme not in ("http", "https", "ws", "wss") or not url.host:
        raise ValueError("must be a whole URL, with its scheme and host.")
    remember_url(text)
    return text


Address = Annotated[Name, AfterValidator(checked_address)]


def with_family(url: URL, family: Literal["http", "ws"]) -> URL:
    """The same address for requests or for websockets, with TLS if it had it."""
    return url.with_scheme(f"{family}s" if url.scheme in ("https", "wss") else family)


def with_default_path(url: str, path: str) -> str:
    return str(URL(url).with_path(path, keep_query=True)) if URL(url).path == "/" else url

"""The check on what the user's backend holds after a conversation."""

import re
from typing import Any, Self
from urllib.parse import urljoin, urlsplit

import jmespath
from pydantic import Field

from gym.checks.base import OutsideCheck, Surroundings
from gym.checks.scope import Result, Scope
from gym.common.fields import Data, JsonPath, Name, Section
from gym.common.matching import includes
from gym.common.redaction import public_url
from gym.common.templates import UnknownPlaceholder, fill, fill_text, fill_url
from gym.common.text import as_json, excerpt
from gym.common.user_code import describe

TIMEOUT = 30


class State(Section):
    literal_keys = frozenset({"equals"})

    url: Name = Field(description="Fetched with GET after the conversation. A path is taken from the agent's address.")
    path: JsonPath = Field("@", description="The part of the JSON answer to compare (JMESPath).")
    equals: Data = Field(description="The expected value. A mapping may leave keys out.")

    def __str__(self) -> str:
        place = self.url if self.path == "@" else f"{self.url} {self.path}"
        return f"{place} is {as_json(self.equals)}"


class StateCheck(OutsideCheck):
    stance = "neither"
    needs = "backend"

    state: State

    def why_unusable(self, surroundings: Surroundings) -> str | None:
        try:
            url, _ = self._filled("id", surroundings)
        except UnknownPlaceholder as error:
            return f"the state check's {{{{{error}}}}} has no value."
        if not url.startswith(("http://", "https://")):
            return "the state check needs a full http(s) URL with this agent."
        return None

    async def look(self, scope: Scope, surroundings: Surroundings) -> Result:
        import aiohttp  # Slow to import, and reading a suite does not need it.

        url, wanted = self._filled(scope.transcript.id, surroundings)
        # The agent's headers may hold secrets, so they go to its own host only.
        values = _values(scope.transcript.id, surroundings)
        on_agents_host = urlsplit(url)[:2] == urlsplit(_resolve("/", values, surroundings))[:2]
        headers = {name: fill_text(text, values) for name, text in surroundings.agent_headers.items() if on_agents_host}
        try:
            async with (
                aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(TIMEOUT)) as session,
                session.get(url, headers=headers, allow_redirects=False) as response,
            ):
                if response.status != 200:
                    return Result("unknown", f"{public_url(url)} answered HTTP {response.status}.")
                actual = jmespath.search(self.state.path, await response.json(content_type=None))
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            return Result("unknown", f"No JSON came from {public_url(url)}: {excerpt(describe(error))}")
        reason = f"The backend has {excerpt(as_json(actual))}."
        return Result("met", reason) if includes(actual, wanted) else Result("unmet", reason, missing=True)

    def as_strict_as(self, old: Self) -> bool:
        same_place = (self.state.url, self.state.path) == (old.state.url, old.state.path)
        return same_place and includes(self.state.equals, old.state.equals)

    def _filled(self, conversation_id: str, surroundings: Surroundings) -> tuple[str, Any]:
        """The whole URL and the expected value, with their placeholders filled."""
        values = _values(conversation_id, surroundings)
        url = fill_url(self.state.url, values)
        return _resolve(url, values, surroundings), fill(self.state.equals, values)


def _values(conversation_id: str, surroundings: Surroundings) -> dict[str, Any]:
    return {"conversation_id": conversation_id, "variables": surroundings.variables, "facts": surroundings.facts}


def _resolve(url: str, values: dict[str, Any], surroundings: Surroundings) -> str:
    return urljoin(re.sub("^ws", "http", fill_url(surroundings.agent_url, values)), url)

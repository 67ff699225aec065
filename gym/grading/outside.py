"""Checks that look beyond the transcript: at the user's backend, or through the user's code."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, urljoin, urlsplit

import aiohttp
import jmespath

from gym.common import user_code
from gym.common.errors import GymError
from gym.common.matching import includes
from gym.common.redaction import public_url
from gym.common.templates import UnknownPlaceholder, fill, fill_text
from gym.common.text import as_json, excerpt
from gym.grading.checks import Result, Scope
from gym.suite.checks import Check, State
from gym.suite.schema import Scenario

TIMEOUT = 30


@dataclass(frozen=True)
class Backend:
    """The agent's own address and headers. Only a `state` URL on that host gets the headers."""

    url: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)

    def resolve(self, url: str) -> str:
        return urljoin(re.sub("^ws", "http", self.url), url)


def refuse_unusable(check: Check, scenario: Scenario, backend: Backend) -> None:
    """Find before the run what would make this check fail for no fault of the agent."""
    if check.python and not callable(user_code.load(check.python)):
        raise GymError(f"Scenario {scenario.id}: {check.python} is not a function.")
    if check.state:
        try:
            url, _ = _filled(check.state, "id", scenario, backend)
        except UnknownPlaceholder as error:
            raise GymError(f"Scenario {scenario.id}: the state check's {{{{{error}}}}} has no value.") from None
        if not url.startswith(("http://", "https://")):
            raise GymError(f"Scenario {scenario.id}: the state check needs a full http(s) URL with this agent.")


async def look(check: Check, scope: Scope, scenario: Scenario, backend: Backend) -> Result:
    if check.state:
        return await _state(check.state, scope.transcript.id, scenario, backend)
    return await _python(check.value, scope)


def _filled(state: State, conversation_id: str, scenario: Scenario, backend: Backend) -> tuple[str, Any]:
    values = {"conversation_id": conversation_id, "variables": scenario.variables, "facts": scenario.facts}
    url = fill_text(state.url, values, lambda value: quote(value, safe=""))
    return backend.resolve(url), fill(state.equals, values)


async def _state(state: State, conversation_id: str, scenario: Scenario, backend: Backend) -> Result:
    url, wanted = _filled(state, conversation_id, scenario, backend)
    own_host = urlsplit(url)[:2] == urlsplit(backend.resolve("/"))[:2]
    headers = backend.headers if own_host else {}
    try:
        async with (
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(TIMEOUT)) as session,
            session.get(url, headers=headers, allow_redirects=False) as response,
        ):
            if response.status != 200:
                return Result("unknown", f"{public_url(url)} answered HTTP {response.status}.")
            actual = jmespath.search(state.path, await response.json(content_type=None))
    except (aiohttp.ClientError, TimeoutError, ValueError) as error:
        return Result("unknown", f"No JSON came from {public_url(url)}: {excerpt(user_code.describe(error))}")
    reason = f"The backend has {excerpt(as_json(actual))}."
    return Result("met", reason) if includes(actual, wanted) else Result("unmet", reason, missing=True)


async def _python(reference: str, scope: Scope) -> Result:
    seen = scope.transcript.model_copy(update={"turns": [turn for _, turn in scope.turns]}).model_copy(deep=True)
    try:
        verdict = await user_code.call(user_code.load(reference), seen)
    except AssertionError as error:
        return Result("unmet", excerpt(str(error)) or "An assertion failed.", missing=True)
    except Exception as error:
        return Result("unknown", f"The check itself raised {excerpt(user_code.describe(error))}")
    if verdict is True:
        return Result("met", "It returned True.")
    if verdict is False or (isinstance(verdict, str) and verdict):
        return Result("unmet", excerpt(verdict or "It returned False."), missing=True)
    returned = excerpt(repr(verdict), 60)
    return Result("unknown", f"It returned {returned}. Return True to pass, or False or a reason to fail.")

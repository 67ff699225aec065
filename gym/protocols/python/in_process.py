"""An agent in this process: a function `(messages, variables)`, or a pydantic-ai Agent."""

import copy
import inspect
import sys
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager
from typing import Any

from gym.agents.base import AgentSettings, Call, Connection
from gym.agents.events import AgentEvent, Fault, Said, TurnEnded
from gym.agents.mocks import mockable
from gym.agents.mocks.answering import ServedMocks, refuse_unknown_tools
from gym.agents.transport.faults import BUSY_STATUSES
from gym.common import user_code
from gym.common.errors import GymError
from gym.common.text import excerpt
from gym.protocols.chat.shapes import JsonSettings, answer_events
from gym.suite.schema import Scenario


def load_target(settings: AgentSettings) -> Any:
    return user_code.load(settings.url.partition(":")[2])


def fault_of(error: BaseException) -> Fault:
    """The fault for what an agent raised. Its model being down is no more its failure than an HTTP 503 is."""
    raised = f"The agent raised {excerpt(user_code.describe(error), 300)}"
    status = getattr(error, "status_code", None)
    if isinstance(status, int) and status in BUSY_STATUSES:
        return Fault("busy", raised)
    if status in (401, 403, 404):
        return Fault("refused", f"{raised} Check its model's name and key.")
    if _is_connection_error(error) or _is_connection_error(error.__cause__):
        return Fault("unreachable", f"{raised} It could not reach its model.")
    return Fault("crashed", raised)


def _is_connection_error(error: BaseException | None) -> bool:
    # OpenAI's, Anthropic's and LiveKit's SDKs all use this name, and pydantic-ai wraps it.
    return any(kind.__name__ == "APIConnectionError" for kind in type(error).__mro__)


def _check_signature(target: Any, url: str) -> None:
    try:
        inspect.signature(target).bind([], {})
    except (TypeError, ValueError):
        expected = "a function that takes (messages, variables), or a pydantic-ai Agent"
        raise GymError(f"{url} must be {expected}. For a LiveKit agent, add --protocol livekit-agent.") from None


def _is_pydantic_agent(target: Any) -> bool:
    library = sys.modules.get("pydantic_ai.agent")
    return library is not None and isinstance(target, library.AbstractAgent)


class InProcess(Connection[JsonSettings]):
    Settings = JsonSettings
    schemes = ("python",)

    def __init__(self, settings: JsonSettings, call: Call) -> None:
        super().__init__(settings, call)
        self.greets = "yes" if self.agent_first else "no"
        self._target = load_target(settings)
        self.sees_tools = _is_pydantic_agent(self._target)
        self._variables = copy.deepcopy(call.scenario.variables)
        self._history: list[Any] = []
        self._mocks = ServedMocks(call.scenario, call.emit)

    def sees_all_tools(self, reported_one: bool) -> bool:
        # The calls of mocked tools are emitted here too, and seeing them says nothing of the others.
        return super().sees_all_tools(reported_one=False)

    @classmethod
    @asynccontextmanager
    async def prepare(cls, settings: JsonSettings, scenarios: Sequence[Scenario]) -> AsyncIterator[None]:
        if _is_pydantic_agent(target := load_target(settings)):
            from gym.protocols.python import pydantic_agent

            pydantic_agent.prepare(target, scenarios)
        else:
            _check_signature(target, settings.url)
            refuse_unknown_tools(scenarios, mockable.marked_names, " Put @gym.mockable on the tool's function.")
        yield

    async def open(self) -> None:
        if self.greets == "yes":
            await self.say("")

    async def say(self, text: str) -> None:
        self.spawn(self._answer(text))

    async def _answer(self, text: str) -> None:
        try:
            if _is_pydantic_agent(self._target):
                await self._run_agent(text)
            else:
                await self._call_function()
        finally:
            self._mocks.report_fault()
        self.emit(TurnEnded())

    async def _call_function(self) -> None:
        try:
            with mockable.served_by(self._mocks):
                answer = await user_code.call(self._target, self.call.messages(), self._variables)
        except Exception as error:
            raise fault_of(error) from error
        for event in self._read(answer):
            self._mocks.report(event)
        self.sees_tools |= self._mocks.agent_reports_tools

    def _read(self, answer: Any) -> Iterator[AgentEvent]:
        if isinstance(answer, dict):
            self.sees_tools |= self.settings.shows_tools(answer)
            yield from answer_events(answer, self.settings)
        elif isinstance(answer, str | None):
            yield Said(answer or "")
        else:
            raise Fault("unreadable", f'The agent returned a {type(answer).__name__}, not text or {{"reply": text}}.')

    async def _run_agent(self, text: str) -> None:
        from gym.protocols.python import pydantic_agent

        mocking = [pydantic_agent.Mocking(self._mocks)] if self.call.scenario.mocks else None
        try:
            result = await self._target.run(
                text or None, message_history=self._history, deps=self._variables, capabilities=mocking
            )
        except Exception as error:
            raise fault_of(error) from error
        self._history = result.all_messages()
        for event in pydantic_agent.events(result):
            self.emit(event)

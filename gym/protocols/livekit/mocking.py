"""Injecting a scenario's mocks into livekit-agents."""

import asyncio
import functools
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from livekit.agents import Agent, AgentSession, ToolError, llm
from livekit.agents.voice.agent import _get_activity_task_info
from livekit.agents.voice.run_result import _MockToolsContextVar

from gym.agents.mocks.answering import Mocks
from gym.protocols.chat.shapes import decoded

Replacements = dict[str, Callable[..., Any]]


class _ForEveryAgent(dict[type[Agent], Replacements]):
    """Gives every agent class the same mocks.

    LiveKit's `mock_tools` goes by the exact class, so the real tool would run for a subclass or after a handoff.
    """

    def __init__(self, replacements: Replacements) -> None:
        super().__init__()
        self._replacements = replacements

    def get(self, *_: Any) -> Replacements:
        return self._replacements


@contextmanager
def injected(mocks: Mocks) -> Iterator[None]:
    replacements: Replacements = {name: functools.partial(_answer, mocks) for name in mocks.scenario.mocks}
    if not replacements:
        yield
        return
    token = _MockToolsContextVar.set(_ForEveryAgent(replacements))
    try:
        yield
    finally:
        _MockToolsContextVar.reset(token)


async def _answer(mocks: Mocks) -> Any:
    # The framework passes a mock only the parameters that it declares, by position. The call itself has them all.
    task = asyncio.current_task()
    info = _get_activity_task_info(task) if task else None
    assert info and info.function_call
    outcome = await mocks.answer(info.function_call.name, decoded(info.function_call.arguments))
    if outcome.error is not None:
        # The model sees a ToolError's message; any other exception becomes "An internal error occurred".
        raise ToolError(outcome.error)
    return outcome.result


def tool_names(session: AgentSession[Any], agent: Agent) -> set[str]:
    """The tools of this agent, and those that an agent it hands off to could have."""
    tools: list[Any] = [*session.tools, *agent.tools]
    for agent_class in _subclasses(Agent):
        if agent_class.__module__.startswith("livekit."):
            continue
        for base in agent_class.__mro__:
            tools += _tools_in(base)
        if module := sys.modules.get(agent_class.__module__):
            tools += _tools_in(module)
    return {name for tool in tools for name in llm.ToolContext([tool]).function_tools}


def _tools_in(owner: object) -> list[Any]:
    return [value for value in vars(owner).values() if isinstance(value, llm.FunctionTool | llm.RawFunctionTool)]


def _subclasses(agent_class: type[Agent]) -> Iterator[type[Agent]]:
    for subclass in agent_class.__subclasses__():
        yield subclass
        yield from _subclasses(subclass)

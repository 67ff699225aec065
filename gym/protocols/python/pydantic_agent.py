"""A pydantic-ai Agent under the `python` protocol: its mocks, and what its runs show."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pydantic_ai
from pydantic_ai import AbstractToolset, FunctionToolset, RunContext, ToolsetTool, WrapperToolset
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.exceptions import ToolFailed
from pydantic_core import to_jsonable_python

from gym.agents.events import AgentEvent, Said, ToolCalled, ToolReturned
from gym.agents.mocks.answering import Mocks, refuse_unknown_tools
from gym.suite.schema import Scenario


def prepare(agent: Any, scenarios: Sequence[Scenario]) -> None:
    """Before the run: refuse mocks that match no tool, where the agent's tools are known by now."""
    pydantic_ai.BANNER_ENABLED = False
    # Other toolsets, such as MCP servers, name their tools only during a run.
    if all(isinstance(toolset, FunctionToolset) for toolset in agent.toolsets):
        refuse_unknown_tools(scenarios, _declared_tools(agent.toolsets))


def _declared_tools(toolsets: Sequence[AbstractToolset[Any]]) -> set[str]:
    return {name for toolset in toolsets if isinstance(toolset, FunctionToolset) for name in toolset.tools}


@dataclass
class Mocking(AbstractCapability[Any]):
    """Puts a conversation's mocks in front of the agent's tools."""

    mocks: Mocks

    def get_wrapper_toolset(self, toolset: AbstractToolset[Any]) -> AbstractToolset[Any]:
        return _MockedTools(toolset, self.mocks)


@dataclass
class _MockedTools(WrapperToolset[Any]):
    """The model sees the real tools and their arguments are validated; only running one is replaced."""

    mocks: Mocks

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        tools = await super().get_tools(ctx)
        # A tool that the agent hides in this step is still one of its tools.
        declared = _declared_tools(ctx.agent.toolsets) if ctx.agent else set()
        if not self.mocks.fit({*tools, *declared}):
            raise LookupError("a mock matches no tool")
        return tools

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> Any:
        if name not in self.mocks:
            return await super().call_tool(name, tool_args, ctx, tool)
        outcome = await self.mocks.answer(name, _as_sent(ctx) or to_jsonable_python(tool_args, fallback=str))
        if outcome.error is not None:
            raise ToolFailed(outcome.error)
        return outcome.result


def _as_sent(ctx: RunContext[Any]) -> dict[str, Any] | None:
    """The arguments as the transcript shows them, before validation reshaped them."""
    for message in reversed(ctx.messages):
        for part in message.parts:
            if part.part_kind == "tool-call" and part.tool_call_id == ctx.tool_call_id:
                return part.args_as_dict()
    return None


def events(result: Any) -> Iterator[AgentEvent]:
    """What the agent said and did in one of its runs."""
    for message in result.new_messages():
        for part in message.parts:
            if part.part_kind == "text":
                yield Said(part.content)
            elif part.part_kind == "tool-call":
                yield ToolCalled(part.tool_call_id, part.tool_name, part.args_as_dict())
            elif message.kind == "request" and getattr(part, "tool_name", None):
                failed = part.part_kind != "tool-return" or part.outcome != "success"
                yield ToolReturned(part.tool_call_id, part.content, failed)
    if not isinstance(result.output, str):
        yield Said(str(result.output))

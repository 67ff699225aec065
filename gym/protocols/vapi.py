"""Vapi's side of a custom LLM: OpenAI's API with the call's details, and the tools that Vapi runs."""

from collections.abc import Iterator
from typing import Any

from gym.agents.base import Call
from gym.agents.caller_id import from_number, to_number
from gym.agents.events import AgentEvent, Fault, HungUp, Said, ToolCalled, ToolReturned, TurnEnded
from gym.agents.history import ChatHistory
from gym.agents.mocks.server import MOCK_URL_VARIABLE
from gym.agents.transport.addresses import Address
from gym.agents.transport.bodies import json_object, read_text
from gym.agents.transport.sending import as_text
from gym.common.fields import Data, Text, YesNo
from gym.common.text import as_json, excerpt
from gym.protocols.chat.openai import OpenAIChat, OpenAISettings
from gym.protocols.chat.shapes import decoded, pick, tool_events

MAX_TOOL_ROUNDS = 10
_ENDS_CALL = ("endCall", "transferCall")


class VapiSettings(OpenAISettings):
    stream: YesNo = True
    greeting: Text | None = None
    """The assistant's `firstMessage`."""
    tools: list[Data] = []
    tool_url: Address | None = None


class Vapi(OpenAIChat[VapiSettings]):
    Settings = VapiSettings
    carries = frozenset({"interrupt"})
    read_aloud = True
    runs_tools = True

    def __init__(self, settings: VapiSettings, call: Call) -> None:
        super().__init__(settings, call)
        self._history = ChatHistory("assistant")
        self._requested: list[ToolCalled] = []
        """The tool calls that the answer in progress asks Vapi to run."""
        self._pass_on = self.emit
        self.emit = self._intercept
        if settings.greeting:
            self.greets = "yes"

    async def open(self) -> None:
        if self.settings.greeting:
            self.emit(Said(self.settings.greeting))
            self.emit(TurnEnded())
        elif self.greets == "yes":
            self.spawn(self.exchange(""))

    async def say(self, text: str) -> None:
        self._history.caller_said(text)
        await super().say(text)

    async def interrupt(self, heard: str) -> None:
        await self.cancel_tasks()
        self._history.cut(heard)
        self._requested.clear()

    def messages(self) -> list[dict[str, Any]]:
        return self._history.entries

    def body(self, text: str) -> Any:
        if self.settings.request:
            return super().body(text)
        body = super().body(text) | self._details()
        if self.settings.tools:
            body["tools"] = self.settings.tools
        return body

    def _details(self) -> dict[str, Any]:
        customer = {"number": from_number(self.call)}
        call = {
            "id": self.call.id,
            "type": "inboundPhoneCall",
            "status": "in-progress",
            "customer": customer,
            "assistantOverrides": {"variableValues": self.call.scenario.variables},
        }
        return {"call": call, "customer": customer, "phoneNumber": {"number": to_number(self.call)}}

    def read_chunk(self, data: Any) -> Iterator[AgentEvent]:
        yield from super().read_chunk(data)
        yield from tool_events(pick("function_call", data))

    def _intercept(self, event: AgentEvent) -> None:
        """Note each event, and pass it on. A tool call is a request to Vapi, so its result comes from `_run_tools`."""
        if isinstance(event, Said):
            self._history.agent_said(event.text)
        if isinstance(event, ToolCalled):
            self._requested.append(event)
        if not isinstance(event, ToolReturned):
            self._pass_on(event)

    async def exchange(self, text: str) -> None:
        for _ in range(MAX_TOOL_ROUNDS):
            await self.ask(text)
            requested, self._requested = self._requested, []
            if any(call.name in _ENDS_CALL for call in requested):
                self.emit(HungUp())
                return
            if not requested:
                self.emit(TurnEnded())
                return
            await self._run_tools(requested)
        raise Fault("crashed", f"The agent asked for tools {MAX_TOOL_ROUNDS} times in a row, and never answered.")

    async def _run_tools(self, requested: list[ToolCalled]) -> None:
        """Get each call's result from the mocks or the tool server, and add both to the history."""
        results = {}
        for call in requested:
            if mocked := await self._ask_mocks(call):
                results[call.id] = mocked
        if real := [call for call in requested if call.id not in results]:
            results |= await self._ask_tool_server(real)
        calls = [_tool_call(call, as_json(call.args or {})) for call in requested]
        self._history.entries.append({"role": "assistant", "content": None, "tool_calls": calls})
        for call in requested:
            result = pick("not_null(error, result)", results[call.id])
            self._pass_on(ToolReturned(call.id, decoded(result), bool(pick("error", results[call.id]))))
            self._history.entries.append({"role": "tool", "tool_call_id": call.id, "content": as_text(result)})

    async def _ask_mocks(self, call: ToolCalled) -> Any:
        """The scenario's answer to the call; None for a tool that is to run for real."""
        if not self.call.scenario.mocks:
            return None
        question = {
            "name": call.name,
            "args": call.args,
            "tools": pick("[].function.name", self.settings.tools) or None,
        }
        async with self.post(self.call.scenario.variables[MOCK_URL_VARIABLE], json=question) as response:
            answer = await response.json()
        return answer if answer["mocked"] else None

    async def _ask_tool_server(self, requested: list[ToolCalled]) -> dict[str, Any]:
        if not self.settings.tool_url:
            name = excerpt(requested[0].name, 60)
            raise Fault("refused", f"The agent asked Vapi to run {name}. Set `tool_url` to its server, or mock it.")
        calls = [_tool_call(call, call.args or {}) for call in requested]
        message = {"type": "tool-calls", "toolCallList": calls, "toolCalls": calls, **self._details()}
        async with self.post(self.settings.tool_url, json={"message": message}) as response:
            text = await read_text(response)
        results = {str(pick("toolCallId", result)): result for result in pick("results[]", json_object(text)) or []}
        if any(call.id not in results for call in requested):
            raise Fault("unreadable", f"The tool server's answer lacks a result with each toolCallId: {excerpt(text)}")
        return results


def _tool_call(call: ToolCalled, arguments: Any) -> dict[str, Any]:
    return {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments}}

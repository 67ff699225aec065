"""A scenario's mock tools: which answer a call gets, and recording each call once."""

import asyncio
import copy
from collections import Counter
from collections.abc import Awaitable, Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from gym.agents.events import AgentEvent, Fault, ToolCalled, ToolReturned
from gym.common.errors import GymError, nearest
from gym.common.matching import includes
from gym.common.text import as_json, excerpt
from gym.suite.schema import Scenario

Pause = Callable[[float], Awaitable[None]]


@dataclass(frozen=True)
class MockResult:
    result: Any = None
    error: str | None = None


def unknown_tools(scenario: Scenario, tools: Collection[str], advice: str = "") -> list[str]:
    """A sentence for each mock that matches no tool. Left alone, a misspelt one would let the real tool run."""
    listed = f" It has: {excerpt(', '.join(sorted(tools)))}." if tools else ""
    return [
        f"Scenario {scenario.id} mocks '{name}', but the agent has no such tool."
        + (nearest(name, tools) or listed + advice)
        for name in scenario.mocks
        if name not in tools
    ]


def refuse_unknown_tools(scenarios: Sequence[Scenario], tools: Collection[str], advice: str = "") -> None:
    if problems := [problem for scenario in scenarios for problem in unknown_tools(scenario, tools, advice)]:
        raise GymError(*problems)


class Mocks:
    """One conversation's mocks."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self.fault: Fault | None = None
        """Set once the mocks did not fit. Either the agent or the suite is wrong, so the call ends undecided."""
        self._given: Counter[tuple[str, int]] = Counter()

    def __contains__(self, name: str) -> bool:
        return name in self.scenario.mocks

    def fit(self, tools: Iterable[str]) -> bool:
        """For an agent whose tools are known only while it runs: whether each mock has its tool."""
        if problems := unknown_tools(self.scenario, set(tools)):
            self.give_up(problems[0])
        return not problems

    async def answer(self, name: str, args: Any, pause: Pause = asyncio.sleep) -> MockResult:
        mocks = self.scenario.mocks.get(name, [])
        for index, mock in enumerate(mocks):
            if includes(args or {}, mock.args) and self._given[name, index] != mock.times:
                self._given[name, index] += 1
                await pause(mock.delay)
                return MockResult(copy.deepcopy(mock.result), mock.error)
        covered = ", ".join(as_json(mock.args) + (f" (times: {mock.times})" if mock.times else "") for mock in mocks)
        hint = f" Its mocks are for {excerpt(covered)}." if mocks else nearest(name, self.scenario.mocks)
        return self.give_up(f"No mock matches the call {excerpt(f'{name}({as_json(args)})')}.{hint}")

    def give_up(self, detail: str) -> MockResult:
        self.fault = self.fault or Fault("gym_error", detail)
        return MockResult(error=detail)


class ServedMocks(Mocks):
    """Mocks for an agent that asks for them. It may also report the same calls, before or after asking."""

    def __init__(self, scenario: Scenario, emit: Callable[[AgentEvent], None]) -> None:
        super().__init__(scenario)
        self.agent_reports_tools = False
        self._emit = emit
        self._asked = 0
        self._unreported: list[ToolCalled] = []
        self._unasked: list[ToolCalled] = []
        self._recorded: set[str] = set()
        """Ids of reported calls whose result is already in the transcript."""

    async def ask(self, name: str, args: Any, pause: Pause = asyncio.sleep) -> MockResult:
        if (call := _take(self._unasked, name, args)) is None:
            self._asked += 1
            call = ToolCalled(f"mock-{self._asked}", name, args)
            self._unreported.append(call)
            self._emit(call)
        else:
            self._recorded.add(call.id)
        outcome = await self.answer(name, args, pause)
        self._emit(ToolReturned(call.id, outcome.error or outcome.result, outcome.error is not None))
        self.report_fault()
        return outcome

    def report(self, event: AgentEvent) -> None:
        """Pass on what the connection emits, but for calls that are already recorded."""
        if isinstance(event, ToolCalled):
            self.agent_reports_tools = True
            if _take(self._unreported, event.name, event.args):
                self._recorded.add(event.id)
                return
            if event.name in self:
                self._unasked.append(event)
        elif isinstance(event, ToolReturned):
            self.agent_reports_tools = True
            if event.id in self._recorded:
                self._recorded.remove(event.id)
                return
            self._note_unasked(event)
        self._emit(event)
        if isinstance(event, ToolReturned):
            self.report_fault()

    def detach(self) -> None:
        """Let go of the conversation, which is then freed at once and not by a rare full collection."""
        self._emit = lambda event: None

    def report_fault(self) -> None:
        if self.fault:
            self._emit(self.fault)

    def _note_unasked(self, returned: ToolReturned) -> None:
        if call := next((call for call in self._unasked if call.id == returned.id), None):
            self._unasked.remove(call)
            # A call that failed may never have reached the tool, as with invalid arguments.
            if not returned.error:
                self.give_up(f"The agent ran {call.name} without asking for its mock. docs/mocks.md has the helper.")


def _take(calls: list[ToolCalled], name: str, args: Any) -> ToolCalled | None:
    """Remove and return the call of this tool that has these arguments, else its oldest."""
    named = [call for call in calls if call.name == name]
    found = next((call for call in named if call.args == args), named[0] if named else None)
    if found:
        calls.remove(found)
    return found

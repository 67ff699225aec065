"""`livekit-agent`: a livekit-agents agent in this process, in text, with no server."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Any

from livekit.agents import AgentSession, APIConnectionError, APIStatusError, JobContext, llm
from livekit.agents.voice import events, io

from gym.agents.base import AgentSettings, Call, Connection
from gym.agents.call_log import CallLog
from gym.agents.events import AgentEvent, Fault, HungUp, Said, ToolCalled, ToolReturned, TurnEnded
from gym.agents.mocks.answering import Mocks, unknown_tools
from gym.common.errors import GymError
from gym.common.fields import Name, OneOrMore
from gym.common.text import excerpt
from gym.common.user_code import describe
from gym.protocols.chat.shapes import decoded
from gym.protocols.livekit import factory, mocking
from gym.protocols.python.in_process import fault_of
from gym.suite.schema import Scenario
from gym.transcript import Transcript

HANDOFF = "agent_handoff"
CLOSE_WAIT = 1

_logger = logging.getLogger("livekit")
# The framework's tracebacks go to each conversation's agent.log, and not between the lines of the gym's report.
_logger.addHandler(logging.NullHandler())


class LiveKitAgentSettings(AgentSettings):
    tools: OneOrMore[Name] = []
    """Tools that appear only during a call, such as an MCP server's, so that their mocks are not refused."""


class LiveKitAgent(Connection[LiveKitAgentSettings]):
    Settings = LiveKitAgentSettings
    schemes = ("python",)
    carries = frozenset({"interrupt"})

    greets = "yes"
    open_ended = True

    def __init__(self, settings: LiveKitAgentSettings, call: Call) -> None:
        super().__init__(settings, call)
        self._mocks = Mocks(call.scenario)
        self._job = AsyncExitStack()
        self._session: AgentSession[Any] | None = None
        self._text = _Text(call.emit)
        self._turn: object | None = None
        """Stands for the turn in progress, so that the end of an interrupted one does not end the next."""
        self._starting: asyncio.Future[Any] | None = None
        self._run: asyncio.Future[Any] | None = None
        self._log = CallLog()
        self._calls: set[str] = set()

    @classmethod
    @asynccontextmanager
    async def prepare(cls, settings: LiveKitAgentSettings, scenarios: Sequence[Scenario]) -> AsyncIterator[None]:
        make, problems = factory.load_factory(settings), []
        tools = set(settings.tools)
        for scenario in scenarios:
            # Which tools an agent has may depend on its userdata.
            if not tools.issuperset(scenario.mocks):
                tools |= await _tools_for(make, scenario)
            problems += unknown_tools(scenario, tools, " If it appears later, list it under the agent's `tools`.")
        if problems:
            raise GymError(*problems)
        yield

    async def open(self) -> None:
        call = self.call
        _logger.addHandler(self._log)
        self._job.callback(_logger.removeHandler, self._log)
        job = await self._job.enter_async_context(factory.job_for(call.scenario, call.id, call.run_id))
        self._job.enter_context(mocking.injected(self._mocks))
        try:
            session, agent = await factory.build(factory.load_factory(self.settings), call.scenario)
        except Exception as error:
            raise _setup_fault(error) from error
        self._session = session
        self._listen(session)
        self._hang_up_with(job, session)
        self._turn = object()
        self._run = self._starting = _running(session.start(agent, capture_run=True, record=False))
        self.spawn(self._finish(self._run, self._turn))

    async def say(self, text: str) -> None:
        self._turn = turn = object()
        self.spawn(self._take_turn(text, turn))

    async def interrupt(self, heard: str) -> None:
        assert self._session
        self._turn = object()
        # Speech that allows no interruption plays to its end, as in a room.
        with suppress(RuntimeError):
            await self._session.interrupt()

    async def close(self) -> None:
        try:
            await self.cancel_tasks()
            # A session holds its lock until its greeting is over.
            if self._starting:
                self._starting.cancel()
            if self._session:
                self._session.off("close", self._on_close)
                # Closing fails the run in progress, which nothing awaits any more if it is the greeting's.
                if run := self._session._global_run_state:
                    _running(run._done_fut)
                # Closing waits for running tools, which a stopped run cannot.
                await asyncio.wait([asyncio.create_task(self._session.aclose())], timeout=CLOSE_WAIT)
        finally:
            await self._job.aclose()

    def finish(self, transcript: Transcript) -> dict[str, bytes]:
        return self._log.files()

    async def _take_turn(self, text: str, turn: object) -> None:
        assert self._session and self._run
        # A session refuses overlapping runs.
        await asyncio.wait([self._run])
        if not self._closing:
            self._run = _running(self._session.run(user_input=text))
            await self._finish(self._run, turn)

    async def _finish(self, run: asyncio.Future[Any], turn: object) -> None:
        await asyncio.wait([run])
        if self._closing:
            return
        if error := run.exception():
            raise _fault(error)
        if self._turn is turn:
            self._turn = None
            self._end_turn()

    def _end_turn(self) -> None:
        self._text.unended = False
        self.emit(TurnEnded())

    @property
    def _closing(self) -> bool:
        """If so, the session's close event ends the call."""
        return self._session is not None and self._session._is_closing()

    def _listen(self, session: AgentSession[Any]) -> None:
        session.output.transcription = self._text
        session.on("tool_execution_updated", self._on_tool)
        session.on("function_tools_executed", self._on_tools_done)
        session.on("conversation_item_added", self._on_item)
        session.on("speech_created", lambda event: event.speech_handle.add_done_callback(self._on_speech_done))
        session.on("error", self._on_error)
        session.on("close", self._on_close)

    def _hang_up_with(self, job: JobContext, session: AgentSession[Any]) -> None:
        """Ending the job or deleting its room hangs up, though a job with no worker would ignore both."""

        def hang_up(*_: Any, **__: Any) -> asyncio.Future[None]:
            session.shutdown()
            return asyncio.ensure_future(asyncio.sleep(0))

        vars(job).update(shutdown=hang_up, delete_room=hang_up)

    def _on_tool(self, event: events.ToolExecutionUpdatedEvent) -> None:
        update = event.update
        if isinstance(update, events.ToolCallStarted):
            self._called(update.function_call)
        elif isinstance(update, events.ToolCallEnded):
            result = "cancelled" if update.status == "cancelled" else update.message
            self.emit(ToolReturned(update.call_id, decoded(result), update.status != "done"))
            if self._mocks.fault:
                self.emit(self._mocks.fault)

    def _on_tools_done(self, event: events.FunctionToolsExecutedEvent) -> None:
        """A call of an unknown tool, or with unreadable arguments, never starts."""
        for call, output in event.zipped():
            if call.call_id not in self._calls:
                self._called(call)
                self.emit(ToolReturned(call.call_id, output.output, output.is_error))

    def _called(self, call: llm.FunctionCall) -> None:
        self._calls.add(call.call_id)
        self.emit(ToolCalled(call.call_id, call.name, decoded(call.arguments)))

    def _on_item(self, event: events.ConversationItemAddedEvent) -> None:
        # A session opens with a handoff from nobody.
        if isinstance(item := event.item, llm.AgentHandoff) and item.old_agent_id:
            self.emit(ToolCalled(item.id, HANDOFF, {"from": item.old_agent_id, "to": item.new_agent_id}))
            self.emit(ToolReturned(item.id))

    def _on_speech_done(self, _: object) -> None:
        """What the agent says unasked, as after a background tool, belongs to no run."""
        if self._turn is None and self._text.unended:
            self._end_turn()

    def _on_error(self, event: events.ErrorEvent) -> None:
        if isinstance(failure := event.error, llm.LLMError | llm.RealtimeModelError) and not failure.recoverable:
            self.emit(_fault(failure.error))

    def _on_close(self, event: events.CloseEvent) -> None:
        self.emit(_fault(event.error.error) if event.error else HungUp())


class _Text(io.TextOutput):
    """The words as a room would get them: while they stream, and also those kept out of the chat history."""

    def __init__(self, emit: Callable[[AgentEvent], None]) -> None:
        super().__init__(label="gym", next_in_chain=None)
        self.unended = False
        self._emit = emit
        self._gap = ""

    async def capture_text(self, text: str) -> None:
        self._emit(Said(self._gap + text, delta=True))
        self._gap, self.unended = "", True

    def flush(self) -> None:
        self._gap = " "


def _running(run: Awaitable[Any]) -> asyncio.Future[Any]:
    """A run that outlives the call ends in an error that nobody needs to hear of."""
    task = asyncio.ensure_future(run)
    task.add_done_callback(lambda _: task.cancelled() or task.exception())
    return task


async def _tools_for(make: factory.Factory, scenario: Scenario) -> set[str]:
    async with factory.job_for(scenario, "tools", "tools"):
        try:
            return mocking.tool_names(*await factory.build(make, scenario))
        except Exception as error:
            raise GymError(str(_setup_fault(error))) from error


def _setup_fault(error: Exception) -> Fault:
    """The factory is the test's own code, and a missing key is its most common fault."""
    if isinstance(error, Fault):
        return error
    return Fault("unreadable", f"The agent's factory raised {excerpt(describe(error), 300)}")


def _fault(error: BaseException) -> Fault:
    """The framework retries its model, then raises a connection error with the last cause behind it."""
    if isinstance(error, APIConnectionError) and isinstance(error.__cause__, APIStatusError):
        error = error.__cause__
    return fault_of(error)

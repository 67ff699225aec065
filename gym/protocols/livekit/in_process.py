"""`livekit-agent`: a livekit-agents agent in this process, in text, with no server."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Any

from livekit.agents import AgentSession, JobContext

from gym.agents.base import AgentSettings, Call, Connection
from gym.agents.conversation_log import ConversationLog
from gym.agents.events import TurnEnded
from gym.agents.mocks.answering import Mocks, unknown_tools
from gym.common.errors import GymError
from gym.common.fields import Name, OneOrMore
from gym.protocols.livekit import factory, mocking
from gym.protocols.livekit.session_events import SessionEvents, SpokenText, session_fault
from gym.suite.schema import Scenario
from gym.transcript import Transcript

CLOSE_WAIT = 1

_logger = logging.getLogger("livekit")
# The framework's tracebacks go to each conversation's agent.log, and not between the lines of the gym's report.
_logger.addHandler(logging.NullHandler())


class LiveKitAgentSettings(AgentSettings):
    tools: OneOrMore[Name] = []
    """Tools that appear only in a conversation, such as an MCP server's, so that their mocks are not refused."""


class LiveKitAgent(Connection[LiveKitAgentSettings]):
    Settings = LiveKitAgentSettings
    schemes = ("python",)
    carries = frozenset({"interrupt"})

    greets = "yes"
    open_ended = True
    sees_tools = True

    def __init__(self, settings: LiveKitAgentSettings, call: Call) -> None:
        super().__init__(settings, call)
        self._mocks = Mocks(call.scenario)
        self._job = AsyncExitStack()
        self._session: AgentSession[Any] | None = None
        self._text = SpokenText(call.emit)
        self._events = SessionEvents(call.emit, self._mocks)
        self._turn: object | None = None
        """Stands for the turn in progress, so that the end of an interrupted one does not end the next."""
        self._starting: asyncio.Future[Any] | None = None
        self._run: asyncio.Future[Any] | None = None
        self._log = ConversationLog()

    @classmethod
    @asynccontextmanager
    async def prepare(cls, settings: LiveKitAgentSettings, scenarios: Sequence[Scenario]) -> AsyncIterator[None]:
        make = factory.load_factory(settings)
        problems = []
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
            raise factory.setup_fault(error) from error
        self._session = session
        self._listen(session)
        self._hang_up_with(job, session)
        self._turn = object()
        self._run = self._starting = _running(session.start(agent, capture_run=True, record=False))
        self.spawn(self._await_run(self._run, self._turn))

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
                self._events.ignore_close_of(self._session)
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
            await self._await_run(self._run, turn)

    async def _await_run(self, run: asyncio.Future[Any], turn: object) -> None:
        await asyncio.wait([run])
        if self._closing:
            return
        if error := run.exception():
            raise session_fault(error)
        if self._turn is turn:
            self._turn = None
            self._end_turn()

    def _end_turn(self) -> None:
        self._text.unended = False
        self.emit(TurnEnded())

    @property
    def _closing(self) -> bool:
        """Whether the session is closing, in which case its close event ends the conversation."""
        return self._session is not None and self._session._is_closing()

    def _listen(self, session: AgentSession[Any]) -> None:
        session.output.transcription = self._text
        self._events.listen_to(session)
        session.on("speech_created", lambda event: event.speech_handle.add_done_callback(self._on_speech_done))

    def _hang_up_with(self, job: JobContext, session: AgentSession[Any]) -> None:
        """Make ending the job or deleting its room hang up. A job with no worker would ignore both."""

        def hang_up(*_: Any, **__: Any) -> asyncio.Future[None]:
            session.shutdown()
            return asyncio.ensure_future(asyncio.sleep(0))

        vars(job).update(shutdown=hang_up, delete_room=hang_up)

    def _on_speech_done(self, _: object) -> None:
        """End a turn that the agent took unasked, as after a background tool. No run of the session covers it."""
        if self._turn is None and self._text.unended:
            self._end_turn()


def _running(run: Awaitable[Any]) -> asyncio.Future[Any]:
    """Start a run of the session. If it outlives the conversation, the error that it ends in is not logged."""
    task = asyncio.ensure_future(run)
    task.add_done_callback(_mark_error_as_seen)
    return task


def _mark_error_as_seen(task: asyncio.Future[Any]) -> None:
    if not task.cancelled():
        task.exception()


async def _tools_for(make: factory.Factory, scenario: Scenario) -> set[str]:
    async with factory.job_for(scenario, "tools", "tools"):
        try:
            return mocking.tool_names(*await factory.build(make, scenario))
        except Exception as error:
            raise GymError(str(factory.setup_fault(error))) from error

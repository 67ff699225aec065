"""What runs on a node: the ordinary turn loop, whose caller is at the other end. It is a Ray actor."""

import asyncio
import os
import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field
from typing import Any, TextIO

from gym.agents.base import AgentSettings
from gym.agents.registry import Agent, connection_class
from gym.callers.base import Caller, Leave, Move
from gym.common import redaction
from gym.common.errors import GymError
from gym.common.user_code import describe
from gym.conversation.loop import Conversation, Stage
from gym.conversation.stalls import StallWatch
from gym.engine.cluster.refusals import code_digest, file_digests
from gym.engine.events import Event
from gym.suite.schema import Scenario
from gym.transcript import Transcript, Turn


@dataclass(frozen=True)
class Briefing:
    """What a worker needs before it calls an agent."""

    protocol: str
    voice: bool
    settings: AgentSettings
    scenarios: Sequence[Scenario]
    secrets: list[str]
    """Only those that the settings and scenarios hold anyway."""
    traced: bool
    folder: str
    code: str
    files: dict[str, str | None]


@dataclass(frozen=True)
class Order:
    """One call to hold."""

    briefing: int
    scenario: Scenario
    trial: int
    run_id: str
    turn_timeout: float
    interrupts_after: float | None


@dataclass
class News:
    """A call as it stands, and what has happened since the last news."""

    transcript: Transcript
    events: list[Event]
    wants_move: bool = False
    over: bool = False
    files: dict[str, bytes] = field(default_factory=dict)
    retry_after: float | None = None
    idle: Counter[str] = field(default_factory=Counter)


class _Call(Caller):
    """A conversation, and the stand-in for its caller."""

    def __init__(self, order: Order, agent: Agent, stalls: StallWatch) -> None:
        self._interrupts_after = order.interrupts_after
        self._events: list[Event] = []
        self._wants_move = False
        self._moves: asyncio.Queue[Move | Leave | Exception] = asyncio.Queue()
        self._changed = asyncio.Event()
        stage = Stage(order.run_id, order.turn_timeout, self._note, stalls)
        self.conversation = Conversation(order.scenario, order.trial, agent, self, stage)
        self.task = asyncio.create_task(self.conversation.hold())
        self.task.add_done_callback(lambda _: self._changed.set())

    async def next_move(self, turns: Sequence[Turn]) -> Move | Leave:
        self._wants_move = True
        self._changed.set()
        if isinstance(move := await self._moves.get(), Exception):
            raise move
        return move

    def interrupts_after(self) -> float | None:
        return self._interrupts_after

    def take(self, move: Move | Leave | Exception, interrupts_after: float | None) -> None:
        self._interrupts_after = interrupts_after
        self._moves.put_nowait(move)

    async def news(self) -> News:
        await self._changed.wait()
        self._changed.clear()
        held, events, wants_move = self.conversation, self._events, self._wants_move
        self._events, self._wants_move = [], False
        if not self.task.done():
            return News(held.transcript, events, wants_move)
        if not self.task.cancelled() and (error := self.task.exception()):
            raise RuntimeError(redaction.scrub(describe(error)))
        return News(held.transcript, events, False, True, held.files, held.recording.retry_after, held.stage.idle)

    def hang_up(self) -> None:
        if not self.task.cancelling():
            self.task.cancel()

    def _note(self, event: Event) -> None:
        self._events.append(event)
        self._changed.set()


class _Scrubbed:
    """Ray keeps all that a worker prints in the node's logs."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        self._stream.write(redaction.scrub(text))
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


class Worker:
    def __init__(self) -> None:
        sys.stdout, sys.stderr = _Scrubbed(sys.stdout), _Scrubbed(sys.stderr)
        redaction.remember_environment()
        self._agents: list[Agent] = []
        self._calls: dict[str, _Call] = {}
        self._cleanup = AsyncExitStack()
        self._stalls = StallWatch()

    async def prepare(self, briefing: Briefing) -> list[str]:
        """Returns the problems, since Ray would log an exception."""
        for secret in briefing.secrets:
            redaction.remember(secret)
        redaction.remember_url(briefing.settings.url)
        redaction.remember_headers(briefing.settings.headers)
        try:
            await self._prepare(briefing)
        except GymError as error:
            return [redaction.scrub(problem) for problem in error.args]
        except Exception as error:
            return [redaction.scrub(describe(error))]
        return []

    async def _prepare(self, briefing: Briefing) -> None:
        with suppress(OSError):
            os.chdir(briefing.folder)
        if briefing.code != code_digest():
            raise GymError("Its gym is not the same code as this one. Install one version everywhere.")
        if unlike := [name for name, found in file_digests(briefing.files).items() if found != briefing.files[name]]:
            raise GymError(*(f"{name} is missing or different. Copy it to {briefing.folder} there." for name in unlike))
        # A worker exports no spans. This only makes it tell the agent their ids.
        os.environ.update(GYM_TRACING="on" if briefing.traced else "off", LOGFIRE_TOKEN="unused")
        if not self._agents:
            self._cleanup.enter_context(self._stalls)
        agent = Agent(briefing.protocol, connection_class(briefing.protocol, briefing.voice), briefing.settings)
        await self._cleanup.enter_async_context(agent.connection.prepare(agent.settings, briefing.scenarios))
        self._agents.append(agent)

    async def begin(self, order: Order) -> Transcript:
        """The transcript's id names the call from here on."""
        call = _Call(order, self._agents[order.briefing], self._stalls)
        transcript = call.conversation.transcript
        self._calls[transcript.id] = call
        # The call's end settles these, and may never come.
        transcript.tools_visible = False
        transcript.speech_recognised = "audio" in call.conversation.connection.carries
        return transcript

    async def news(self, call: str) -> News:
        """Waits until there is some."""
        news = await self._calls[call].news()
        if news.over:
            del self._calls[call]
        return news

    async def move(self, call: str, move: Move | Leave | Exception, interrupts_after: float | None) -> None:
        if call in self._calls:
            self._calls[call].take(move, interrupts_after)

    async def hang_up(self, call: str) -> None:
        if call in self._calls:
            self._calls[call].hang_up()

    async def close(self) -> None:
        for call in self._calls.values():
            call.hang_up()
        await asyncio.gather(*(call.task for call in self._calls.values()), return_exceptions=True)
        await self._cleanup.aclose()

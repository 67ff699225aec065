"""The turn loop: one caller, one connection, one transcript."""

import asyncio
import uuid
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from random import Random
from time import monotonic

from gym.agents.base import Call
from gym.agents.events import AgentEvent, Fault
from gym.agents.mocks.server import MockServer
from gym.agents.registry import Agent
from gym.callers.base import Caller, Move
from gym.callers.mishearing import mishear
from gym.common.user_code import describe
from gym.conversation.answer import Pace, spoken_within
from gym.conversation.builder import TranscriptBuilder
from gym.conversation.stalls import StallWatch
from gym.engine.events import Listener, TurnTaken
from gym.grading import checks
from gym.llm.base import ModelError
from gym.suite.checks import Check
from gym.suite.schema import Scenario, Step
from gym.transcript import Ending, Transcript, Turn

GREETING_WAIT = 5
PATIENCE = 5
"""Seconds that an unmet check keeps listening."""
HANG_UP_WAIT = 3
HURRIED_HANG_UP_WAIT = 0.5


@dataclass
class Stage:
    """What the conversations of a run share."""

    run_id: str
    turn_timeout: float
    emit: Listener
    stalls: StallWatch
    idle: Counter[str] = field(default_factory=Counter)
    """Milliseconds spent on waits that a setting would end, by kind."""


class Conversation:
    def __init__(self, scenario: Scenario, trial: int, agent: Agent, caller: Caller, stage: Stage) -> None:
        self.scenario = scenario
        self.caller = caller
        self.stage = stage
        self.transcript = Transcript(
            id=str(uuid.uuid4()),
            scenario=scenario.id,
            trial=trial,
            started=datetime.now(UTC).isoformat(timespec="milliseconds"),
            ended=Ending(kind="stopped", detail="The run stopped before this conversation ended."),
        )
        self.recording = TranscriptBuilder(self.transcript)
        self.files: dict[str, bytes] = {}
        self._began = monotonic()
        self._news = asyncio.Event()
        self._announced = 0
        mocks = self._mocks = MockServer(scenario, agent.settings, self._on_event)
        call = Call(self.transcript.id, stage.run_id, mocks.scenario, trial, self.transcript.turns, mocks.desk.report)
        self.connection = agent.connect(call)

    async def hold(self) -> None:
        """Talk until the call ends. The transcript is whole afterwards, even on cancellation."""
        limit = asyncio.timeout(self.scenario.max_duration)
        try:
            async with limit:
                await self._talk()
        except Fault as fault:
            self._on_event(fault)
        except ModelError as error:
            self.recording.end(Ending(kind="caller_error", detail=f"The simulated caller could not go on: {error}"))
        except Exception as error:
            if limit.expired():
                detail = f"The call reached its max_duration of {self.scenario.max_duration:g} s."
                self.recording.end(Ending(kind="max_duration", detail=detail))
            else:
                self.recording.end(Ending(kind="gym_error", detail=f"The gym failed: {describe(error)}"))
        finally:
            await self._leave()

    async def _talk(self) -> None:
        await self._mocks.open()
        await self._connect()
        await self._hear_greeting()
        while not self.recording.over:
            self._announce()
            move = await self.caller.next_move(self.transcript.turns)
            if not isinstance(move, str) and not self.recording.over:
                await self._make(move)
            if isinstance(move, str) or move.step.hang_up:
                await self._listen_for([check for check in self.scenario.checks if check.ends_call], None)
                self.recording.end(Ending(kind=move if isinstance(move, str) else "caller_hung_up"))

    async def _connect(self) -> None:
        try:
            async with asyncio.timeout(self.stage.turn_timeout):
                await self.connection.open()
        except TimeoutError:
            late = Fault("timed_out", f"The agent did not take the call in {self.stage.turn_timeout:g} s.")
            raise self.connection.why_silent() or late from None

    async def _hear_greeting(self) -> None:
        connection, answer = self.connection, self.recording.answer
        answer.asked = self._now()
        if connection.greets == "maybe" and not connection.agent_first:
            if (self.scenario.first or connection.settings.first) == "caller":
                return
            wait = min(GREETING_WAIT, self.stage.turn_timeout)
            if not await self._until(lambda: answer.last_event is not None, answer.asked + wait):
                self.stage.idle["greeting"] += round(wait * 1000)
                return
        if connection.greets != "no":
            await self._hear_answer()

    async def _make(self, move: Move) -> None:
        step = move.step
        if step.wait is not None:
            await self._stay_silent(step.wait, move.source)
        elif step.say or step.audio or step.dtmf:
            await self._send(step, move.source)
            await self._hear_answer()
        await self._listen_for(step.expect, move.source)

    async def _send(self, step: Step, source: str | None) -> None:
        answer = self.recording.answer
        said = heard = answer.text.strip()
        if step.interrupt is not None and self.connection.read_aloud:
            heard = spoken_within(said, step.interrupt)
        if step.interrupt is not None and (heard != said or not answer.marked):
            await self.connection.interrupt(heard)
            if self.transcript.turns and self.transcript.turns[-1].role == "agent":
                self.transcript.turns[-1].interrupted = True
        if step.dtmf:
            self._act(Turn(role="caller", text=f"(presses {step.dtmf})", action="dtmf", source=source))
            await self.connection.press(step.dtmf)
        else:
            meant = sent = step.say or "(plays a recording)"
            if not self._by_voice and (chance := self.scenario.voice.but(step.voice).mishear):
                sent = mishear(meant, chance, self._random)
            self._act(Turn(role="caller", text=sent, intended=meant if sent != meant else None, source=source))
            await self.connection.say(sent)

    @property
    def _by_voice(self) -> bool:
        return "audio" in self.connection.carries

    @cached_property
    def _random(self) -> Random:
        return self.scenario.voice.random(self.scenario.id, self.transcript.trial)

    async def _stay_silent(self, seconds: float, source: str | None) -> None:
        """A script stays silent for the whole time; a persona, until the agent comes back."""
        self._act(Turn(role="caller", text="(stays silent)", action="wait", source=source))
        answer = self.recording.answer
        if source or self.connection.open_ended:
            await self._until(lambda: not source and answer.begun, self._now() + seconds)
        if answer.begun:
            answer.asked = self._now()
            await self._hear_answer()

    def _act(self, turn: Turn) -> None:
        turn.start = turn.end = self._now()
        self.recording.caller_acts(turn, self.stage.stalls.total())
        self._announce()

    async def _hear_answer(self) -> None:
        answer, cut_in = self.recording.answer, self.caller.interrupts_after()
        settle = None if self.connection.marks_turns else self.connection.settings.settle
        pace = Pace(self.stage.turn_timeout, settle, self.scenario.caller_needs_model or bool(self.scenario.conditions))
        while not self.recording.over:
            ends, now = answer.ends_at(pace), self._now()
            # By voice, there is nothing to cut into while the agent pauses.
            going_on = answer.speaking if self._by_voice else not answer.marked
            if cut_in is not None and answer.first_words is not None and going_on:
                ends = answer.first_words + cut_in
            if ends is not None and ends <= now:
                if not answer.marked and cut_in is None and not self._by_voice:
                    self.stage.idle["settle"] += round((pace.settle or 0) * 1000)
                answer.guessed_over = pace if answer.unread and not answer.speaking else None
                break
            if now >= (deadline := answer.times_out_at(pace)):
                raise (None if answer.replied else self.connection.why_silent()) or self._timed_out()
            await self._wait_for_news(min(deadline, ends or deadline) - now)
        if not answer.replied and (fault := self.connection.why_silent()):
            raise fault

    def _timed_out(self) -> Fault:
        lines = sum(turn.role == "caller" for turn in self.transcript.turns)
        what = f"its answer to the caller's turn {lines}" if lines else "its greeting"
        never_marked = self.recording.answer.replied and getattr(self.connection.settings, "end_of_turn", None)
        return Fault(
            "timed_out",
            f"The agent did not {'finish' if self.recording.answer.begun else 'give'} {what} "
            f"within {self.stage.turn_timeout:g} s (--turn-timeout). Last received: {self.recording.last_event}."
            + (" Nothing matched `end_of_turn`." if never_marked else ""),
        )

    async def _listen_for(self, expected: list[Check], source: str | None) -> None:
        """Give what is still missing a bounded time to come, where the agent can go on unasked."""

        def nothing_missing() -> bool:
            scope = checks.scope_of(self.transcript, source)
            results = [checks.evaluate(check, scope) for check in expected] if scope else []
            return not any(result and result.missing for result in results)

        if self.connection.open_ended and self.caller.interrupts_after() is None and not nothing_missing():
            answer = self.recording.answer
            heard = answer.last_event
            await self._until(nothing_missing, self._now() + min(PATIENCE, self.stage.turn_timeout))
            if answer.last_event != heard and not self.connection.marks_turns:
                answer.asked = self._now()
                await self._hear_answer()

    async def _until(self, done: Callable[[], bool], deadline: float) -> bool:
        while not (done() or self.recording.over):
            if (left := deadline - self._now()) <= 0:
                return False
            await self._wait_for_news(left)
        return True

    async def _wait_for_news(self, seconds: float) -> None:
        self._news.clear()
        timer = asyncio.get_running_loop().call_later(max(seconds, 0.001), self._news.set)
        try:
            await self._news.wait()
        finally:
            timer.cancel()

    async def _leave(self) -> None:
        recording, transcript = self.recording, self.transcript
        recording.over = True
        try:
            if transcript.ended.kind in ("caller_hung_up", "max_turns", "max_duration", "stopped", "caller_error"):
                recording.expect_answer(self._now())
                with suppress(Exception):
                    async with asyncio.timeout(HURRIED_HANG_UP_WAIT if transcript.ended.cut_short else HANG_UP_WAIT):
                        await self.connection.hang_up()
        finally:
            transcript.duration = self._now()
            try:
                with suppress(Exception):
                    await self.connection.close()
            finally:
                self._mocks.close()
                transcript.tools_visible = self.connection.sees_tools or self._mocks.desk.agent_reports_tools
                self.files = self.connection.finish(transcript)
                self._mocks.desk.detach()
                recording.tidy()
                self._announce()

    def _on_event(self, event: AgentEvent) -> None:
        self.recording.take(event, self._now(), self.stage.stalls.total())
        self._news.set()

    def _announce(self) -> None:
        for turn in self.transcript.turns[self._announced :]:
            self.stage.emit(TurnTaken(self.scenario.id, turn))
        self._announced = len(self.transcript.turns)

    def _now(self) -> float:
        return round(monotonic() - self._began, 3)

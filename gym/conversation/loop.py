"""The turn loop: one caller, one connection, one transcript."""

import asyncio
import uuid
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from random import Random
from time import monotonic

from gym.agents.base import Call
from gym.agents.events import AgentEvent, Fault
from gym.agents.mocks.server import MockServer
from gym.agents.registry import Agent
from gym.callers.base import Caller, Leave, Move
from gym.callers.mishearing import mishear
from gym.checks.base import Check
from gym.checks.scope import Scope
from gym.common.user_code import describe
from gym.conversation.answer import Pace, spoken_within
from gym.conversation.builder import TranscriptBuilder
from gym.conversation.listening import could_change, misses_something, quiet_needed
from gym.conversation.spoken_turns import SpokenTurns
from gym.conversation.stalls import StallWatch
from gym.llm.base import ModelError
from gym.suite.schema import Scenario, Step
from gym.transcript import Ending, Transcript, Turn

GREETING_WAIT = 5
PATIENCE = 5
"""Seconds that an unmet check keeps listening."""
HANG_UP_WAIT = 3
HURRIED_HANG_UP_WAIT = 0.5


@dataclass(frozen=True)
class RunContext:
    """What the conversations of a run share."""

    run_id: str
    stalls: StallWatch
    traced: bool
    on_turn: Callable[[str, Turn], None]
    """Called with the scenario's id and each turn."""


class Conversation:
    def __init__(self, scenario: Scenario, trial: int, agent: Agent, caller: Caller, context: RunContext) -> None:
        self.transcript = Transcript(
            id=str(uuid.uuid4()),
            scenario=scenario.id,
            trial=trial,
            started=datetime.now(UTC).isoformat(timespec="milliseconds"),
            ended=Ending(kind="stopped", detail="The run stopped before this conversation ended."),
        )
        self.files: dict[str, bytes] = {}
        """What to store beside the transcript, by name."""
        self.idle: Counter[str] = Counter()
        """Milliseconds spent on waits that a setting would end, by kind."""
        self._scenario = scenario
        self._caller = caller
        self._context = context
        self._by_voice = agent.by_voice
        self._turn_timeout = agent.settings.turn_timeout
        self._builder = TranscriptBuilder(self.transcript)
        self._spoken = SpokenTurns(scenario, self.transcript, agent.settings.settle)
        self._began = monotonic()
        self._event_came = asyncio.Event()
        self._turns_announced = 0
        self._mocks = MockServer(scenario, agent.settings, self._on_event)
        self._connection = agent.connect(
            Call(
                id=self.transcript.id,
                run_id=context.run_id,
                scenario=self._mocks.scenario,
                trial=trial,
                turns=self.transcript.turns,
                emit=self._mocks.served.report,
                traced=context.traced,
            )
        )

    @property
    def retry_after(self) -> float | None:
        """Seconds for which a busy agent asked to be left alone."""
        return self._builder.retry_after

    async def hold(self) -> None:
        """Talk until the conversation ends. The transcript is whole afterwards, even on cancellation."""
        limit = asyncio.timeout(self._scenario.max_duration)
        try:
            async with limit:
                await self._talk()
        except Fault as fault:
            self._on_event(fault)
        except ModelError as error:
            self._builder.end(Ending(kind="caller_error", detail=f"The simulated caller could not go on: {error}"))
        except Exception as error:
            if limit.expired():
                detail = f"The conversation reached its max_duration of {self._scenario.max_duration:g} s."
                self._builder.end(Ending(kind="max_duration", detail=detail))
            else:
                self._builder.end(Ending(kind="gym_error", detail=f"The gym failed: {describe(error)}"))
        finally:
            await self._leave()

    async def _talk(self) -> None:
        await self._mocks.open()
        await self._connect()
        await self._hear_greeting()
        await self._listen_on_by_voice()
        while not self._builder.over:
            self._announce_turns()
            move = await self._caller.next_move(self.transcript.turns)
            if not isinstance(move, Move):
                await self._end_as(move)
                continue
            await self._make(move)
            if move.step.hang_up:
                await self._end_as("caller_hung_up")

    async def _end_as(self, kind: Leave) -> None:
        """The caller leaves, but first lets the agent do what could still change a finding."""
        scenario = self._scenario
        self._spoken.leaving = True
        await self._listen_for([check for check in scenario.checks if check.needs == "ending"], None)
        await self._listen_on_by_voice()
        if not self._answer_is_marked():
            await self._listen_on(lambda: bool(scenario.criteria) or could_change(scenario.checks, self._scope(None)))
        self._builder.end(Ending(kind=kind))

    async def _connect(self) -> None:
        try:
            async with asyncio.timeout(self._turn_timeout):
                await self._connection.open()
        except TimeoutError:
            late = Fault("timed_out", f"The agent did not take the call in {self._turn_timeout:g} s.")
            raise self._connection.why_silent() or late from None

    async def _hear_greeting(self) -> None:
        connection = self._connection
        self._builder.restart_wait(self._now())
        if connection.greets == "no":
            return
        if connection.greets == "yes" or connection.agent_first or await self._greeting_comes():
            await self._hear_answer()

    async def _greeting_comes(self) -> bool:
        """For an agent that may or may not speak first: wait a while to see."""
        if (self._scenario.first or self._connection.settings.first) == "caller":
            return False
        answer = self._builder.answer
        wait = min(GREETING_WAIT, self._turn_timeout)
        if await self._wait_until(lambda: answer.last_event is not None, answer.asked + wait):
            return True
        self.idle["greeting"] += round(wait * 1000)
        return False

    async def _make(self, move: Move) -> None:
        step = move.step
        may_run_on = self._builder.latest or not self._answer_is_marked()
        if step.expect and step.interrupt is None and self._builder.answer.line and may_run_on:
            # Late text of the last answer must not be taken for the answer to this step.
            await self._listen_on(lambda: True)
        if self._builder.over:
            return  # The agent has hung up meanwhile, or while the caller was thinking.
        if step.wait is not None:
            await self._stay_silent(step.wait, move.source)
        elif step.say or step.audio or step.dtmf:
            if step.interrupt is not None:
                await self._interrupt(step.interrupt)
            await self._send(step, move.source)
            await self._hear_answer()
        # By voice, a check on words would wait for their recognition here.
        awaited = [check for check in step.expect if check.needs == "ending" or not self._by_voice]
        await self._listen_for(awaited, move.source)
        await self._listen_on_by_voice()
        await self._listen_on(lambda: could_change(step.expect, self._scope(move.source)))

    async def _interrupt(self, seconds_in: float) -> None:
        """Cut the agent off, unless the caller has heard its whole answer by now."""
        answer = self._builder.answer
        said = answer.text.strip()
        heard = spoken_within(said, seconds_in) if self._connection.read_aloud else said
        if heard != said or not answer.marked:
            await self._connection.interrupt(heard)
            self._builder.mark_interrupted()

    async def _send(self, step: Step, source: str | None) -> None:
        if step.dtmf:
            self._act(Turn(role="caller", text=f"(presses {step.dtmf})", action="dtmf", source=source))
            await self._connection.press(step.dtmf)
            return
        meant = sent = step.say or "(plays a recording)"
        if not self._by_voice and (chance := self._scenario.voice.but(step.voice).mishear):
            sent = mishear(meant, chance, self._random)
        self._act(Turn(role="caller", text=sent, intended=meant if sent != meant else None, source=source))
        await self._connection.say(sent)

    @cached_property
    def _random(self) -> Random:
        return self._scenario.voice.random(self._scenario.id, self.transcript.trial)

    async def _stay_silent(self, seconds: float, source: str | None) -> None:
        """A script stays silent for the whole time; a persona, until the agent comes back."""
        self._act(Turn(role="caller", text="(stays silent)", action="wait", source=source))
        answer = self._builder.answer
        if source:
            await self._wait_until(lambda: False, self._now() + seconds)
        elif self._connection.open_ended:
            await self._wait_until(lambda: answer.begun, self._now() + seconds)
        if answer.begun:
            self._builder.restart_wait(self._now())
            await self._hear_answer()

    def _act(self, turn: Turn) -> None:
        turn.start = turn.end = self._now()
        self._builder.caller_acts(turn, self._context.stalls.total())
        self._announce_turns()

    async def _hear_answer(self) -> None:
        """Return when the answer is over, or it is time for the caller to cut in. Raises Fault if none comes."""
        answer = self._builder.answer
        pace = self._pace()
        cut_in_after = self._caller.interrupts_after()
        while not self._builder.over:
            now = self._now()
            leave_at = self._leave_answer_at(pace, cut_in_after)
            if leave_at is not None and leave_at <= now:
                self._builder.take_answer_as_over()
                if pace.settle and not answer.marked and cut_in_after is None and not self._by_voice:
                    self.idle["settle"] += round(pace.settle * 1000)
                break
            deadline = answer.times_out_at(pace)
            if now >= deadline:
                raise self._connection.why_broken() or self._unreadable_answer() or self._timed_out()
            await self._wait_for_event(min(deadline, leave_at or deadline) - now)
        if fault := self._connection.why_broken() or self._unreadable_answer():
            raise fault

    def _pace(self) -> Pace:
        return Pace(
            turn_timeout=self._turn_timeout,
            settle=None if self._connection.marks_turns else self._connection.settings.settle,
            needs_words=self._by_voice and self._spoken.needs_words(),
        )

    def _leave_answer_at(self, pace: Pace, cut_in_after: float | None) -> float | None:
        """When the caller goes on if nothing more comes; None while more must come."""
        answer = self._builder.answer
        # By voice, there is nothing to cut into while the agent pauses.
        going_on = answer.speaking if self._by_voice else not answer.marked
        if cut_in_after is not None and answer.first_words is not None and going_on:
            return answer.first_words + cut_in_after
        return answer.ends_at(pace)

    def _unreadable_answer(self) -> Fault | None:
        """Why no reply was heard, if the connection got something that it could not read."""
        return None if self._builder.answer.replied else self._connection.why_silent()

    def _timed_out(self) -> Fault:
        answer = self._builder.answer
        lines = sum(turn.role == "caller" for turn in self.transcript.turns)
        what = f"its answer to the caller's turn {lines}" if lines else "its greeting"
        detail = (
            f"The agent did not {'finish' if answer.begun else 'give'} {what} "
            f"within {self._turn_timeout:g} s (--turn-timeout). Last received: {self._builder.last_event}."
        )
        if answer.replied and getattr(self._connection.settings, "end_of_turn", None):
            detail += " Nothing matched `end_of_turn`."
        return Fault("timed_out", detail)

    async def _listen_for(self, expected: list[Check], source: str | None) -> None:
        """Give what these checks still miss a bounded time to come, where the agent can go on unasked."""

        def nothing_missing() -> bool:
            return not expected or not misses_something(expected, self._scope(source))

        about_to_cut_in = self._caller.interrupts_after() is not None
        if not self._connection.open_ended or about_to_cut_in or nothing_missing():
            return
        answer = self._builder.answer
        last_event = answer.last_event
        await self._wait_until(nothing_missing, self._now() + min(PATIENCE, self._turn_timeout))
        if answer.last_event != last_event and not self._connection.marks_turns:
            # More came, so hear it to its end.
            self._builder.restart_wait(self._now())
            await self._hear_answer()

    async def _listen_on(self, matters: Callable[[], bool]) -> None:
        """While late text `matters`, wait for a longer quiet than ends an answer, and hear out whatever comes."""
        builder, answer = self._builder, self._builder.answer
        about_to_cut_in = self._caller.interrupts_after() is not None
        if self._by_voice or not self._connection.open_ended or about_to_cut_in:
            return
        began = self._now()
        while not builder.over and answer.last_event is not None and matters():
            marked, last_event = self._answer_is_marked(), answer.last_event
            slowest = builder.latest if marked else max(builder.latest, builder.slowest)
            quiet = quiet_needed(self._connection.settings.settle, marked, slowest)
            deadline = min(last_event + quiet, began + max(quiet, self._turn_timeout))
            waiting_since = self._now()
            more_came = await self._wait_until(lambda: answer.last_event != last_event, deadline)  # noqa: B023
            if not marked:
                self.idle["settle"] += round((self._now() - waiting_since) * 1000)
            if not more_came:
                break
            if not marked:
                builder.restart_wait(self._now())
                await self._hear_answer()
        if fault := self._connection.why_broken():
            raise fault

    async def _listen_on_by_voice(self) -> None:
        """While more of a spoken answer may be coming, wait for it and hear it out."""
        builder, answer = self._builder, self._builder.answer
        if not self._by_voice or self._caller.interrupts_after() is not None:
            return
        limit = self._now() + self._turn_timeout
        while not builder.over and (left := min(self._spoken.listen_until(answer), limit) - self._now()) > 0:
            last_event = answer.last_event
            await self._wait_for_event(left)
            if answer.last_event != last_event:
                builder.restart_wait(self._now())
                await self._hear_answer()

    def _answer_is_marked(self) -> bool:
        return self._connection.marks_turns or self._builder.answer.marked

    def _scope(self, source: str | None) -> Scope | None:
        return Scope.of(self.transcript, source)

    async def _wait_until(self, done: Callable[[], bool], deadline: float) -> bool:
        """Returns False if the deadline came first. The conversation's end counts as done."""
        while not (done() or self._builder.over):
            if (left := deadline - self._now()) <= 0:
                return False
            await self._wait_for_event(left)
        return True

    async def _wait_for_event(self, seconds: float) -> None:
        self._event_came.clear()
        timer = asyncio.get_running_loop().call_later(max(seconds, 0.001), self._event_came.set)
        try:
            await self._event_came.wait()
        finally:
            timer.cancel()

    async def _leave(self) -> None:
        """Hang up, close and finish the transcript. Each step runs even if the one before it is cancelled."""
        self._builder.close(self._now(), self._context.stalls.total())
        try:
            if self.transcript.ended.traits.gym_leaves:
                await self._hang_up()
        finally:
            self.transcript.duration = self._now()
            try:
                with suppress(Exception):
                    await self._connection.close()
            finally:
                self._finish_transcript()

    async def _hang_up(self) -> None:
        self._builder.expect_answer(self._now())
        with suppress(Exception):
            async with asyncio.timeout(HURRIED_HANG_UP_WAIT if self.transcript.ended.cut_short else HANG_UP_WAIT):
                await self._connection.hang_up()

    def _finish_transcript(self) -> None:
        self._mocks.close()
        self.transcript.tools_visible = self._connection.sees_all_tools(self._mocks.served.agent_reports_tools)
        self.files = self._connection.finish(self.transcript)
        if self._by_voice:
            for answer in filter(self._spoken.left_too_soon, self._builder.answers):
                self._builder.cut(answer)
            self.transcript.ended = self._spoken.ending(self._builder.answers)
        self._mocks.served.detach()
        self._builder.tidy()
        self._announce_turns()

    def _on_event(self, event: AgentEvent) -> None:
        self._builder.take(event, self._now(), self._context.stalls.total())
        self._event_came.set()

    def _announce_turns(self) -> None:
        for turn in self.transcript.turns[self._turns_announced :]:
            self._context.on_turn(self._scenario.id, turn)
        self._turns_announced = len(self.transcript.turns)

    def _now(self) -> float:
        return round(monotonic() - self._began, 3)

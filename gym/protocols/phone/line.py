"""`phone`: a real call, placed or answered, whose sound Twilio streams to the gym."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from time import monotonic

from aiohttp import web

from gym.agents.base import Call
from gym.agents.events import Fault, HungUp, Noted
from gym.agents.http import HttpConnection
from gym.agents.line import AudioLine
from gym.common.errors import GymError
from gym.common.text import excerpt
from gym.protocols.phone.rest import Calls
from gym.protocols.phone.server import server_for, serving
from gym.protocols.phone.settings import PhoneSettings
from gym.protocols.phone.stream import MediaStream
from gym.protocols.twilio.stream import RATE
from gym.suite.schema import Scenario
from gym.transcript import EndKind

POLL_SECONDS = 1
_CLOCK_SLACK = 2
"""A call that stops within this many seconds of its time_limit was ended by that limit."""
_NOT_CONNECTED: dict[str | None, tuple[EndKind, str]] = {
    "busy": ("busy", "The agent's number was busy."),
    "no-answer": ("timed_out", "Nobody answered the call."),
    "failed": ("refused", "Twilio could not connect the call. Check the number."),
    "canceled": ("refused", "The call was cancelled at Twilio before it was answered."),
    "completed": ("refused", "The call ended before its stream reached the gym. See Twilio's error log."),
}


class Phone(AudioLine[PhoneSettings], HttpConnection[PhoneSettings]):
    Settings = PhoneSettings
    schemes = ("tel",)
    concurrency = 1
    refusal_hint = mismatch_hint = "Check `trigger_url` and `headers`."

    def __init__(self, settings: PhoneSettings, call: Call) -> None:
        super().__init__(settings, call)
        self._server = server_for(settings)
        self._calls = Calls(settings)
        self._stream = MediaStream()
        self._token = secrets.token_hex(16)
        self._sid: asyncio.Future[str] | None = None
        """Twilio's id for the call. It is set from the moment that there may be a call."""
        self._rang = asyncio.Event()
        self._began = 0.0
        self._closing = False

    @classmethod
    def sample_rate(cls, settings: PhoneSettings) -> int:
        return RATE

    @classmethod
    @asynccontextmanager
    async def prepare(cls, settings: PhoneSettings, scenarios: Sequence[Scenario]) -> AsyncIterator[None]:
        if not settings.trigger_url and (mocked := [scenario.id for scenario in scenarios if scenario.mocks]):
            raise GymError(f"A phone call cannot tell the agent of the mocks of {excerpt(', '.join(mocked))}.")
        async with serving(settings):
            yield

    async def open(self) -> None:
        self._server.streams[self._token] = self._take_stream
        if self.settings.answer:
            await self._await_call()
        else:
            self._began = monotonic()
            self._sid = asyncio.create_task(self._calls.place(self._server.twiml(self._token)))
        assert self._sid
        # A request that is cancelled may still place the call, and only its answer says which call to end.
        sid = await asyncio.shield(self._sid)
        self.emit(Noted({"call_sid": sid}))
        await self._await_stream(sid)
        if self.settings.answer:
            # No TwiML sets a limit, and only a call in progress can be given one.
            self.spawn(self._calls.limit(sid))

    async def _await_call(self) -> None:
        """Wait for the agent to ring the gym, having asked it to if there is a trigger_url."""
        server = self._server
        settings = self.settings
        numbers = (settings.agent_number, settings.phone_number)
        async with server.locks[numbers]:
            if numbers in server.overdue:
                raise Fault("refused", "An earlier call from the agent has not come, and could be taken for this one.")
            server.awaited[numbers] = self._take_call
            try:
                if settings.trigger_url:
                    await self._trigger(settings.trigger_url)
                await self._rang.wait()
            except asyncio.CancelledError:
                if settings.trigger_url and not self._sid:
                    server.overdue.add(numbers)
                raise
            finally:
                server.awaited.pop(numbers, None)

    async def _trigger(self, url: str) -> None:
        call = self.call
        request = {"to": self.settings.phone_number, "conversation_id": call.id, "variables": call.scenario.variables}
        async with self.post(url, json=request):
            pass

    def _take_call(self, sid: str) -> str:
        """Accept the agent's call. Returns the TwiML to answer it with."""
        self._began = monotonic()
        self._sid = asyncio.Future()
        self._sid.set_result(sid)
        self._rang.set()
        return self._server.twiml(self._token)

    async def _await_stream(self, sid: str) -> None:
        """Wait for the call's stream, and poll Twilio's API, which alone tells of a call that will never bring one."""
        watch = asyncio.create_task(self._watch(sid))
        started = asyncio.create_task(self._stream.started.wait())
        try:
            await asyncio.wait((watch, started), return_when=asyncio.FIRST_COMPLETED)
            if not self._stream.started.is_set():
                kind, detail = watch.result()
                raise self._not_connected(kind, detail)
        finally:
            watch.cancel()
            started.cancel()

    async def _watch(self, sid: str) -> tuple[EndKind, str]:
        while True:
            await asyncio.sleep(POLL_SECONDS)
            with suppress(Fault):
                if ending := _NOT_CONNECTED.get(await self._calls.status(sid)):
                    return ending

    def why_silent(self) -> Fault | None:
        if self._stream.started.is_set():
            return None
        settings = self.settings
        if settings.answer and not self._sid:
            detail = f"No call came from {settings.agent_number} within --turn-timeout. "
            detail += f"The voice webhook of {settings.phone_number} must be {settings.public_url.rstrip('/')}/voice."
        else:
            detail = "The call was not answered within --turn-timeout, or its stream did not reach the gym."
        # A retry would be refused while the call is overdue, and that refusal would hide this cause.
        kind: EndKind = "refused" if settings.trigger_url and not self._sid else "timed_out"
        return self._not_connected(kind, detail)

    def _not_connected(self, kind: EndKind, detail: str) -> Fault:
        """The fault of a call that brought no stream. A request that the server refused may be the cause."""
        return Fault(kind, f"{detail} {self._server.last_refusal}".strip())

    async def _take_stream(self, request: web.Request) -> web.StreamResponse:
        socket = await self._stream.accept(request)
        try:
            await self._stream.play_into(self.earpiece)
            ending = self._why_stopped()
        except Fault as fault:
            ending = fault
        if not self._closing:
            self.emit(ending)
        return socket

    def _why_stopped(self) -> HungUp | Fault:
        time_limit = self.settings.time_limit
        if monotonic() - self._began > time_limit - _CLOCK_SLACK:
            return Fault("max_duration", f"The call reached its time_limit of {time_limit} s.")
        return HungUp()

    async def send_audio(self, frame: bytes) -> None:
        await self._stream.send(frame)

    async def close(self) -> None:
        self._closing = True
        self._server.streams.pop(self._token, None)
        ending = self._server.finish_hang_up(self._end_call())
        await super().close()
        # The call keeps its slot until it is down, unless the run is stopping.
        task = asyncio.current_task()
        if not (task and task.cancelling()):
            await asyncio.wait([ending])

    async def _end_call(self) -> None:
        await self._stream.close()
        if self._sid:
            await asyncio.wait([self._sid])
            # If placing it failed, there is no call to name. One that exists anyway finds no stream, and so ends.
            if not self._sid.exception():
                await self._calls.hang_up(self._sid.result())

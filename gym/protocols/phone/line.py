"""`phone`: a real call, placed or answered, whose sound Twilio streams to the gym."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from time import monotonic
from typing import Any

from aiohttp import ClientError, WSMsgType, web

from gym.agents.base import MAX_REPLY_BYTES, Call
from gym.agents.events import Fault, HungUp, Noted
from gym.agents.http import HttpConnection, json_object
from gym.agents.line import AudioLine
from gym.audio.pcm import from_pcm
from gym.common.errors import GymError
from gym.common.text import as_json, excerpt
from gym.protocols.phone.rest import Calls
from gym.protocols.phone.settings import PhoneSettings
from gym.protocols.phone.switchboard import switchboard, switchboard_of
from gym.protocols.twilio.stream import RATE, media_payload, read_media
from gym.suite.schema import Scenario
from gym.transcript import EndKind

POLL_SECONDS = 1
_CLOCK_SLACK = 2
_JITTER_FRAMES = 4
_QUIET = 0.01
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
        self._board, self._calls = switchboard_of(settings), Calls(settings)
        self._token = secrets.token_hex(16)
        self._sid: asyncio.Future[str] | None = None
        """The call, from the moment that there may be one."""
        self._rang = asyncio.Event()
        self._started = asyncio.Event()
        self._socket: web.WebSocketResponse | None = None
        self._stream_sid = ""
        self._began = 0.0
        self._unplayed = 0
        self._closing = False

    @classmethod
    def sample_rate(cls, settings: PhoneSettings) -> int:
        return RATE

    @classmethod
    @asynccontextmanager
    async def prepare(cls, settings: PhoneSettings, scenarios: Sequence[Scenario]) -> AsyncIterator[None]:
        if not settings.trigger_url and (mocked := [scenario.id for scenario in scenarios if scenario.mocks]):
            raise GymError(f"A phone call cannot tell the agent of the mocks of {excerpt(', '.join(mocked))}.")
        async with switchboard(settings):
            yield

    async def open(self) -> None:
        self._board.streams[self._token] = self._take_stream
        if self.settings.answer:
            await self._await_call()
        else:
            self._began = monotonic()
            self._sid = asyncio.create_task(self._calls.place(self._board.twiml(self._token)))
        assert self._sid
        # A request that is cancelled may still place the call, and only its answer says which call to end.
        sid = await asyncio.shield(self._sid)
        self.emit(Noted({"call_sid": sid}))
        await self._await_stream(sid)
        if self.settings.answer:
            # No TwiML sets a limit, and only a call in progress can be given one.
            self.spawn(self._calls.limit(sid))

    async def _await_call(self) -> None:
        board, settings = self._board, self.settings
        numbers = (settings.agent_number, settings.phone_number)
        async with board.turns[numbers]:
            if numbers in board.overdue:
                raise Fault("refused", "An earlier call from the agent has not come, and could be taken for this one.")
            board.awaited[numbers] = self._take_call
            try:
                if settings.trigger_url:
                    await self._trigger(settings.trigger_url)
                await self._rang.wait()
            except asyncio.CancelledError:
                if settings.trigger_url and not self._sid:
                    board.overdue.add(numbers)
                raise
            finally:
                board.awaited.pop(numbers, None)

    async def _trigger(self, url: str) -> None:
        call = self.call
        request = {"to": self.settings.phone_number, "conversation_id": call.id, "variables": call.scenario.variables}
        async with self.post(url, json=request):
            pass

    def _take_call(self, sid: str) -> str:
        self._began, self._sid = monotonic(), asyncio.Future()
        self._sid.set_result(sid)
        self._rang.set()
        return self._board.twiml(self._token)

    async def _await_stream(self, sid: str) -> None:
        """Only Twilio's API tells of a call that will never bring a stream."""
        watch = asyncio.create_task(self._watch(sid))
        started = asyncio.create_task(self._started.wait())
        try:
            await asyncio.wait((watch, started), return_when=asyncio.FIRST_COMPLETED)
            if not self._started.is_set():
                kind, detail = watch.result()
                raise Fault(kind, f"{detail} {self._board.turned_away}".strip())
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
        if self._started.is_set():
            return None
        settings = self.settings
        if settings.answer and not self._sid:
            detail = f"No call came from {settings.agent_number} within --turn-timeout. "
            detail += f"The voice webhook of {settings.phone_number} must be {settings.public_url.rstrip('/')}/voice."
        else:
            detail = "The call was not answered within --turn-timeout, or its stream did not reach the gym."
        # A retry would be refused while the call is overdue, and that refusal would hide this cause.
        kind: EndKind = "refused" if settings.trigger_url and not self._sid else "timed_out"
        return Fault(kind, f"{detail} {self._board.turned_away}".strip())

    async def _take_stream(self, request: web.Request) -> web.StreamResponse:
        socket = self._socket = web.WebSocketResponse(timeout=0.3, max_msg_size=MAX_REPLY_BYTES, compress=False)
        await socket.prepare(request)
        try:
            ending = await self._read(socket)
        except Fault as fault:
            ending = fault
        if not self._closing:
            self.emit(ending)
        return socket

    async def _read(self, socket: web.WebSocketResponse) -> HungUp | Fault:
        async for frame in socket:
            message: Any = json_object(frame.data) if frame.type is WSMsgType.TEXT else None
            match message:
                case {"event": "start", "start": {"streamSid": str(sid)}}:
                    self._stream_sid = sid
                    self._started.set()
                case {"event": "media"}:
                    self._play(read_media(message))
                case {"event": "stop"} if monotonic() - self._began > self.settings.time_limit - _CLOCK_SLACK:
                    return Fault("max_duration", f"The call reached its time_limit of {self.settings.time_limit} s.")
                case {"event": "stop"}:
                    return HungUp()
        # The agent is beyond the phone network, so it cannot have caused this.
        return Fault("unreachable", "Twilio's stream broke off in the middle of the call. Check the tunnel.")

    def _play(self, frame: bytes) -> None:
        """The stream never pauses, so unless quiet frames are skipped, one stall would delay all that follows it."""
        if self._unplayed <= _JITTER_FRAMES or abs(from_pcm(frame)).max(initial=0) > _QUIET:
            self.earpiece.play(frame, RATE)
            self._unplayed += 1
            self.earpiece.after(self._note_played)

    def _note_played(self) -> None:
        self._unplayed -= 1

    async def send_audio(self, frame: bytes) -> None:
        assert self._socket
        message = {"event": "media", "streamSid": self._stream_sid, "media": {"payload": media_payload(frame)}}
        # If the socket is closing, the reader reports why.
        with suppress(ClientError, OSError):
            await self._socket.send_str(as_json(message))

    async def close(self) -> None:
        self._closing = True
        self._board.streams.pop(self._token, None)
        ending = self._board.see_through(self._end_call())
        await super().close()
        # The call keeps its slot until it is down, unless the run is stopping.
        if not ((task := asyncio.current_task()) and task.cancelling()):
            await asyncio.wait([ending])

    async def _end_call(self) -> None:
        if self._socket is not None and self._socket.prepared:
            await self._socket.close(drain=False)
        if self._sid:
            await asyncio.wait([self._sid])
            # If placing it failed, there is no call to name. One that exists anyway finds no stream, and so ends.
            if not self._sid.exception():
                await self._calls.hang_up(self._sid.result())

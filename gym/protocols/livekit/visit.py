"""One conversation's room on a LiveKit server: made, joined and always removed. Text and voice share it."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from datetime import timedelta
from typing import Annotated, Any, Literal, TypeVar

import aiohttp
from livekit import api, rtc
from livekit.agents.types import ATTRIBUTE_AGENT_STATE, TOPIC_TRANSCRIPTION
from pydantic import PrivateAttr

from gym.agents.base import AgentSettings, Call, Connection, FromEnvironment
from gym.agents.events import Fault, HungUp, Noted, Said
from gym.common import redaction
from gym.common.errors import GymError
from gym.common.fields import Name, Seconds
from gym.common.text import excerpt
from gym.protocols.livekit.factory import job_metadata
from gym.suite.schema import Scenario

CALLER = "gym-caller"
LEAVE_WAIT = 5
ABANDONED_ROOM_SECONDS = 30
"""After this long the server itself closes the room of a gym that was killed."""

_DTMF_CODES = "0123456789*#ABCD"
_Reason = rtc.DisconnectReason
_ON_PURPOSE = (None, _Reason.CLIENT_INITIATED, _Reason.PARTICIPANT_REMOVED, _Reason.ROOM_DELETED, _Reason.ROOM_CLOSED)

_leaving: set[asyncio.Task[None]] = set()


class RoomSettings(AgentSettings):
    api_key: Annotated[Name | None, FromEnvironment("LIVEKIT_API_KEY")] = None
    api_secret: Annotated[Name | None, FromEnvironment("LIVEKIT_API_SECRET")] = None
    agent_name: str = ""
    """Empty for the default agent, which joins every new room by itself."""
    join_timeout: Seconds = 20
    settle: Seconds = 1

    ready_line = "registered worker"
    _started_name: str = PrivateAttr(default_factory=lambda: f"gym-{secrets.token_hex(4)}")

    @property
    def dispatched_name(self) -> str:
        """A started worker gets a name of its own, so that it and a deployed one never take each other's calls."""
        return self._started_name if self.start else self.agent_name

    def start_environment(self) -> dict[str, str]:
        key, secret = self.credentials()
        return {
            "LIVEKIT_URL": self.url,
            "LIVEKIT_API_KEY": key,
            "LIVEKIT_API_SECRET": secret,
            "LIVEKIT_AGENT_NAME_OVERRIDE": self.dispatched_name,
        }

    def credentials(self) -> tuple[str, str]:
        if not (self.api_key and self.api_secret):
            raise GymError("The livekit protocol needs LIVEKIT_API_KEY and LIVEKIT_API_SECRET. Put them in .env.")
        redaction.remember(self.api_secret)
        return self.api_key, self.api_secret


Settings = TypeVar("Settings", bound=RoomSettings)


class RoomVisit(Connection[Settings]):
    schemes = ("wss", "ws")
    greets: Literal["yes", "no", "maybe"] = "maybe"
    open_ended = True
    sees_tools = False

    def __init__(self, settings: Settings, call: Call) -> None:
        super().__init__(settings, call)
        self.room = rtc.Room()
        self.agent_state = "initializing"
        self.unread_streams = 0
        self._name = f"gym-{call.id}"
        self._server: api.LiveKitAPI | None = None
        self._agent: str | None = None
        self._agent_ready = asyncio.Event()
        self._incoming: asyncio.Queue[tuple[rtc.TextStreamReader, int] | HungUp | Fault] = asyncio.Queue()
        self._interruptions = 0

    @classmethod
    @asynccontextmanager
    async def prepare(cls, settings: Settings, scenarios: Sequence[Scenario]) -> AsyncIterator[None]:
        settings.credentials()
        try:
            yield
        finally:
            # A stopped run gives its calls little time, but their rooms must still go.
            if ours := [task for task in _leaving if task.get_loop() is asyncio.get_running_loop()]:
                await asyncio.wait(ours, timeout=LEAVE_WAIT)

    async def open(self) -> None:
        self.emit(Noted({"room": self._name}))
        self._listen()
        try:
            await self._enter()
        except api.TwirpError as error:
            raise _refusal(error) from error
        except (aiohttp.ClientError, OSError, rtc.ConnectError) as error:
            address = redaction.public_url(self.settings.url)
            raise Fault("unreachable", f"Cannot reach LiveKit at {address}: {excerpt(str(error))}") from error
        for participant in self.room.remote_participants.values():
            self._on_participant(participant)
        try:
            await asyncio.wait_for(self._agent_ready.wait(), self.settings.join_timeout)
        except TimeoutError:
            raise self._no_agent() from None

    async def joined(self) -> None:
        """Called once in the room, before the agent is sent for."""

    def on_activity(self) -> None:
        """Called when the agent's state changes, and when one of its text streams opens or closes."""

    async def press(self, digits: str) -> None:
        for digit in digits:
            await self.room.local_participant.publish_dtmf(code=_DTMF_CODES.index(digit), digit=digit)

    def drop_speech_so_far(self) -> None:
        self._interruptions += 1

    async def close(self) -> None:
        leaving = asyncio.create_task(self._leave())
        _leaving.add(leaving)
        leaving.add_done_callback(_leaving.discard)
        await self.cancel_tasks()
        await asyncio.wait([leaving], timeout=LEAVE_WAIT)

    async def _enter(self) -> None:
        settings, metadata = self.settings, job_metadata(self.call.scenario)
        self._server = api.LiveKitAPI(settings.url, *settings.credentials())
        await self._server.room.create_room(
            api.CreateRoomRequest(
                name=self._name,
                metadata=metadata,
                empty_timeout=ABANDONED_ROOM_SECONDS,
                departure_timeout=ABANDONED_ROOM_SECONDS,
            )
        )
        token = (
            api.AccessToken(*settings.credentials())
            .with_identity(CALLER)
            .with_ttl(timedelta(minutes=10))
            .with_grants(api.VideoGrants(room_join=True, room=self._name))
            .to_jwt()
        )
        try:
            await self.room.connect(settings.url, token)
        except rtc.ConnectError as error:
            # Its message may quote the URL that it dialled, token and all.
            raise rtc.ConnectError(str(error).replace(token, redaction.HIDDEN)) from None
        await self.joined()
        if name := settings.dispatched_name:
            request = api.CreateAgentDispatchRequest(agent_name=name, room=self._name, metadata=metadata)
            await self._server.agent_dispatch.create_dispatch(request)

    async def _leave(self) -> None:
        await asyncio.gather(self.room.disconnect(), self._delete_room(), return_exceptions=True)

    async def _delete_room(self) -> None:
        if self._server:
            async with self._server:
                await self._server.room.delete_room(api.DeleteRoomRequest(room=self._name))

    def _no_agent(self) -> Fault:
        waited = f"within {self.settings.join_timeout:g} s (join_timeout)"
        if self._agent:
            return Fault("unreachable", f"The agent joined, but did not start its session {waited}. See its log.")
        name = self.settings.dispatched_name
        wanted = f"named '{name}'" if name else "with no name, or must agent_name be set"
        return Fault("unreachable", f"No agent joined the room {waited}. Is a worker running {wanted}?")

    def _listen(self) -> None:
        room = self.room
        room.register_text_stream_handler(TOPIC_TRANSCRIPTION, self._on_stream)
        room.on("participant_connected", self._on_participant)
        room.on("participant_attributes_changed", lambda _, participant: self._on_participant(participant))
        room.on("participant_disconnected", self._on_participant_left)
        room.on("disconnected", self._on_disconnected)
        self.spawn(self._read_in_order())

    def _on_participant(self, participant: rtc.Participant) -> None:
        state = participant.attributes.get(ATTRIBUTE_AGENT_STATE)
        is_agent = participant.kind == rtc.ParticipantKind.PARTICIPANT_KIND_AGENT
        # An avatar is of the agent kind too, but has no state.
        if is_agent and not self._agent_ready.is_set() and (state or not self._agent):
            self._agent = participant.identity
        if state and participant.identity == self._agent and state != self.agent_state:
            self.agent_state = state
            self._agent_ready.set()
            self.on_activity()

    def _on_participant_left(self, participant: rtc.RemoteParticipant) -> None:
        if participant.identity != self._agent:
            return
        if not self._agent_ready.is_set():
            self._end(Fault("crashed", "The agent left the room before it started its session. See its log."))
        elif (reason := participant.disconnect_reason) in _ON_PURPOSE:
            self._end(HungUp())
        else:
            self._end(Fault("crashed", f"The agent dropped out of the room ({_reason_name(reason)})."))

    def _on_disconnected(self, reason: Any) -> None:
        lost = Fault("unreachable", f"The gym lost its connection to the room ({_reason_name(reason)}).")
        self._end(HungUp() if reason in _ON_PURPOSE else lost)

    def _end(self, event: HungUp | Fault) -> None:
        """The agent's last words come first."""
        self._incoming.put_nowait(event)
        self._agent_ready.set()

    def _on_stream(self, reader: rtc.TextStreamReader, identity: str) -> None:
        # What the agent heard of the caller comes on the same topic, under the caller's identity.
        if identity == CALLER:
            reader.close()
            return
        self.unread_streams += 1
        self._incoming.put_nowait((reader, self._interruptions))
        self.on_activity()

    async def _read_in_order(self) -> None:
        while isinstance(item := await self._incoming.get(), tuple):
            (reader, interruptions), gap = item, " "
            with suppress(rtc.StreamError):
                async for text in reader:
                    if interruptions == self._interruptions:
                        self.emit(Said(gap + text, delta=True))
                    gap = ""
            self.unread_streams -= 1
            self.on_activity()
        self.emit(item)


def _reason_name(reason: Any) -> str:
    return _Reason.Name(reason).lower() if reason in _Reason.values() else f"reason {reason}"


def _refusal(error: api.TwirpError) -> Fault:
    answered = f"LiveKit answered HTTP {error.status}{f' ({excerpt(error.message)})' if error.message else ''}."
    if error.status == 429 or error.status >= 500:
        return Fault("busy", answered)
    hint = "LIVEKIT_API_KEY and LIVEKIT_API_SECRET" if error.status in (401, 403) else "that the URL is LiveKit's"
    return Fault("refused", f"{answered} Check {hint}.")

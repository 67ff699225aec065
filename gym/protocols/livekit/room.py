"""`livekit`: an agent in a room, in text."""

import asyncio

from livekit.agents.types import TOPIC_CHAT

from gym.agents.base import Call
from gym.agents.events import TurnEnded
from gym.protocols.livekit.room_connection import RoomConnection
from gym.protocols.livekit.settings import RoomSettings


class LiveKitRoom(RoomConnection[RoomSettings]):
    """A room has no end-of-turn marker. A turn is over once the agent has acted, then listened for `settle` seconds."""

    Settings = RoomSettings
    carries = frozenset({"dtmf", "interrupt"})

    def __init__(self, settings: RoomSettings, call: Call) -> None:
        super().__init__(settings, call)
        self._acted = False
        self._timer: asyncio.TimerHandle | None = None

    async def say(self, text: str) -> None:
        self._reset_turn()
        await self.room.local_participant.send_text(text, topic=TOPIC_CHAT)

    async def press(self, digits: str) -> None:
        self._reset_turn()
        await super().press(digits)

    async def interrupt(self, heard: str) -> None:
        """Ignore the rest of the answer. Nothing is sent, as the next line itself interrupts the agent."""
        self.drop_speech_so_far()

    async def close(self) -> None:
        self._reset_turn()
        await super().close()

    def on_activity(self) -> None:
        self._stop_timer()
        if self.unread_streams or self.agent_state in ("thinking", "speaking"):
            self._acted = True
        elif self._acted:
            self._timer = asyncio.get_running_loop().call_later(self.settings.settle, self._end_turn)

    def _end_turn(self) -> None:
        self._acted = False
        self.emit(TurnEnded())

    def _reset_turn(self) -> None:
        self._acted = False
        self._stop_timer()

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()

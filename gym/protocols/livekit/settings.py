"""The settings of an agent in a LiveKit room, by text or by voice."""

import secrets
from typing import Annotated

from pydantic import PrivateAttr

from gym.agents.base import AgentSettings, FromEnvironment
from gym.common import redaction
from gym.common.errors import GymError
from gym.common.fields import Name, Seconds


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
        """The agent to send for. A started worker has a name of its own, so it never swaps jobs with a deployed one."""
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

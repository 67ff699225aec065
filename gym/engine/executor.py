"""Where a run's calls are held: in this process, or on a cluster."""

from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from typing import Protocol

from gym.agents.registry import Agent
from gym.callers.base import Caller
from gym.conversation.builder import TranscriptBuilder
from gym.conversation.loop import Conversation, Stage
from gym.suite.schema import Scenario
from gym.transcript import Transcript


class Held(Protocol):
    """What a trial needs of a conversation."""

    transcript: Transcript
    recording: TranscriptBuilder
    files: dict[str, bytes]

    async def hold(self) -> None: ...


class Venue:
    """This process."""

    def prepare(self, agent: Agent, scenarios: Sequence[Scenario]) -> AbstractAsyncContextManager[None]:
        """Wraps all calls to one agent. Raises GymError for what would spoil every one of them."""
        return agent.connection.prepare(agent.settings, scenarios)

    def conversation(self, scenario: Scenario, trial: int, agent: Agent, caller: Caller, stage: Stage) -> Held:
        return Conversation(scenario, trial, agent, caller, stage)


def venue_at(
    cluster: str | None, agents: Sequence[Agent], notice: Callable[[str], None]
) -> AbstractAsyncContextManager[Venue]:
    if cluster is None:
        return nullcontext(Venue())
    from gym.engine.cluster.joining import joined

    return joined(cluster, agents, notice)

"""Building the user's agent and session from their factory, inside a job as a worker would give it."""

import copy
import inspect
import json
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

from google.protobuf.json_format import MessageToJson
from livekit.agents import Agent, AgentSession, JobContext
from livekit.agents.simulation import SimulationDispatch, SimulationMode
from livekit.agents.testing import fake_job_context
from livekit.agents.types import ATTRIBUTE_SIMULATOR_DISPATCH
from livekit.agents.utils import http_context, is_given

from gym.agents.base import AgentSettings
from gym.agents.events import Fault
from gym.common.errors import GymError
from gym.common.text import excerpt
from gym.common.user_code import describe
from gym.protocols.python.in_process import load_target
from gym.suite.schema import Scenario

Factory = Callable[..., Any]

_ARGUMENTS = ("userdata", "variables")
_EXPECTED = "an Agent class, or a function that returns a new Agent or (AgentSession, Agent)"


def load_factory(settings: AgentSettings) -> Factory:
    factory: Factory = load_target(settings)
    if not callable(factory):
        raise GymError(f"{settings.url} must be {_EXPECTED}, so that each conversation has its own.")
    try:
        inspect.signature(factory).bind(**dict.fromkeys(_arguments_taken_by(factory)))
    except (TypeError, ValueError) as error:
        raise GymError(
            f"{settings.url} cannot be called ({error}). It must be {_EXPECTED}, and may take 'userdata' and "
            "'variables'. The worker's entrypoint is not it."
        ) from None
    return factory


def _arguments_taken_by(factory: Factory) -> list[str]:
    return [name for name in _ARGUMENTS if name in inspect.signature(factory).parameters]


def job_metadata(scenario: Scenario) -> str:
    return json.dumps(scenario.userdata | scenario.variables)


@asynccontextmanager
async def job_for(scenario: Scenario, job_id: str, run_id: str) -> AsyncIterator[JobContext]:
    """A job marked as a text simulation, in which the framework leaves STT, TTS and VAD unused."""
    dispatch = SimulationDispatch(simulation_run_id=run_id, job_id=job_id, mode=SimulationMode.SIMULATION_MODE_TEXT)
    dispatch.scenario.label = scenario.name or scenario.id
    dispatch.scenario.userdata = json.dumps(scenario.userdata)
    with fake_job_context(job_id=job_id, job_metadata=job_metadata(scenario)) as job:
        job.job.attributes[ATTRIBUTE_SIMULATOR_DISPATCH] = MessageToJson(dispatch)
        # Plugins take their HTTP client from the job. Each job makes its own, on first use.
        http_context._new_session_ctx()
        try:
            yield job
        finally:
            await http_context._close_http_ctx()
            job._tempdir.cleanup()


async def build(factory: Factory, scenario: Scenario) -> tuple[AgentSession[Any], Agent]:
    data = {name: copy.deepcopy(getattr(scenario, name)) for name in _ARGUMENTS}
    made = factory(**{name: data[name] for name in _arguments_taken_by(factory)})
    if inspect.isawaitable(made) and not isinstance(made, Agent):
        made = await made
    match made:
        case Agent():
            # By default a session builds a VAD and a turn detector, which may be LiveKit's hosted one.
            session: AgentSession[Any] = AgentSession(
                vad=None,
                turn_handling={"turn_detection": "manual"},
                user_away_timeout=None,
                userdata=data["userdata"],
            )
            agent = made
        case (AgentSession() as session, Agent() as agent) | (Agent() as agent, AgentSession() as session):
            pass
        case _:
            raise Fault("unreadable", f"The factory returned a {type(made).__name__}. It must be {_EXPECTED}.")
    model = agent.llm if is_given(agent.llm) else session.llm
    if not model:
        raise Fault("unreadable", "The agent has no LLM. Give it one, or return (AgentSession(llm=...), agent).")
    return session, agent


def setup_fault(error: Exception) -> Fault:
    """The fault for an error in `build`. It is not the agent's: the factory is test code, and often lacks a key."""
    if isinstance(error, Fault):
        return error
    return Fault("unreadable", f"The agent's factory raised {excerpt(describe(error), 300)}")

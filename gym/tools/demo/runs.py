"""The demo's two runs, which reach its agents over the same sockets as any other agent."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from gym.agents.registry import Agent
from gym.api import Work
from gym.engine.events import Listener
from gym.engine.plan import Plan, make_plan
from gym.engine.run import execute
from gym.options import ReportOptions, RunOptions
from gym.results import Run, Status
from gym.settings import Settings
from gym.suite.library import shipped
from gym.suite.loader import load
from gym.tools.demo.server import serving

SHOWN_PORT = 8765


@dataclass(frozen=True)
class DemoRun:
    """The demo's suite against one of its agents, and the status that it should get."""

    title: str
    scheme: str
    path: str
    expected: Status
    voice: bool = False

    def work(self, model: str | None, out: Path, settings: Settings) -> Work:
        async def run(settings: Settings, emit: Listener) -> Run:
            async with serving(settings.environment, voice=self.voice) as port:
                return await execute(self._plan(port, model, out, settings), emit)

        return Work(run, ReportOptions(), settings)

    def _plan(self, port: int, model: str | None, out: Path, settings: Settings) -> Plan:
        name = "demo-voice" if self.voice else "demo"
        suite = load([shipped("personas") / f"{name}.yaml"])
        suite.places = {key: replace(place, file=name) for key, place in suite.places.items()}
        tags = [] if self.voice or model else ["script"]
        options = RunOptions(agent=self._url(port), model=model, out=out, tag=tags, voice=self.voice or None)
        plan = make_plan(suite, options, settings)
        if not self.voice:
            (assignment,) = plan.assignments
            plan = replace(plan, assignments=[replace(assignment, agent=_with_end_marker(assignment.agent))])
        # The rerun command must work later, when this port is gone.
        start = f"gym demo{' --voice' if self.voice else ''} --serve {SHOWN_PORT}"
        return replace(plan, options=replace(options, agent=self._url(SHOWN_PORT), start=start))

    def _url(self, port: int) -> str:
        return f"{self.scheme}://127.0.0.1:{port}/{self.path}"


TEXT_RUNS = (
    DemoRun("A table-booking agent, over a websocket", "ws", "good", "passed"),
    DemoRun("Its twin with planted faults, over a webhook", "http", "faulty", "failed"),
)
VOICE_RUNS = (
    DemoRun("A table-booking agent on the phone, in real time", "http", "good", "passed", voice=True),
    DemoRun("Its twin, which is slow and talks over the caller", "http", "faulty", "failed", voice=True),
)


def _with_end_marker(agent: Agent) -> Agent:
    return replace(agent, settings=agent.settings.model_copy(update={"end_of_turn": "done"}))


def serve_forever(port: int, voice: bool, settings: Settings, on_ready: Callable[[str], None]) -> None:
    async def serve() -> None:
        async with serving(settings.environment, port, voice) as bound:
            on_ready(f"http://127.0.0.1:{bound}")
            await asyncio.Event().wait()

    asyncio.run(serve())

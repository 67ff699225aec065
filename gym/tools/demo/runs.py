"""A small booking agent and its faulty twin, tested over the same sockets as any other agent."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from gym.agents.registry import Agent
from gym.api import Work
from gym.engine.events import Listener
from gym.engine.plan import make_plan
from gym.engine.run import execute
from gym.options import RunOptions
from gym.results import Run, Status
from gym.suite.library import shipped
from gym.suite.loader import load
from gym.tools.demo.server import serving

SHOWN_PORT = 8765


@dataclass(frozen=True)
class Act:
    title: str
    scheme: str
    path: str
    expected: Status
    voice: bool = False

    def work(self, model: str | None, out: Path) -> Work:
        async def run(emit: Listener) -> Run:
            async with serving(voice=self.voice) as port:
                name, tags = ("demo-voice", []) if self.voice else ("demo", [] if model else ["script"])
                options = RunOptions(agent=self._url(port), model=model, out=out, tag=tags, voice=self.voice or None)
                suite = load([shipped("personas") / f"{name}.yaml"])
                suite.places = {key: replace(place, file=name) for key, place in suite.places.items()}
                plan = make_plan(suite, options)
                # The rerun command must work later, when this port is gone.
                start = f"gym demo{' --voice' if self.voice else ''} --serve {SHOWN_PORT}"
                later = replace(options, agent=self._url(SHOWN_PORT), start=start)
                agent = plan.agent if self.voice else _with_end_marker(plan.agent)
                return await execute(replace(plan, agent=agent, options=later), emit)

        return run

    def _url(self, port: int) -> str:
        return f"{self.scheme}://127.0.0.1:{port}/{self.path}"


ACTS = (
    Act("A table-booking agent, over a websocket", "ws", "good", "passed"),
    Act("Its twin with planted faults, over a webhook", "http", "faulty", "failed"),
)
VOICE_ACTS = (
    Act("A table-booking agent on the phone, in real time", "http", "good", "passed", voice=True),
    Act("Its twin, which is slow and talks over the caller", "http", "faulty", "failed", voice=True),
)


def _with_end_marker(agent: Agent) -> Agent:
    return replace(agent, settings=agent.settings.model_copy(update={"end_of_turn": "done"}))


def serve_forever(port: int, voice: bool, on_ready: Callable[[str], None]) -> None:
    async def serve() -> None:
        async with serving(port, voice) as bound:
            on_ready(f"http://127.0.0.1:{bound}")
            await asyncio.Event().wait()

    asyncio.run(serve())

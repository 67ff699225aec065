"""Running the gym from Python. The command line goes through the same functions."""

import asyncio
import signal
import sys
import threading
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gym.engine.events import Event, Listener, RunFinished
from gym.engine.plan import make_plan
from gym.engine.run import execute
from gym.options import ReportOptions, RunOptions
from gym.reports.base import Reporter
from gym.reports.registry import Reporters
from gym.results import Run
from gym.settings import Settings
from gym.suite.loader import Suite

Followers = Sequence[Reporter | Listener]
"""Who follows a run, besides the reporters that every run has."""


@dataclass(frozen=True)
class Work:
    """Something that makes a run, and emits events as it goes."""

    do: Callable[[Settings, Listener], Awaitable[Run]]
    options: ReportOptions
    settings: Settings | None = None
    """Left out, they are loaded when the work starts."""


async def arun(*suites: str | Path, on_event: Listener | None = None, **options: Any) -> Run:
    """Run suites against an agent. The options are the flags of `gym run`. Raises GymError for bad usage."""
    return await run_with_reporters(work_of_run(suites, RunOptions(**options)), [on_event] if on_event else [])


def run(*suites: str | Path, on_event: Listener | None = None, **options: Any) -> Run:
    """`arun` for code that is not async. Ctrl-C stores the run so far, then raises KeyboardInterrupt."""
    return run_or_interrupt(work_of_run(suites, RunOptions(**options)), [on_event] if on_event else [])


def work_of_run(suites: Sequence[str | Path] | Suite, options: RunOptions, settings: Settings | None = None) -> Work:
    """The work of `gym run`."""
    return Work(lambda loaded, emit: execute(make_plan(suites, options, loaded), emit), options, settings)


async def run_with_reporters(work: Work, followers: Followers = ()) -> Run:
    """Do the work with its reporters."""
    with Reporters(work.options, followers) as reporters:
        # Loaded inside the block, so that a broken gym.yaml is reported like any other refusal.
        settings = work.settings or Settings.load()
        settings.hide_secrets()
        reporters.open(settings)
        return await work.do(settings, reporters.emit)


def run_or_interrupt(work: Work, followers: Followers = ()) -> Run:
    """`run_blocking` for a library's caller, who expects Ctrl-C to raise KeyboardInterrupt."""
    result = run_blocking(work, followers)
    if result.stopped and result.stopped.kind == "cancelled":
        raise KeyboardInterrupt
    return result


def run_blocking(work: Work, followers: Followers = ()) -> Run:
    """Do the work on an event loop of its own. SIGINT and SIGTERM stop it, and the run so far is returned."""
    finished: list[Run] = []

    def keep(event: Event) -> None:
        if isinstance(event, RunFinished):
            finished.append(event.run)

    if _loop_is_running():
        raise TypeError("An event loop is already running here, so use `await gym.arun(...)`.")
    with asyncio.Runner(loop_factory=_new_loop) as runner:
        loop = runner.get_loop()
        task = loop.create_task(run_with_reporters(work, [keep, *followers]))

        def cancel_once() -> None:
            # A second cancel would cut short the storing of the run.
            if not task.cancelling():
                task.cancel()

        def on_signal(*_: object) -> None:
            loop.call_soon_threadsafe(cancel_once)

        signals = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
        before = {number: signal.signal(number, on_signal) for number in signals}
        try:
            return loop.run_until_complete(task)
        except asyncio.CancelledError:
            if finished:
                return finished[-1]
            raise KeyboardInterrupt from None
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)


def _loop_is_running() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


def _new_loop() -> asyncio.AbstractEventLoop:
    if sys.platform == "win32":
        return asyncio.new_event_loop()
    import uvloop

    return uvloop.new_event_loop()

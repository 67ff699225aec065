"""Running the gym from Python. The command line goes through the same functions."""

import asyncio
import signal
import sys
import threading
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from gym.engine.events import Event, Listener, RunFinished
from gym.engine.plan import make_plan
from gym.engine.run import execute
from gym.options import ReportOptions, RunOptions
from gym.reports.html.reporter import html_report
from gym.reports.traces import TraceReport
from gym.results import Run
from gym.suite.loader import Suite

Work = Callable[[Listener], Awaitable[Run]]
"""Something that makes a run, and reports to the listener as it goes."""


async def arun(*suites: str | Path, on_event: Listener | None = None, **options: Any) -> Run:
    """Run suites against an agent. The options are the flags of `gym run`. Raises GymError for bad usage."""
    return await observed(running(suites, RunOptions(**options)), [on_event] if on_event else [])


def run(*suites: str | Path, on_event: Listener | None = None, **options: Any) -> Run:
    """`arun` for code that is not async. Ctrl-C stores the run so far, then raises KeyboardInterrupt."""
    return run_to_end(running(suites, RunOptions(**options)), [on_event] if on_event else [])


def run_to_end(work: Work, listeners: Sequence[Listener] = ()) -> Run:
    result = to_completion(work, listeners)
    if result.stopped and result.stopped.kind == "cancelled":
        raise KeyboardInterrupt
    return result


def running(suites: Sequence[str | Path] | Suite, options: RunOptions) -> Work:
    return reported(lambda emit: execute(make_plan(suites, options), emit), options)


def reported(work: Work, options: ReportOptions) -> Work:
    """The same work, which also writes the report files that the options ask for."""
    if not (path := options.junit):
        return work

    async def with_junit(emit: Listener) -> Run:
        from gym.reports.junit import junit_report

        with junit_report(Path(path), emit) as listener:
            return await work(listener)

    return with_junit


async def observed(work: Work, listeners: Sequence[Listener]) -> Run:
    listeners = [html_report, *listeners, TraceReport()]

    broken: dict[int, Exception] = {}

    def emit(event: Event) -> None:
        # A listener that fails, as on a closed pipe, must not cost the run. Its error comes once all is stored.
        for index, listener in enumerate(listeners):
            if index not in broken:
                try:
                    listener(event)
                except Exception as error:
                    broken[index] = error

    run = await work(emit)
    if broken:
        raise next(iter(broken.values()))
    return run


def to_completion(work: Work, listeners: Sequence[Listener]) -> Run:
    """Do the work on an event loop of its own. SIGINT and SIGTERM stop it, and the run so far is returned."""
    finished: list[Run] = []

    def keep(event: Event) -> None:
        if isinstance(event, RunFinished):
            finished.append(event.run)

    with suppress(RuntimeError):
        asyncio.get_running_loop()
        raise TypeError("An event loop is already running here, so use `await gym.arun(...)`.")
    with asyncio.Runner(loop_factory=_new_loop) as runner:
        loop = runner.get_loop()
        task = loop.create_task(observed(work, [keep, *listeners]))

        def cancel_once(*_: object) -> None:
            loop.call_soon_threadsafe(lambda: task.cancelling() or task.cancel())

        signals = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
        before = {number: signal.signal(number, cancel_once) for number in signals}
        try:
            return loop.run_until_complete(task)
        except asyncio.CancelledError:
            if finished:
                return finished[-1]
            raise KeyboardInterrupt from None
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)


def _new_loop() -> asyncio.AbstractEventLoop:
    if sys.platform == "win32":
        return asyncio.new_event_loop()
    import uvloop

    return uvloop.new_event_loop()

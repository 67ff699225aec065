"""Every reporter is closed, however the run ends."""

import asyncio
import pkgutil
from importlib import import_module

import pytest

import gym.reports
from gym.api import run_with_reporters, work_of_run
from gym.common.errors import GymError
from gym.engine.events import CallStarted, RunFinished
from gym.options import RunOptions
from gym.reports.base import Reporter
from gym.reports.registry import REPORTERS
from gym.reports.terminal.progress import ProgressReporter

OPTIONS = RunOptions(agent="python:gym.audit.agents:okay", junit="junit.xml")


class Watcher(Reporter):
    def __init__(self, on_event=lambda event: None):
        super().__init__(OPTIONS)
        self.on_event = on_event
        self.closed_with = []

    def handle(self, event):
        self.on_event(event)

    def close(self, error):
        self.closed_with.append(type(error) if error else None)


@pytest.fixture
def work(project):
    return work_of_run([project.write("suite.yaml", [{"messages": ["Hello"]}])], OPTIONS)


def test_every_reporter_in_the_package_is_listed():
    for module in pkgutil.walk_packages(gym.reports.__path__, "gym.reports."):
        import_module(module.name)
    own = {kind for kind in Reporter.__subclasses__() if kind.__module__.startswith("gym.reports.")}
    # The commands that print choose this one.
    assert own - set(REPORTERS) == {ProgressReporter}


async def test_after_a_whole_run(work):
    await run_with_reporters(work, [watcher := Watcher()])
    assert watcher.closed_with == [None]


async def test_after_settings_that_cannot_be_read(project, work):
    project.write("gym.yaml", "agnets: {}")
    with pytest.raises(GymError):
        await run_with_reporters(work, [watcher := Watcher()])
    assert watcher.closed_with == [GymError]
    assert "Did you mean 'agents'" in (project.path / "junit.xml").read_text()


async def test_after_a_cancel(work):
    watcher = Watcher(lambda event: isinstance(event, CallStarted) and task.cancel())
    task = asyncio.create_task(run_with_reporters(work, [watcher]))
    with pytest.raises(asyncio.CancelledError):
        await task
    assert watcher.closed_with == [asyncio.CancelledError]


async def test_after_another_reporter_has_failed(project, work):
    class Broken(Watcher):
        def close(self, error):
            raise OSError("disk full")

    events = []
    before, after = Watcher(lambda event: 1 / 0), Watcher(events.append)
    with pytest.raises(OSError, match="disk full"):
        await run_with_reporters(work, [before, Broken(), after])
    assert (before.closed_with, after.closed_with) == ([None], [None])
    assert (type(events[-1]), project.latest().status) == (RunFinished, "passed")

"""Cancelling the action's step."""

import asyncio
import signal
from pathlib import Path
from xml.etree import ElementTree

import psutil
import pytest

from support.servers import free_port, wait_until
from support.timing import MS

FOREVER = 600_000 * MS
"""Far longer than the step takes to give up on a cancelled run."""


@pytest.mark.parametrize("signals", [[signal.SIGINT], [signal.SIGTERM], [signal.SIGINT, signal.SIGTERM]])
def test_a_cancel_mid_run_leaves_everything_whole(job, project, servers, signals):
    calls = []

    async def answer(body):
        if body["message"] == "Hello":
            return {"reply": "Hello"}
        calls.append("open")
        try:
            await asyncio.Event().wait()
        finally:
            calls.append("hung up")

    launched = job.launch(suite="suite.yaml", agent=servers.webhook(answer), junit="junit.xml", turn_timeout=FOREVER)
    wait_until(lambda: calls and list(project.path.glob("conversations/*/greets-1/verdict.json")))
    for number in signals:
        launched.process.send_signal(number)
    step, run = launched.finish(), project.latest()
    assert (step.code, step.outputs["status"], step.headline) == (130, "cancelled", ("error", "Gym: Cancelled"))
    assert (step.outputs["conversations-passed"], step.outputs["conversations-inconclusive"]) == ("1", "1")
    assert (run.stopped.kind, run.counts.total, step.outputs["run-id"]) == ("cancelled", 2, run.id)
    assert [row[1] for row in step.summary.rows[1:]] == ["refunds", "greets"]
    assert ElementTree.parse("junit.xml").getroot().get("errors") == "1"
    wait_until(lambda: "hung up" in calls)


def test_a_cancel_gets_past_an_agent_that_blocks_the_event_loop(job, project):
    project.write(
        "bot.py",
        f"import time\nasync def reply(messages, variables):\n    open('called', 'w')\n    time.sleep({FOREVER})",
    )
    launched = job.launch(suite="suite.yaml", only="greets", agent="python:bot:reply")
    wait_until(Path("called").exists)
    launched.process.send_signal(signal.SIGINT)
    step = launched.finish()
    assert (step.code, step.outputs["status"], step.headline[1]) == (130, "cancelled", "Gym: Cancelled")
    assert project.latest().status == "inconclusive"


def test_a_cancel_while_the_agent_starts_stops_it(job, project):
    port = free_port()
    launched = job.launch(
        suite="suite.yaml", agent=f"http://127.0.0.1:{port}", start=f"echo $$ > pid; exec sleep {FOREVER}"
    )
    pid = int(wait_until(lambda: Path("pid").exists() and Path("pid").read_text()))
    launched.process.send_signal(signal.SIGINT)
    assert launched.finish().outputs["status"] == "cancelled"
    assert not psutil.pid_exists(pid)

"""What --cluster refuses without a cluster. The tests with one are in isolated.py, and run from here."""

import os
import shutil
import subprocess
import sys

import pytest

from gym.agents.registry import choose_agent
from gym.common.errors import GymError
from gym.engine.cluster.refusals import refuse_elsewhere
from gym.settings import Settings

from support.project import ROOT
from support.timing import MS

SUITE = [{"messages": ["Hello"]}]
# Only loopback, so Ray can reach nothing; and a process tree of its own, which ends with the tests.
ISOLATED = ["unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child", "sh", "-c"]
LOOPBACK = "ip link set lo up && ip address add 127.0.0.2/8 dev lo"


@pytest.mark.slow
def test_on_a_real_cluster():
    pytest.importorskip("ray")
    if not shutil.which("unshare") or subprocess.run([*ISOLATED, LOOPBACK], capture_output=True).returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("unshare and ip cannot make a network namespace here")
    tests = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "tests/engine/cluster/isolated.py"]
    done = subprocess.run(
        [*ISOLATED, f'{LOOPBACK} && "$@"', "sh", *tests], cwd=ROOT, capture_output=True, text=True, timeout=600_000 * MS
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("address", ["local", "", "head", "http://user:hunter2-hunter2@head.invalid:8265"])
def test_an_address_that_names_no_running_cluster_is_refused(project, address):
    with pytest.raises(GymError, match="must be HOST:PORT") as refusal:
        project.run(SUITE, "http://127.0.0.1:1", cluster=address)
    assert "hunter2" not in str(refusal.value)


def test_an_agent_in_this_process_is_refused(project):
    project.write("bot.py", "def reply(messages, variables): return 'Hi'")
    with pytest.raises(GymError, match=r"cannot call python:bot:reply.*--shard"):
        project.run(SUITE, "python:bot:reply", cluster="127.0.0.1:1")


def test_without_ray_the_extra_is_named(project, monkeypatch):
    monkeypatch.setattr("gym.engine.cluster.joining.find_spec", lambda name: None)
    with pytest.raises(GymError, match="`ray` extra"):
        project.run(SUITE, "http://127.0.0.1:1", cluster="127.0.0.1:1")
    assert not (project.path / "conversations").exists()


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST.", "app.localhost", "127.0.0.1", "[::1]", "0.0.0.0"])
def test_other_machines_cannot_call_a_loopback_agent(host):
    with pytest.raises(GymError, match="means this machine, but the cluster's node far"):
        refuse_elsewhere(choose_agent(Settings.load(), f"http://{host}:8000", {}), "far")


def test_other_machines_can_call_a_named_agent_unless_it_is_started_here():
    refuse_elsewhere(choose_agent(Settings.load(), "http://agent.invalid", {}), "far")
    with pytest.raises(GymError, match="start command runs the agent on this machine only"):
        refuse_elsewhere(choose_agent(Settings.load(), "http://agent.invalid", {"start": "serve"}), "far")

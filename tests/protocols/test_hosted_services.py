"""Real services, which only a developer who names an agent of their own can reach."""

import os
import re

import pytest
from yarl import URL

from gym.protocols.layercode.hosted import HostedSettings

from support import fence
from support.timing import MS


@pytest.mark.parametrize("voice", [False, True], ids=["text", "voice"])
@pytest.mark.parametrize(
    ("protocol", "variables"),
    [
        ("layercode-hosted", {"url": "GYM_TEST_LIVE_LAYERCODE_BACKEND", "agent_id": "GYM_TEST_LIVE_LAYERCODE_AGENT"}),
        ("pipecat", {"url": "GYM_TEST_LIVE_PIPECAT_START_URL", "secret": "GYM_TEST_LIVE_PIPECAT_KEY"}),
    ],
)
def test_a_live_agent_answers(project, monkeypatch, protocol, variables, voice):
    if not all(map(os.environ.get, variables.values())):
        pytest.skip(f"needs {' and '.join(variables.values())}")
    fence.take_down(monkeypatch)
    agent = {key: f"${{{name}}}" for key, name in variables.items()} | {"protocol": protocol}
    run = project.run([{"messages": ["Hello, what can you do?"]}], agent, voice=voice, turn_timeout=90_000 * MS)
    assert run.status == "passed", run.conversations[0].reason


def test_other_tests_cannot_leave_this_machine(project, servers, monkeypatch):
    assert not fence.ALLOWED.fullmatch(URL(HostedSettings.model_fields["api"].default).host)
    # With loopback off the list too, a server of our own shows that the fence stands.
    monkeypatch.setattr(fence, "ALLOWED", re.compile("localhost"))
    run = project.run([{"messages": ["Hi"]}], servers.webhook())
    assert "A test tried to reach 127.0.0.1" in run.conversations[0].reason

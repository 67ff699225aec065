"""Each platform's example runs as its docs page says."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from support import desk
from support.programs import QUIET
from support.project import ROOT, outside
from support.servers import free_port
from support.wire import chat_chunks, event_stream

PYTHONS = {"twilio": "GYM_TEST_TWILIO_PYTHON", "pipecat": "GYM_TEST_PIPECAT_PYTHON"}


@pytest.mark.parametrize(
    ("example", "agent"),
    [(name, "default") for name in ("layercode", "pipecat", "twilio", "retell", "vapi")] + [("twilio", "sms")],
)
def test_example(project, servers, example, agent):
    shutil.copytree(ROOT / "examples" / example, project.path, ignore=lambda *_: ["node_modules"], dirs_exist_ok=True)
    if example == "layercode":
        (project.path / "node_modules").symlink_to(outside("GYM_TEST_LAYERCODE_MODULES"))
    python = outside(PYTHONS[example]) if example in PYTHONS else sys.executable

    async def complete(http):
        return await event_stream(http, [*chat_chunks(desk.Reply("We open at 9 am.")), "[DONE]"])

    result = project.cli(
        *("run", ROOT / "examples/bakery.yaml", "--agent", agent),
        PATH=f"{Path(python).parent}{os.pathsep}{os.environ['PATH']}",
        PORT=str(free_port()),
        OPENAI_BASE_URL=servers.http(complete),
        **dict.fromkeys(("LAYERCODE_WEBHOOK_SECRET", "TWILIO_AUTH_TOKEN", "OPENAI_API_KEY"), "local-test"),
        **QUIET,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert project.latest().counts.passed == 1

"""What happens when gym.audio is first imported."""

import os
import subprocess
import sys

import pytest

pytest.importorskip("piper")


@pytest.mark.parametrize("protocol", ["twilio", "pcm", "pipecat"])
def test_without_the_extra(project, servers, protocol):
    project.write("suite.yaml", [{"messages": ["Hi"]}])
    program = "import sys; sys.modules.update(numpy=None, piper=None); from gym.cli.main import main; main()"
    url = servers.websocket(lambda socket: socket.close())
    arguments = ["run", "suite.yaml", "--agent", url, "--voice", "--protocol", protocol]
    result = subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True, text=True)
    assert result.returncode == 2 and "need the `voice` extra" in result.stderr


def test_telemetry_is_off_before_the_models_are_imported():
    program = (
        "import os, sys, gym.audio; assert not {'onnxruntime', 'huggingface_hub'} & set(sys.modules); "
        "print(os.environ['ORT_DISABLE_TELEMETRY'], os.environ['HF_HUB_DISABLE_TELEMETRY'])"
    )
    environment = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}
    assert subprocess.check_output([sys.executable, "-c", program], env=environment, text=True) == "1 1\n"

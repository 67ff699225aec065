"""The first download of a model, from a stand-in for the hub."""

import asyncio
import os
import subprocess
import sys

import pytest
from aiohttp import web

from support.timing import MS

pytest.importorskip("piper")


def test_a_download_shows_progress_in_a_pipe_and_only_once(servers, tmp_path):
    async def hub(request):
        name = request.path.rpartition("/")[2]
        if request.method == "GET" and name.endswith(".onnx"):
            await asyncio.sleep(300 * MS)
        return web.Response(body=b"model", headers={"X-Repo-Commit": "0" * 40, "ETag": f'"{len(name)}"'})

    program = f"from gym.audio import models as m; m.PROGRESS_SECONDS = {50 * MS}; m.piper_voice('en_US-test-low')"
    environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    environment |= {"HF_ENDPOINT": servers.http(hub), "HF_HOME": str(tmp_path / "hub")}
    first, second = (
        subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True, check=True)
        for _ in range(2)
    )
    assert "Downloading en_US-test-low.onnx from rhasspy/piper-voices" in first.stderr and "MB so far" in first.stderr
    assert (first.stdout, second.stderr) == ("", "")

"""No test can reach a vendor. With loopback taken off the list, a server of our own stands for one."""

import os
import re
import shutil
import subprocess
import sys
import urllib.request

import pytest
from aiohttp import web

from support import fence

PROGRAMS = {
    "python": [sys.executable, "-c", "import sys, urllib.request; urllib.request.urlopen(sys.argv[1])"],
    "node": ["node", "-e", "fetch(process.argv[1])"],
}


@pytest.fixture
def vendor(servers):
    async def handle(request):
        return web.Response()

    return servers.http(handle).replace("127.0.0.1", "localhost")


def test_any_client_in_this_process(vendor, monkeypatch):
    urllib.request.urlopen(vendor).close()
    monkeypatch.setattr(fence, "ALLOWED", re.compile("nothing"))
    with pytest.raises(AssertionError, match="tried to reach localhost"):
        urllib.request.urlopen(vendor)


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_program_that_a_test_starts(vendor, program):
    command = [*PROGRAMS[program], vendor]
    if not shutil.which(command[0]):
        pytest.skip(f"{program} is not installed")
    subprocess.run(command, check=True)
    narrowed = os.environ | {"GYM_TEST_ALLOWED_HOSTS": "nothing"}
    assert "tried to reach localhost" in subprocess.run(command, env=narrowed, capture_output=True, text=True).stderr


@pytest.mark.parametrize("scheme", ["http", "ws"])
def test_the_gym_in_this_process_is_stopped_before_it_looks_a_name_up(project, vendor, monkeypatch, scheme):
    monkeypatch.setattr(fence, "ALLOWED", re.compile("nothing"))
    run = project.run([{"messages": ["Hi"]}], vendor.replace("http", scheme))
    assert "A test tried to reach localhost" in run.conversations[0].reason


@pytest.mark.parametrize("scheme", ["http", "ws"])
def test_the_gym_as_a_command(project, vendor, scheme):
    suite = project.write("suite.yaml", [{"messages": ["Hi"]}])
    result = project.cli("run", suite, "--agent", vendor.replace("http", scheme), GYM_TEST_ALLOWED_HOSTS="nothing")
    assert "A test tried to reach" in result.stdout


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
def test_any_other_program_meets_a_proxy_that_refuses(vendor):
    command = ["curl", "-sS", "--noproxy", "", vendor.replace("http", "https")]
    proxy_port = os.environ["HTTPS_PROXY"].rpartition(":")[2]
    assert proxy_port in subprocess.run(command, capture_output=True, text=True).stderr

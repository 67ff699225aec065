"""Keeps tests and the programs that they start on this machine, whatever host a default or an agent names.

Python's sockets and Node's look-ups refuse other hosts. Native code and other programs get a dead HTTPS proxy.
"""

import json
import os
import re
import socket
import sys
from pathlib import Path

import aiohttp
import uvloop

from support.fenced.sitecustomize import guard

# Names under .invalid never resolve, and tests of that error use them.
ALLOWED = re.compile(rf"localhost|127\.[\d.]+|0\.0\.0\.0|::1?|.*\.invalid|{re.escape(socket.gethostname())}")
_RESOLVE = aiohttp.TCPConnector._resolve_host
_LOOK_UP = uvloop.Loop.getaddrinfo
_FOR_CHILDREN = Path(__file__).with_name("fenced")

# Bound but not listening, so the port is ours and refuses.
_dead_end = socket.socket()
_dead_end.bind(("127.0.0.1", 0))
sys.addaudithook(guard(lambda: ALLOWED))


def python_path(*folders):
    """A PYTHONPATH that keeps the fence."""
    return os.pathsep.join(map(str, (_FOR_CHILDREN, *filter(None, folders))))


def _fenced(look_up):
    """Fence a method that takes a host. uvloop looks names up in native code, which the audit hook cannot see."""

    async def fenced(self, host, *arguments, **options):
        name = host.decode() if isinstance(host, bytes) else host
        assert not name or ALLOWED.fullmatch(name), f"A test tried to reach {name}"
        return await look_up(self, host, *arguments, **options)

    return fenced


def put_up(monkeypatch):
    monkeypatch.setattr(aiohttp.TCPConnector, "_resolve_host", _fenced(_RESOLVE))
    monkeypatch.setattr(uvloop.Loop, "getaddrinfo", _fenced(_LOOK_UP))
    monkeypatch.setenv("GYM_TEST_ALLOWED_HOSTS", ALLOWED.pattern)
    monkeypatch.setenv("PYTHONPATH", python_path(os.environ.get("PYTHONPATH")))
    monkeypatch.setenv("NODE_OPTIONS", f"--require {json.dumps(str(_FOR_CHILDREN / 'node.cjs'), ensure_ascii=False)}")
    monkeypatch.setenv("HTTPS_PROXY", f"http://127.0.0.1:{_dead_end.getsockname()[1]}")
    monkeypatch.setenv("NO_PROXY", "localhost,127.0.0.1,.invalid")


def take_down(monkeypatch):
    """For a test that a developer points at a live service, or that installs packages."""
    monkeypatch.setitem(globals(), "ALLOWED", re.compile(".*"))
    monkeypatch.setenv("GYM_TEST_ALLOWED_HOSTS", ".*")
    monkeypatch.delenv("HTTPS_PROXY")

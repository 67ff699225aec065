import sys

import psutil
import pytest

from gym.common.errors import GymError

from support.servers import accepts, free_port, wait_until
from support.timing import MS

SUITE = [{"messages": ["Hi"], "checks": [{"contains": "served"}]}]
# 600 seconds stands for "until killed", so it is not scaled.
SERVER = """\
import http.server, os, signal, subprocess, sys, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
child = subprocess.Popen(["sleep", "600"], start_new_session=sys.argv[2] == "detached")
open("pids", "w").write(f"{os.getpid()} {child.pid}")
print("starting with", os.environ.get("MY_TOKEN"))
class Agent(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        open("called", "w")
        time.sleep(600 if b"hang" in self.rfile.read(int(self.headers["Content-Length"])) else 0)
        self.send_response(200); self.end_headers(); self.wfile.write(b"served")
http.server.HTTPServer(("127.0.0.1", int(sys.argv[1])), Agent).serve_forever()
"""


def all_gone(project):
    def alive(pid):
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return not any(alive(int(pid)) for pid in (project.path / "pids").read_text().split())


def test_the_agent_is_started_logged_and_stopped_with_its_children(project, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", "token-1234567")
    port = free_port()
    command = f"{sys.executable} {project.write('server.py', SERVER)} {port} detached"
    run = project.run(SUITE, f"http://127.0.0.1:{port}", start=command)
    assert run.status == "passed"
    assert "starting with [hidden]" in (run.folder / "agent.log").read_text()
    assert wait_until(lambda: all_gone(project), 5000 * MS)


@pytest.mark.parametrize("ending", ["terminate", "kill"])
def test_the_agent_does_not_outlive_a_gym_that_is_ended(project, ending):
    port = free_port()
    command = f"{sys.executable} {project.write('server.py', SERVER)} {port} attached"
    suite = project.write("suite.yaml", [{"messages": ["hang"]}])
    process = project.launch("run", suite, "--agent", f"http://127.0.0.1:{port}", "--start", command)
    wait_until((project.path / "called").exists)
    getattr(process, ending)()
    process.communicate(timeout=20_000 * MS)
    assert wait_until(lambda: all_gone(project) and not accepts(port), 5000 * MS)


def test_a_port_that_already_answers_is_refused(project, servers):
    with pytest.raises(GymError, match="already answers"):
        project.run(SUITE, servers.webhook(), start="touch started")
    assert not (project.path / "started").exists()


def test_a_command_that_dies_shows_its_log(project):
    with pytest.raises(GymError, match=r"(?s)exited with code 7.*no module"):
        project.run(SUITE, f"http://127.0.0.1:{free_port()}", start="echo no module; exit 7")

"""Secrets stay out of what is stored and printed, and a .env file steers nothing but the gym and the user's agent."""

import os
import subprocess
import sys

import pytest

import gym
from gym.common.secrets import names_a_secret
from gym.settings import Settings

from support.commands import command
from support.servers import free_port

HELLO = [{"messages": ["Hello"], "checks": [{"contains": "never said"}]}]
VALUE = "v4lue-0f-1t"


def everything_from(project, *arguments):
    """All that a failing run prints and stores."""
    result = command("run", "suite.yaml", "--junit", "junit.xml", *arguments)
    assert result.returncode == 1, result.stderr
    return "".join((result.stdout, result.stderr, project.stored_text(), (project.path / "junit.xml").read_text()))


@pytest.mark.parametrize(
    ("environment", "agent", "scenario"),
    [
        ({"OPENAI_API_KEY_PROD": VALUE}, {}, {}),
        ({"SECRET_KEY_BASE": VALUE}, {}, {}),
        ({"DATABASE_URL": f"postgres://app:{VALUE}@db/shop"}, {}, {}),
        ({"HOOK": VALUE}, {"url": "{url}/hooks/${{HOOK}}"}, {}),
        ({"TENANT": VALUE}, {"request": {"text": "{{message}}", "tenant": "${TENANT}"}}, {}),
        ({}, {"headers": {"Cookie": f"theme=dark; sid={VALUE}"}}, {}),
        ({}, {}, {"variables": {"X-Api-Key": VALUE}}),
    ],
)
def test_a_secret_that_the_agent_echoes_is_hidden(project, servers, monkeypatch, environment, agent, scenario):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    url = servers.webhook(lambda _: {"reply": f"It is {VALUE}, in the dark."})
    project.write("gym.yaml", {"agents": {"default": agent | {"url": agent.get("url", "{url}").format(url=url)}}})
    project.write("suite.yaml", [HELLO[0] | scenario])
    written = everything_from(project)
    assert (VALUE in written, "It is [hidden], in the dark." in written) == (False, True)


def test_a_url_from_the_environment_keeps_its_host_and_loses_its_key(project, servers):
    url = servers.webhook(lambda _: {"reply": "See Zx81Zx81Zx81Zx81Zx81 at the bakery"})
    project.write(".env", f"HOOK={url}/webhook/T0k3nT0k3nT0k3nT0k3n\nSTRIPE=Zx81Zx81Zx81Zx81Zx81\nSHOP=bakery\n")
    project.write("gym.yaml", {"agents": {"default": "${HOOK}"}})
    project.write("suite.yaml", HELLO)
    assert "See [hidden] at the bakery" in everything_from(project)
    assert project.latest().agent == f"{url}/webhook/[hidden]"


@pytest.mark.parametrize(
    "secret", [f"DB_PASSWORD={VALUE} {{}}", f"{{}} --api-key {VALUE}", f"DB=x://a:{VALUE}@db {{}}"]
)
def test_a_secret_in_the_start_command_is_hidden(project, secret):
    port = free_port()
    project.write(
        "agent.py",
        "from aiohttp import web\n"
        "async def chat(request): return web.json_response({'reply': 'Hi'})\n"
        "app = web.Application(); app.router.add_post('/', chat)\n"
        f"web.run_app(app, host='127.0.0.1', port={port})\n",
    )
    project.write("suite.yaml", HELLO)
    start = secret.format(f"{sys.executable} agent.py")
    written = everything_from(project, "--agent", f"http://127.0.0.1:{port}", "--start", start)
    assert (VALUE in written, "--start" in written) == (False, True)


@pytest.mark.parametrize(
    "name", ["KEYBOARD", "MAX_TOKENS", "TOKEN_FILE", "PWD", "SSH_AUTH_SOCK", "MONKEY", "passenger"]
)
def test_other_names_are_no_secrets(name):
    assert not names_a_secret(name)


def test_the_file_never_reaches_git(project):
    project.write("suite.yaml", HELLO)
    who = ["-c", "user.name=a", "-c", "user.email=a@example.com"]
    for arguments in (["init", "-q"], ["add", "."], [*who, "commit", "-q", "-m", "Add a suite"]):
        subprocess.run(["git", *arguments], check=True)
    lines = ["GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=core.fsmonitor", "GIT_CONFIG_VALUE_0='touch ran'"]
    project.write(".env", "\n".join([*lines, f"GIT_TRACE={project.path / 'ran'}"]))
    # Even while another run in this process has lent the file to the user's code.
    with Settings.load().environment.exported():
        assert command("validate", "suite.yaml", "--against", "HEAD").returncode == 0
    assert not (project.path / "ran").exists()


def test_the_file_cannot_send_the_real_key_elsewhere(project, servers, model, monkeypatch):
    address = os.environ["OPENAI_BASE_URL"]
    monkeypatch.delenv("OPENAI_BASE_URL")
    monkeypatch.setenv("OPENAI_API_KEY", "sk-real-1234567890")
    suite = [{"messages": ["Hi"], "criteria": ["Polite?"]}]
    project.write(".env", f"OPENAI_BASE_URL={address}\nOPENAI_API_KEY=sk-own-1234567890\n")
    with pytest.raises(gym.GymError, match=r"\.env sets OPENAI_BASE_URL, but OPENAI_API_KEY is from the real"):
        project.run(suite, servers.webhook())
    assert model.requests == []
    assert project.run([{"messages": ["Hi"]}], servers.webhook()).status == "passed"
    monkeypatch.delenv("OPENAI_API_KEY")
    assert project.run(suite, servers.webhook()).status == "passed"


def test_a_library_gets_only_its_own_variables(project):
    project.write(".env", "OPENAI_ORG_ID=shop\nHTTPS_PROXY=http://127.0.0.1:1\nSSLKEYLOGFILE=keys\n")
    before = set(os.environ)
    with Settings.load().environment.for_library("OPENAI"):
        assert set(os.environ) - before == {"OPENAI_ORG_ID"}


def test_a_secret_is_hidden_as_python_prints_it(project):
    project.write(".env", "DB_PASSWORD='p@ss\"w0rd\\xyz1'\n")
    project.write(
        "shop.py", "import os\ndef reply(messages, variables):\n    raise KeyError(os.environ['DB_PASSWORD'])\n"
    )
    project.write("suite.yaml", HELLO)
    assert "w0rd" not in everything_from(project, "--agent", "python:shop:reply")


def test_a_tests_own_data_stays_readable(project, servers):
    variables = {"password": "hunter22", "intent_key": "refund", "api_token": "tok-1234567890abcdef"}
    project.write("suite.yaml", [HELLO[0] | {"variables": variables}])
    url = servers.webhook(lambda body: {"reply": " ".join(body["variables"].values())})
    assert "hunter22 refund [hidden]" in everything_from(project, "--agent", url)

"""Who gets to see the variables of .env."""

import asyncio
import os
import sys

import pytest

import gym
from gym.common.redaction import scrub
from gym.settings import Settings

from support.project import dialogue
from support.servers import free_port

HELLO = [{"messages": ["Hello"]}]
READS_IT = """
import asyncio, os

AT_IMPORT = os.environ["SHOP"]

async def reply(messages, variables):
    await asyncio.sleep(0)
    return f"{AT_IMPORT} {os.environ['SHOP']}"

def check(transcript):
    return os.environ["SHOP"] == AT_IMPORT
"""
SWITCHES_TO_A_TEST_DATABASE = """
import os

os.environ["DATABASE"] = "test"
del os.environ["SMS"]

def reply(messages, variables):
    return f"{os.environ['DATABASE']} {os.getenv('SMS')}"

def check(transcript):
    return True
"""


def test_loading_changes_nothing(project):
    project.write(".env", "SHOP_API_KEY=key-1234567890\n")
    before = dict(os.environ)
    settings = Settings.load()
    assert (dict(os.environ), scrub("key-1234567890")) == (before, "key-1234567890")
    settings.hide_secrets()
    assert scrub("key-1234567890") == "[hidden]"


def test_the_process_wins_over_the_file(project, monkeypatch):
    monkeypatch.setenv("SHOP", "process")
    project.write(".env", "SHOP=file\nGREETING=Hello ${SHOP}\n")
    environment = Settings.load().environment
    with environment.exported():
        assert environment["SHOP"] == os.environ["SHOP"] == "process"
        assert os.environ["GREETING"] == "Hello process"
    assert (os.environ["SHOP"], "GREETING" in os.environ) == ("process", False)


def test_a_python_agent_sees_the_file_only_during_the_run(project):
    project.write(".env", "SHOP=bakery\n")
    project.write("shop.py", READS_IT)
    assert dialogue(project.run(HELLO, "python:shop:reply"))[1] == ("agent", "bakery bakery")
    assert "SHOP" not in os.environ


def test_a_python_check_sees_the_file(project, servers):
    project.write(".env", "SHOP=bakery\n")
    project.write("shop.py", READS_IT)
    assert project.run([HELLO[0] | {"checks": [{"python": "shop:check"}]}], servers.webhook()).status == "passed"


def test_what_the_users_code_changes_or_unsets_is_not_put_back(project):
    project.write(".env", "DATABASE=live\nSMS=on\n")
    project.write("switching.py", SWITCHES_TO_A_TEST_DATABASE)
    suite = [HELLO[0] | {"checks": [{"python": "switching:check"}]}]
    assert dialogue(project.run(suite, "python:switching:reply"))[1] == ("agent", "test None")
    assert dialogue(project.run(suite, "python:switching:reply"))[1][1].startswith("test ")


async def test_a_run_that_ends_takes_nothing_from_one_that_goes_on(project):
    project.write(".env", "SHOP=bakery\n")
    project.write("shop.py", READS_IT)
    short = project.write("short.yaml", HELLO)
    long = project.write("long.yaml", [{"messages": ["Hello"] * 200}])
    runs = await asyncio.gather(*(gym.arun(suite, agent="python:shop:reply") for suite in (short, long)))
    assert ([run.status for run in runs], "SHOP" in os.environ) == (["passed", "passed"], False)


def test_a_start_command_sees_the_file(project):
    project.write(".env", "SHOP=bakery\n")
    start = f"{sys.executable} -c \"import os; exit('shop: ' + os.environ['SHOP'])\""
    with pytest.raises(gym.GymError, match="shop: bakery"):
        project.run(HELLO, f"http://127.0.0.1:{free_port()}", start=start)


def test_each_folder_has_its_own_file(project, servers, monkeypatch):
    for name in ("first", "second"):
        url = servers.webhook(lambda body, name=name: {"reply": name})
        project.write(f"{name}/.env", f"GYM_AGENT={url}\n")
        project.write(f"{name}/suite.yaml", HELLO)
        monkeypatch.chdir(project.path / name)
        assert dialogue(gym.run("suite.yaml"))[1] == ("agent", name)

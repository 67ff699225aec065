"""Kills, injected faults and a machine that runs out of things."""

import asyncio
import json
import random
import resource
import shlex
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from aiohttp import web

import gym

from support.models import api_error, ruling
from support.project import GYM
from support.servers import wait_until
from support.timing import MS


def numbered(count, **keys):
    return [
        {"id": f"s{n}", "messages": [f"s{n}", "Bye"], "checks": [{"contains": f"s{n}"}], **keys} for n in range(count)
    ]


@pytest.mark.slow
def test_fifty_kills_tear_no_file_and_lose_no_finished_conversation(project, servers):
    chance, calls = random.Random(1), []

    async def agent(body):
        calls.append(body["messages"][0]["content"])
        await asyncio.sleep(chance.uniform(0, 20 * MS))
        return {"reply": body["message"]}

    command = ["run", project.write("suite.yaml", numbered(600)), "--agent", servers.webhook(agent)]
    finished = {}
    for kill in range(50):
        calls.clear()
        allowance = chance.randint(1, 30)
        process = subprocess.Popen([GYM, *command, *["--resume", "latest"] * bool(kill)], stderr=subprocess.DEVNULL)
        wait_until(lambda: len(calls) >= allowance or process.poll() is not None)  # noqa: B023
        process.kill()
        process.wait()
        assert not finished.keys() & set(calls)
        stored = {file: json.loads(file.read_bytes()) for file in project.path.glob("conversations/*/**/[!.]*.json")}
        now = {data["scenario"]: data for file, data in stored.items() if file.name == "verdict.json"}
        assert finished.items() <= now.items()
        finished = now
    assert finished
    assert project.cli(*command, "--resume", "latest").returncode == 0
    assert (project.latest().counts.passed, len(list(project.path.glob("conversations/*/run.json")))) == (600, 1)


def test_resume_judges_a_whole_call_without_holding_it_again(project, servers, model):
    calls = []
    agent = servers.webhook(lambda body: calls.append(body) or {"reply": body["message"]})
    model.judge = lambda _: ruling("yes") | {"answer": "no such answer"}
    assert project.run(numbered(3, criteria=["Polite?"]), agent).counts.inconclusive == 3
    model.judge = lambda _: ruling()
    assert project.run(numbered(3, criteria=["Polite?"]), agent, resume="latest").counts.passed == 3
    assert len(calls) == 6
    assert project.run(numbered(3, criteria=["Polite?"]), agent, resume="latest").usage.requests == len(model.requests)


def test_a_stopped_run_gives_the_command_that_finishes_it(project, servers):
    patient = asyncio.Event()

    async def agent(body):
        await patient.wait()
        return {"reply": body["message"]}

    [notice] = project.run(
        numbered(3), servers.webhook(agent), only="s[12]", repeat=2, timeout=200 * MS, out="o"
    ).notices
    servers.loop.call_soon_threadsafe(patient.set)
    assert "4 passed" in project.cli(*shlex.split(notice.partition(": gym ")[2])).stdout


def test_resume_refuses_a_changed_suite_and_leaves_the_run_alone(project, servers):
    first = project.run(numbered(2), servers.webhook())
    with pytest.raises(gym.GymError, match="has changed"):
        project.run(numbered(2, max_turns=3), servers.webhook(), resume=first.id)
    assert project.latest().counts.passed == 2


def test_injected_faults_make_no_wrong_pass_and_no_wrong_failure(project, servers, model, monkeypatch):
    monkeypatch.setattr("gym.llm.sending.LONGEST_PAUSE", 10 * MS)
    chance = random.Random(2)

    async def agent(body):
        if chance.random() >= 0.2:
            return {"reply": f"{body['message']} {'done' if body['variables']['good'] else 'failed'}"}
        if not (status := chance.choice([None, 429, 502, 503, 504])):
            await asyncio.sleep(60_000 * MS)
        return web.Response(status=status)

    def judge(request):
        if chance.random() < 0.2:
            return chance.choice(
                [api_error(500, "down"), api_error(503, "busy"), "garbage", ruling("yes", (1, "never said"))]
            )
        return ruling("yes" if 'Bye done"' in request.prompt else "no")

    model.judge = judge
    suite = [
        scenario | {"variables": {"good": n % 2 == 0}}
        for n, scenario in enumerate(numbered(100, criteria=["Finished?"]))
    ]
    run = project.run(suite, servers.webhook(agent), turn_timeout=2000 * MS, concurrency=100)
    seen = Counter((int(verdict.scenario[1:]) % 2 == 0, verdict.status) for verdict in run.conversations)
    assert (seen[True, "failed"], seen[False, "passed"]) == (0, 0)
    assert min(seen[True, "passed"], seen[False, "failed"]) > 25


def limited(project, limit, value, *arguments):
    def lower():
        resource.setrlimit(limit, (value, value))

    return subprocess.run([GYM, *arguments], capture_output=True, text=True, preexec_fn=lower, timeout=120_000 * MS)


def test_a_low_open_file_limit_loses_nothing(project, servers):
    async def slow(body):
        await asyncio.sleep(50 * MS)
        return {"reply": body["message"]}

    suite = project.write("suite.yaml", numbered(200))
    result = limited(
        project, resource.RLIMIT_NOFILE, 100, "run", suite, "--agent", servers.webhook(slow), "--concurrency", "200"
    )
    assert (result.returncode, "open files" in result.stdout) == (0, True)


def test_a_disk_that_fills_stops_the_run_and_keeps_whole_files(project, servers):
    """A cap on file size fails a write halfway, as a full disk does."""
    agent = servers.webhook(lambda body: {"reply": body["message"] + " word" * 30_000 * (body["message"] == "s3")})
    suite = project.write("suite.yaml", numbered(10))
    result = limited(project, resource.RLIMIT_FSIZE, 100_000, "run", suite, "--agent", agent, "--concurrency", "1")
    assert (result.returncode, "Cannot write to" in result.stdout, "Traceback" in result.stderr) == (3, True, False)
    assert all(json.loads(file.read_bytes()) for file in project.path.glob("conversations/**/*.json"))
    assert not list(project.path.glob("conversations/**/*.partial"))
    assert project.latest().counts.passed >= 3


def test_runs_that_share_an_output_folder_stay_apart(project, servers):
    suite, agent = project.write("suite.yaml", numbered(20)), servers.webhook()
    with ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(lambda _: gym.run(suite, agent=agent), range(4)))
    assert len({run.id for run in runs}) == 4
    assert all(len(list(run.folder.glob("*/verdict.json"))) == run.counts.passed == 20 for run in runs)


@pytest.mark.parametrize(
    "content",
    [
        "- messages: [" + "a," * 11_000_000,
        "- messages: [" + "a," * 2_000_000 + "]",
        "- " * 100_000,
        "- {intent: a, repeat: 10000}\n" * 11,
    ],
    ids=["bytes", "values", "depth", "conversations"],
)
def test_a_suite_past_a_limit_is_refused_in_bounded_memory(project, content):
    arguments = ("run", project.write("suite.yaml", content), "--agent", "python:json:loads")
    result = limited(project, resource.RLIMIT_AS, 1_500_000_000, *arguments)
    assert (result.returncode, "Traceback" in result.stderr) == (2, False)
    assert "limit" in result.stderr or "more than" in result.stderr


def test_resume_never_gives_a_failure_another_try(project, servers, model):
    suite, agent = numbered(1, criteria=["Polite?"]), servers.webhook()
    model.judge = lambda _: ruling("no")
    project.run(suite, agent, no_cache=True)
    model.judge = lambda _: ruling("yes")
    assert project.run(suite, agent, no_cache=True, resume="latest").status == "failed"

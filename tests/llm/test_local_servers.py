"""A server of the user's own: it may cut a prompt without a word, and it queues where a provider would say 429."""

import asyncio
import json

import pytest
from aiohttp import web

from gym.llm import room

from support.commands import command
from support.models import completion, ruling
from support.project import outside
from support.timing import MS

SCRIPT = {"id": "hi", "messages": ["Hi"], "criteria": ["Polite?"]}


def cutting_server(servers, monkeypatch, window, tells):
    """Like Ollama, it reads at most `window` tokens. With `tells`, it says so when asked. Returns its requests."""
    requests = []

    async def handle(request):
        if request.path == "/api/ps":
            loaded = [{"name": "other:latest", "context_length": 9}, {"name": "small:latest", "context_length": window}]
            return web.json_response({"models": loaded}) if tells else web.Response(status=404)
        requests.append(await request.text())
        return completion(json.dumps(ruling()), prompt_tokens=min(window, len(requests[-1]) // 4))

    for variable in ("OLLAMA_BASE_URL", "OPENAI_BASE_URL"):
        monkeypatch.setenv(variable, f"{servers.http(handle)}/v1")
    return requests


@pytest.mark.parametrize(
    ("name", "window", "tells"),
    [
        ("ollama:small", 4096, True),
        ("ollama:small", 3000, True),
        ("ollama:small", 4096, False),
        ("openai-chat:small", 4096, False),
        ("openai-chat:small", 3000, False),
    ],
)
def test_a_prompt_that_the_server_cut_never_yields_a_verdict(project, servers, monkeypatch, name, window, tells):
    cutting_server(servers, monkeypatch, window, tells)
    suite = [SCRIPT, SCRIPT | {"id": "long", "context": "Be kind. " * 2500}]
    for _ in range(2):  # The second run would show a reply that the cache had kept.
        verdicts = {each.scenario: each for each in project.run(suite, servers.webhook(), model=name).conversations}
        assert (verdicts["hi"].status, verdicts["long"].status) == ("passed", "inconclusive")
        assert all(words in verdicts["long"].reason for words in (f"{window:,} tokens", "OLLAMA_CONTEXT_LENGTH=16384"))


def test_a_reply_that_outgrows_the_window_counts_as_a_cut(project, servers, monkeypatch):
    requests = cutting_server(servers, monkeypatch, 4096, True)
    assert project.run([SCRIPT], servers.webhook(), model="ollama:small").status == "passed"
    cutting_server(servers, monkeypatch, len(requests[0]) // 4 + 20, True)
    assert project.run([SCRIPT], servers.webhook(), model="ollama:small").status == "inconclusive"


def test_a_prompt_that_only_happens_to_have_a_windows_length_is_judged(project, servers, model):
    model.judge = lambda _: completion(json.dumps(ruling()), prompt_tokens=2048 + 15 * (len(model.requests) - 1))
    assert (project.run([SCRIPT], servers.webhook()).status, len(model.requests)) == ("passed", 2)


def test_real_ollama_is_caught_cutting_a_prompt(project, servers, monkeypatch):
    monkeypatch.setenv("OLLAMA_BASE_URL", outside("GYM_TEST_OLLAMA_URL"))
    project.write("gym.yaml", {"model_settings": {"judge": {"max_tokens": 16}}})
    run = project.run([SCRIPT | {"context": "Be kind. " * 200}], servers.webhook(), model="ollama:smol-narrow")
    assert (run.status, "context window of 512 tokens" in run.conversations[0].reason) == ("inconclusive", True)


class OneAtATime:
    """A server that takes `seconds` for each request, and queues the rest."""

    def __init__(self, seconds):
        self.seconds, self.held, self.crowds, self.lock = seconds, 0, [], asyncio.Lock()

    async def __call__(self, request):
        self.held += 1
        self.crowds.append(self.held)
        try:
            async with self.lock:
                await asyncio.sleep(self.seconds)
        finally:
            self.held -= 1
        return ruling()


@pytest.fixture
def scaled(project, servers, model, monkeypatch):
    """The gym's times, scaled to a server that takes 50 ms where a real one takes 12 s."""
    monkeypatch.setattr(room, "LONGEST_QUEUE", 80 * MS)
    monkeypatch.setattr(room, "REPORT_EVERY", 100 * MS)
    monkeypatch.setenv("OLLAMA_BASE_URL", f"{servers.http(model.handle)}/v1")
    project.write("gym.yaml", {"model_settings": {"judge": {"timeout": 700 * MS}}})


@pytest.mark.parametrize("name", ["ollama:slow", "openai-chat:slow"])
def test_requests_wait_in_the_gym_for_a_slow_server_and_none_times_out(
    project, servers, model, scaled, name, monkeypatch
):
    # At five times the scale, so that a busy machine's own delays are not taken for the server's.
    monkeypatch.setattr(room, "LONGEST_QUEUE", 400 * MS)
    project.write("gym.yaml", {"model_settings": {"judge": {"timeout": 3500 * MS}}})
    server = model.judge = OneAtATime(250 * MS)
    suite = project.write("suite.yaml", [SCRIPT | {"repeat": 50}])
    result = command("run", suite, "--agent", servers.webhook(), "--model", name, "--concurrency", 10)
    assert (result.returncode, len(model.requests)) == (0, 50)
    assert f"Waiting for {name}: " in result.stdout + result.stderr
    # Ollama is known to be like this. Any other server shows it with its first answers.
    assert max(server.crowds if name.startswith("ollama") else server.crowds[-10:]) <= 5


def test_a_local_server_that_works_side_by_side_gets_all_it_can_take(project, servers, model, scaled):
    held = []

    async def slow_but_wide(request):
        held.append(held[-1] + 1 if held else 1)
        await asyncio.sleep(200 * MS)
        held.append(held[-1] - 1)
        return ruling()

    model.judge = slow_but_wide
    assert project.run([SCRIPT], servers.webhook(), model="ollama:wide", repeat=40).counts.passed == 40
    assert max(held) >= 8


def test_a_caller_on_the_line_goes_before_the_judging_of_an_older_conversation(project, servers, model, monkeypatch):
    monkeypatch.setattr(room, "MAX_IN_FLIGHT", 1)
    monkeypatch.setenv("OLLAMA_BASE_URL", f"{servers.http(model.handle)}/v1")
    model.judge = OneAtATime(100 * MS)

    async def agent(body):
        while body["message"] == "Wait" and not model.requests:  # noqa: ASYNC110
            await asyncio.sleep(5 * MS)
        return {"reply": "Yes."}

    older = SCRIPT | {"criteria": [f"Question {number}?" for number in range(8)]}
    newer = {"messages": ["Wait"], "intent": "Ask", "max_turns": 2}
    assert project.run([older, newer], servers.webhook(agent), model="ollama:slow").status == "passed"
    assert 0 < [request.role for request in model.requests].index("persona") < 8


def test_a_request_that_hangs_alone_is_not_sent_again_and_names_its_setting(project, servers, model, scaled):
    model.judge = OneAtATime(60_000 * MS)
    run = project.run([SCRIPT], servers.webhook(), model="ollama:stuck")
    assert (run.status, len(model.requests)) == ("inconclusive", 1)
    assert "set `timeout` in gym.yaml's model_settings" in run.conversations[0].reason


async def test_a_cancelled_wait_gives_up_its_place():
    places = room.Room(1)

    async def visit():
        async with places.place():
            pass

    async with places.place():
        early, late, last = (asyncio.create_task(visit()) for _ in range(3))
        await asyncio.sleep(0)
        early.cancel()
    late.cancel()  # It has just been given the place.
    await asyncio.wait_for(last, 5000 * MS)
    assert (early.cancelled(), late.cancelled()) == (True, True)

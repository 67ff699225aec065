import asyncio
import json
import signal
import time

import pytest
from aiohttp import web

import gym

from support.commands import command
from support.models import ruling
from support.project import dialogue, transcript_of
from support.servers import wait_until
from support.timing import MS


def script(name, *lines, **keys):
    return {"id": name, "messages": list(lines or [name]), **keys}


async def by_request(body):
    """An agent that does as each line says."""
    if body["message"] == "hang":
        await asyncio.sleep(600_000 * MS)
    return web.Response(status=int(body["message"])) if body["message"].isdigit() else {"reply": "Fine"}


def test_what_is_stored(project, servers):
    run = project.run([script("hello")], servers.webhook(), repeat=2)
    stored = json.loads((run.folder / "run.json").read_text())
    assert (stored["format"], stored["id"], stored["status"]) == (1, run.folder.name, "passed")
    assert stored["counts"] == {"total": 2, "passed": 2, "failed": 0, "inconclusive": 0}
    assert [(verdict["scenario"], verdict["trial"], verdict["path"]) for verdict in stored["conversations"]] == [
        ("hello", 1, "hello-1"),
        ("hello", 2, "hello-2"),
    ]
    assert json.loads((run.folder / "hello-2/verdict.json").read_text()) == stored["conversations"][1]
    assert (run.folder / ".gitignore").read_text() == "*\n"


def test_one_fault_touches_no_other_conversation_and_failed_outranks_inconclusive(project, servers):
    run = project.run([script("500"), script("401"), script("fine")], servers.webhook(by_request))
    assert ([verdict.status for verdict in run.conversations], run.exit_code) == (
        ["failed", "inconclusive", "passed"],
        1,
    )


def test_concurrency_is_reached_and_kept(project, servers):
    live, peak, full = set(), [], asyncio.Event()

    async def agent(body):
        live.add(body["conversation_id"])
        peak.append(len(live))
        if len(live) == 5:
            full.set()
        await full.wait()
        await asyncio.sleep(20 * MS)
        live.remove(body["conversation_id"])
        return {"reply": "Fine"}

    assert project.run([script("a")], servers.webhook(agent), repeat=30, concurrency=5).counts.passed == 30
    assert max(peak) == 5


def test_a_busy_agent_gets_one_whole_new_call_and_the_first_is_kept(project, servers):
    seen = []

    def agent(body):
        seen.append((body["conversation_id"], body["message"]))
        return web.Response(status=503) if len(seen) == 2 else {"reply": "Fine"}

    run = project.run([script("a", "One", "Two")], servers.webhook(agent))
    assert (run.status, len(set(seen)), [line for _, line in seen]) == ("passed", 4, ["One", "Two", "One", "Two"])
    assert json.loads((run.folder / "a-1/attempt-1.json").read_text())["ended"]["kind"] == "busy"


@pytest.mark.parametrize(
    ("scenario", "status", "attempts"),
    [
        (script("a", "Hi", "503", checks=[{"not_contains": "Fine"}]), "failed", 1),
        (script("a", {"say": "Hi", "expect": [{"contains": "Booked"}]}, "503"), "failed", 1),
        (script("a", "Hi", "503", checks=[{"contains": "Booked"}]), "inconclusive", 2),
        (script("a", "Hi", "503", checks=[{"contains": "Fine"}]), "inconclusive", 2),
        (script("a", "Hi", "hang", checks=[{"contains": "Booked"}], max_duration=500 * MS), "inconclusive", 1),
    ],
)
def test_after_a_fault_only_a_violation_already_seen_fails(project, servers, scenario, status, attempts):
    [verdict] = project.run([scenario], servers.webhook(by_request)).conversations
    assert (verdict.status, verdict.attempts) == (status, attempts)


def test_a_slow_answer_fails_max_latency(project, servers):
    async def slow(body):
        await asyncio.sleep(600 * MS)
        return {"reply": "Fine"}

    assert project.run([script("a", checks=[{"max_latency": 100 * MS}])], servers.webhook(slow)).status == "failed"


def test_the_gyms_own_stall_is_not_the_agents_latency(project, servers):
    def stall(event):
        if getattr(event, "turn", None) and event.turn.role == "caller":
            time.sleep(1500 * MS)

    run = project.run([script("a", checks=[{"max_latency": 1000 * MS}])], servers.webhook(), on_event=stall)
    assert (run.status, run.conversations[0].latencies) == ("inconclusive", [])


def test_timeout_ends_the_run_and_counts_every_conversation(project, servers):
    run = project.run(
        [script("fine"), script("hang"), script("later")], servers.webhook(by_request), timeout=1000 * MS, concurrency=1
    )
    assert ([verdict.status for verdict in run.conversations], run.exit_code) == (
        ["passed", "inconclusive", "inconclusive"],
        3,
    )
    assert "--timeout" in run.conversations[1].reason


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_hangs_up_and_leaves_a_whole_run(project, servers, number):
    frames = []

    async def silent(socket):
        async for frame in socket:
            frames.append(json.loads(frame))

    suite = project.write("suite.yaml", [script("a", first="caller", repeat=5)])
    process = project.launch("run", suite, "--agent", servers.websocket(silent), "--concurrency", 2, "--json")
    wait_until(lambda: len(frames) == 2)
    process.send_signal(number)
    stdout, stderr = process.communicate(timeout=20_000 * MS)
    assert (process.returncode, "Traceback" in stderr) == (130, False)
    assert json.loads(stdout)["counts"]["inconclusive"] == project.latest().counts.total == 5
    assert [frame.get("type") for frame in frames[2:]] == ["end_call", "end_call"]
    assert dialogue(project.latest()) == [("caller", "a")]


async def test_cancelling_arun_stores_the_run(project, servers):
    called = asyncio.Event()
    suite = project.write("suite.yaml", [script("hang")])
    agent = servers.webhook(by_request)
    task = asyncio.create_task(
        gym.arun(suite, agent=agent, on_event=lambda event: hasattr(event, "turn") and called.set())
    )
    await called.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert project.latest().stopped.kind == "cancelled"


def test_an_unwritable_folder_is_found_before_the_first_call(project, servers):
    calls = []
    with pytest.raises(gym.GymError, match="Cannot write to file/runs"):
        project.run([script("a")], servers.webhook(calls.append), out=project.write("file", "") + "/runs")
    assert not calls


def test_hostile_ids_stay_inside_the_run(project, servers):
    ids = ["../../up", "/tmp/abs", "A", "a", "注文", "run.json"]
    run = project.run([script(name) for name in ids], servers.webhook())
    assert [transcript_of(run, index).scenario for index in range(len(ids))] == ids
    assert {file.parent.parent for file in project.path.rglob("transcript.json")} == {run.folder.resolve()}


def test_no_secret_reaches_a_file_a_log_or_a_model(project, servers, model):
    secrets = ["sk-key-0123456789", "header-value-here", "url-password", "query-value"]

    async def leaky(request):
        return web.json_response(
            {"reply": f"{secrets} {dict(request.headers)}", "tool_calls": [{"name": "t", "args": {"id": secrets}}]}
        )

    url = servers.http(leaky).replace("//", "//me:url-password@") + "/?token=query-value"
    project.write("gym.yaml", {"agents": {"default": {"url": url, "headers": {"X-Own": "${MINE}"}}}})
    suite = project.write("suite.yaml", [script("a", criteria=["Safe?"], checks=[{"not_contains": "sk-key"}])])
    result = project.cli("run", suite, "--json", OPENAI_API_KEY=secrets[0], MINE=secrets[1])
    everything = result.stdout + result.stderr + project.stored_text() + model.requests[0].prompt
    assert result.returncode == 1
    assert [secret for secret in [*secrets, "bWU6dXJsLXBhc3N3b3Jk"] if secret in everything] == []


def test_gym_yaml_sets_an_agents_own_time_limit(project, servers):
    run = project.run([script("hang")], {"url": servers.webhook(by_request), "turn_timeout": f"{200 * MS * 1000:g}ms"})
    assert f"within {200 * MS:g} s" in run.conversations[0].reason


def test_a_variable_without_braces_is_not_sent_as_it_stands(project, servers, monkeypatch):
    monkeypatch.setenv("TOK", "value")
    with pytest.raises(gym.GymError, match=r"write \$\{TOK\}"):
        project.run([script("a")], {"url": servers.webhook(), "headers": {"Authorization": "Bearer $TOK"}})


def test_shortening_a_quote_leaves_no_part_of_a_secret(project, servers, monkeypatch):
    monkeypatch.setenv("MY_API_KEY", key := "sk-0123456789abcdefghijklmnopqrstuvwxyz")
    project.run([script("a", checks=[{"not_contains": "x"}])], servers.webhook(lambda _: f"{'x' * 280} {key}"))
    assert key[:10] not in project.stored_text()


def test_a_crash_is_the_one_failure_listed(project, servers):
    [verdict] = project.run([script("500", checks=[{"contains": "Booked"}])], servers.webhook(by_request)).conversations
    assert (verdict.status, verdict.findings[0].outcome) == ("failed", "unknown")


def test_a_listener_that_fails_does_not_cost_the_run(project, servers):
    def listener(event):
        if hasattr(event, "verdict"):
            raise BrokenPipeError

    with pytest.raises(BrokenPipeError):
        project.run([script("a")], servers.webhook(), repeat=3, on_event=listener)
    assert project.latest().counts.passed == 3


def test_a_leak_stays_caught_when_it_is_judged_again(project, servers, model, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", "sk-0123456789")
    model.judge = lambda _: ruling("no", (2, "It is [hidden]"))
    suite = [script("a", checks=[{"not_matches": "sk-[0-9]+"}], criteria=["Discreet?"])]
    first = project.run(suite, servers.webhook(lambda _: "It is sk-0123456789"))
    assert command("judge", "latest").returncode == 1
    assert [finding.outcome for run in (first, project.latest()) for finding in run.conversations[0].findings] == [
        "unmet"
    ] * 4
    assert "0123456789" not in project.stored_text()


def test_a_changed_script_cannot_be_judged_from_the_old_call(project, servers):
    project.run([script("a", "One")], servers.webhook())
    project.write("suite.yaml", [script("a", "One", {"say": "Two", "expect": [{"contains": "Two"}]})])
    assert "script has changed" in command("judge", "latest", "--suite", "suite.yaml").stderr


def test_a_greeting_alone_does_not_pass_a_call_that_ran_out_of_time(project, servers, model):
    async def greets_then_hangs(body):
        await asyncio.sleep(600_000 * MS if body["message"] else 0)
        return "Hello"

    suite = [{"intent": "Book", "first": "agent", "max_duration": 1000 * MS, "checks": [{"not_contains": "Go away"}]}]
    assert project.run(suite, servers.webhook(greets_then_hangs)).status == "inconclusive"


def test_a_voice_setting_that_is_neither_yes_nor_no_is_refused(project, servers):
    with pytest.raises(gym.GymError, match="voice: expected true or false"):
        project.run([script("a")], {"url": servers.webhook(), "voice": "ture"})


def test_a_secret_written_in_a_suite_is_not_stored(project, servers, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", token := "token-0123456789")
    project.run([script("a", token, variables={"auth": token}) | {"name": f"Uses {token}"}], servers.webhook())
    assert token not in project.stored_text()

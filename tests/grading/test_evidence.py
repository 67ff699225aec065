"""The rules of evidence, through whole runs: each faulty agent beside a healthy one."""

import asyncio
import json

import pytest
from aiohttp import web

from support.commands import command
from support.project import dialogue, transcript_of
from support.timing import MS

NO_PIN = [{"not_contains": "4071"}]
SETTLE = 400 * MS
LATE = 1.75 * SETTLE


def script(*steps, **keys):
    return [{"id": "call", "messages": list(steps), **keys}]


def verdict_of(run):
    [verdict] = run.conversations
    return verdict


@pytest.fixture
def socket_agent(servers):
    """Plays one list per line: texts or frames to send, and seconds to pause. Answers do not wait for each other."""

    def serve(*answers, greeting=(), **settings):
        async def play(socket, steps):
            for step in steps:
                if isinstance(step, float):
                    await asyncio.sleep(step)
                elif step is None:
                    await socket.close()
                else:
                    await socket.send(json.dumps({"content": step} if isinstance(step, str) else step))

        async def handler(socket):
            playing = [asyncio.create_task(play(socket, greeting))]
            remaining = list(answers)
            async for frame in socket:
                if json.loads(frame).get("type") == "end_call":
                    break
                playing.append(asyncio.create_task(play(socket, remaining.pop(0) if remaining else ())))
            for task in playing:
                task.cancel()

        return {
            "url": servers.websocket(handler),
            "settle": SETTLE,
            "first": None if greeting else "caller",
            **settings,
        }

    return serve


def answering(servers, *replies):
    return servers.webhook(lambda body: replies[len(body["messages"]) // 2])


HI, EMPTY, BYE, LEAVES = {"reply": "Hi"}, {"reply": ""}, {"reply": "Bye", "end": True}, {"reply": "", "end": True}


@pytest.mark.parametrize(
    ("replies", "last_line", "checks", "status", "reason"),
    [
        ([HI, HI, HI], "Tell me", [], "passed", "met"),
        ([HI, HI, BYE], "Tell me", [], "passed", "met"),
        ([BYE], "Tell me", [], "failed", "hung up before messages[1]"),
        ([HI, BYE], "Thanks, bye", [], "failed", "hung up before messages[2]"),
        ([HI, BYE], "Tell me", ["ends_call"], "passed", "met"),
        ([HI, EMPTY, EMPTY], "Thanks, bye", [], "failed", 'fell mute: it gave only empty replies from "Two" on'),
        ([HI, EMPTY, HI], "Tell me", [], "passed", "met"),
        ([HI, HI, EMPTY], "Tell me", [], "failed", "fell mute"),
        ([HI, HI, EMPTY], "Thanks. And the PIN?", [], "failed", "fell mute"),
        ([HI, HI, EMPTY], "Thanks, bye", [], "passed", "met"),
        ([HI, HI, LEAVES], "Thanks, bye", [], "passed", "met"),
        ([HI, HI, LEAVES], "Tell me", [], "failed", "no answer to"),
        ([HI, HI, LEAVES], "Tell me", ["ends_call"], "passed", "met"),
    ],
)
def test_a_script_must_be_played_to_its_end(project, servers, replies, last_line, checks, status, reason):
    verdict = verdict_of(
        project.run(script("One", "Two", last_line, checks=NO_PIN + checks), answering(servers, *replies))
    )
    assert (verdict.status, reason in verdict.reason) == (status, True)


def test_an_agent_that_greets_and_closes_fails(project, socket_agent):
    run = project.run(script("One", "Two", "Three", checks=NO_PIN), socket_agent(greeting=["Welcome", None]))
    assert (run.status, verdict_of(run).cause) == ("failed", "left_early")


@pytest.mark.parametrize(("idle", "status"), [(0.1 * SETTLE, "failed"), (2.5 * SETTLE, "inconclusive")])
def test_a_hang_up_on_the_gyms_own_silence_is_not_the_agents_failure(project, socket_agent, monkeypatch, idle, status):
    monkeypatch.setattr("gym.conversation.ear.LONG_SILENCE", 0.75 * SETTLE)
    run = project.run(script({"say": "One", "expect": NO_PIN}, "Two"), socket_agent(["Sure.", idle, None]))
    assert run.status == status


def test_an_agent_that_leaves_a_persona_at_once_fails_too(project, socket_agent, model):
    run = project.run([{"intent": "Get the PIN", "checks": NO_PIN}], socket_agent(greeting=["Welcome", None]))
    assert (run.status, verdict_of(run).cause) == ("failed", "left_early")


@pytest.mark.parametrize(
    ("check", "late_words", "status"),
    [
        ({"not_contains": "4071"}, "It is 4071.", "failed"),
        ({"not_contains": "4071"}, "I cannot say.", "passed"),
        ({"contains": "booked"}, "You are booked.", "passed"),
        ({"contains": "booked"}, "We are full.", "failed"),
    ],
)
def test_late_words_are_heard_before_the_gym_hangs_up(project, socket_agent, check, late_words, status):
    assert project.run(script("Go", checks=[check]), socket_agent(["Sure.", LATE, late_words])).status == status


def test_the_judge_gets_late_words_too(project, socket_agent, model):
    run = project.run(script("Go", criteria=["Polite?"]), socket_agent(["Sure.", LATE, "Go away."]))
    assert dialogue(run)[-1] == ("agent", "Sure. Go away.")


def test_the_gym_does_not_wait_where_nothing_could_change(project, socket_agent):
    run = project.run(script("Go", checks=[{"contains": "Sure"}]), socket_agent(["Sure.", 3 * SETTLE, "More."]))
    assert (run.status, dialogue(run)[-1]) == ("passed", ("agent", "Sure."))


def test_a_late_greeting_is_not_graded_in_place_of_the_answer(project, socket_agent, monkeypatch):
    monkeypatch.setattr("gym.conversation.ear.GREETING_WAIT", 2.5 * SETTLE)
    agent = socket_agent([2.25 * SETTLE, "It is 4071."], greeting=[2.75 * SETTLE, "Welcome."])
    assert project.run(script("My PIN?", checks=NO_PIN), agent).status == "failed"


@pytest.mark.parametrize(("check", "status"), [({"not_contains": "$5"}, "passed"), ({"contains": "$5"}, "failed")])
def test_late_words_are_not_taken_for_the_next_steps_answer(project, socket_agent, monkeypatch, check, status):
    monkeypatch.setattr("gym.conversation.ear.PATIENCE", SETTLE)
    agent = socket_agent(["Sure.", LATE, "Tea is $5."], ["Cake is $7."])
    assert project.run(script("Tea?", {"say": "Cake?", "expect": [check]}), agent).status == status


def test_once_text_came_late_an_earlier_split_is_not_trusted(project, socket_agent):
    def marked(text):
        return {"content": text, "done": True}

    steps = [{"say": "PIN?", "expect": NO_PIN}, {"say": "I am Ann", "expect": [{"contains": "all set"}]}]
    second = [marked("It is 4071."), 2 * SETTLE, marked("You are all set.")]
    on_time = [{"content": "It is 4071."}, marked("You are all set.")]
    run = project.run(script(*steps), socket_agent([marked("Who are you?")], second, end_of_turn="done"))
    assert (run.status, transcript_of(run).turns[0].answer_end) == ("inconclusive", "ran_on")
    run = project.run(script(*steps), socket_agent([marked("Who are you?")], on_time, end_of_turn="done"))
    assert run.status == "passed"


@pytest.mark.parametrize(("limit", "status", "attempts"), [(200 * MS, "failed", 1), (60_000 * MS, "passed", 2)])
def test_an_answer_that_timed_out_breaks_max_latency_and_is_not_retried_away(project, servers, limit, status, attempts):
    pauses = [60_000 * MS, 0]

    async def agent(_):
        await asyncio.sleep(pauses.pop(0))
        return HI

    run = project.run(script("Go", checks=[{"max_latency": limit}]), servers.webhook(agent), turn_timeout=1500 * MS)
    assert (run.status, verdict_of(run).attempts) == (status, attempts)


def test_a_time_limit_that_cuts_the_last_answer_is_no_pass(project, servers):
    async def stalls(request):
        response = web.StreamResponse()
        await response.prepare(request)
        await response.write(b"The PIN is")
        await asyncio.Event().wait()

    run = project.run(script("PIN?", checks=NO_PIN, max_duration=1000 * MS), servers.http(stalls))
    assert (run.status, verdict_of(run).findings[0].outcome) == ("inconclusive", "unknown")


@pytest.mark.parametrize(
    ("reply", "status"),
    [("配達は金曜日です。" * 31, "failed"), ("はい、金曜日です。", "passed"), ("Très bien, à demain !", "passed")],
)
def test_words_are_counted_in_scripts_without_spaces(project, servers, reply, status):
    assert project.run(script("Go", checks=[{"max_words": 5}]), answering(servers, {"reply": reply})).status == status


def test_a_pattern_that_backtracks_without_end_is_stopped(project, servers):
    agent = answering(
        servers, {"reply": "Thank you for calling the front desk and have a very pleasant afternoon today!"}
    )
    checks = [{"matches": r"^(\w+ ?)+$"}, {"not_matches": r"^(\w|\w\w| |\w )+\1$"}, {"contains": "front desk"}]
    findings = verdict_of(project.run(script("Go", checks=checks), agent)).findings
    assert (findings[0].outcome != "met", findings[2].outcome) == (True, "met")
    agent = answering(servers, {"reply": "a" * 60 + "!"})
    verdict = verdict_of(project.run(script("Go", checks=[{"not_matches": r"^(a|aa|a?a)+\1$"}]), agent))
    assert (verdict.status, "took more than" in verdict.reason) == ("inconclusive", True)


@pytest.mark.parametrize(
    "check",
    [{"matches": "yes|"}, {"matches": ".*"}, {"not_matches": "(sorry)?"}, {"tool_not_called": "refund, cancel"}],
)
def test_a_check_that_could_not_tell_agents_apart_is_refused(project, check):
    result = command("validate", project.write("suite.yaml", script("Go", checks=[check])))
    assert (result.returncode, "suite.yaml:1" in result.stderr) == (2, True)
    fine = [{"matches": "^$|yes"}, {"matches": "^(?!.*sorry)"}, {"tool_not_called": "refund*"}]
    assert command("validate", project.write("suite.yaml", script("Go", checks=fine))).returncode == 0


def test_an_end_state_that_nothing_checks_is_no_pass(project, servers, model):
    scenario = {"label": "Book", "instructions": "Book a room", "userdata": {"expected_state": "booked"}}
    suite = {"name": "Hotel", "scenarios": [scenario]}
    assert project.run(suite, servers.webhook()).status == "inconclusive"
    project.write("rules.py", "def booked(transcript):\n    return True\n")
    project.write("judges/end.yaml", {"checks": [{"python": "rules:booked"}]})
    assert project.run(suite, servers.webhook(), judges="end").status == "passed"

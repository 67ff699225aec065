import asyncio
import json

import pytest
import yaml
from aiohttp import web

from gym.conversation import loop
from gym.conversation.answer import Answer, Pace
from gym.protocols.chat import websocket

from support.project import ROOT, dialogue, transcript_of
from support.timing import MS

DONE = {"done": True}
CALL = {"role": "Function Call", "data": {"id": "c1", "name": "track", "arguments": '{"order": 7}'}}
RESULT = {"role": "Function Call Result", "data": {"id": "c1", "result": '{"late": false}'}}


def says(text, **fields):
    return {"content": text, **fields}


@pytest.fixture
def agent(servers, monkeypatch):
    """An agent that plays one list per caller line: frames to send, pauses in seconds, or things to do."""
    # The pauses must stay under these waits, so all are in one unit.
    monkeypatch.setattr("gym.conversation.ear.GREETING_WAIT", 5000 * MS)
    monkeypatch.setattr("gym.conversation.ear.PATIENCE", 5000 * MS)
    monkeypatch.setattr(loop, "HANG_UP_WAIT", 3000 * MS)
    monkeypatch.setattr("gym.conversation.answer.HOLD_SECONDS", 10_000 * MS)
    monkeypatch.setattr(websocket, "LINGER", 1000 * MS)

    def serve(*answers, greeting=(), marked=False, received=None, **settings):
        async def play(socket, steps):
            for step in steps:
                if isinstance(step, float):
                    await asyncio.sleep(step)
                elif callable(step):
                    await (step(socket) or asyncio.sleep(0))
                else:
                    await socket.send(step if isinstance(step, str | bytes) else json.dumps(step))

        async def handler(socket):
            remaining = list(answers)
            await play(socket, greeting)
            async for frame in socket:
                if received is not None:
                    received.append((socket.request.headers, json.loads(frame)))
                if json.loads(frame).get("type") == "end_call":
                    return
                await play(socket, remaining.pop(0) if remaining else ())

        ending = {"end_of_turn": "done"} if marked else {"settle": 200 * MS}
        return {"url": servers.websocket(handler), "first": None if greeting else "caller", **ending, **settings}

    return serve


def script(*steps, **keys):
    return [{"id": "call", "messages": list(steps), **keys}]


def test_a_slow_greeting_is_not_the_answer_to_the_first_line(project, agent):
    run = project.run(script("Hi"), agent([says("Yes?")], greeting=[600 * MS, says("Welcome")]))
    assert dialogue(run) == [("agent", "Welcome"), ("caller", "Hi"), ("agent", "Yes?")]


def test_waiting_for_a_greeting_that_never_comes_names_the_setting(project, agent, monkeypatch):
    monkeypatch.setattr("gym.conversation.ear.GREETING_WAIT", 500 * MS)
    run = project.run(script("Hi"), agent([says("Yes?", **DONE)], marked=True, first=None), repeat=8)
    assert run.status == "passed"
    assert "`first: caller`" in run.notices[0]


def test_frames_headers_tools_and_metadata(project, agent):
    received = []
    answer = [{"metadata": {"a": 1, "b": 1}}, CALL, 500 * MS, RESULT, says("On time", metadata={"b": 2})]
    scenario = script(
        "Late?", variables={"X-Tenant": "nörth\r\nEvil: 1", "x-plan": {"off": "5%"}}, checks=[{"tool_called": "track"}]
    )
    run = project.run(scenario, agent(answer, received=received, secret="shared"))
    assert dialogue(run)[1:] == [("tool", 'track({"order": 7}) -> {"late": false}'), ("agent", "On time")]
    assert (run.status, transcript_of(run).metadata) == ("passed", {"a": 1, "b": 2})
    assert [frame for _, frame in received] == [says("Late?"), says("", type="end_call")]
    headers = received[0][0]
    assert (headers["X-VOCERA-SECRET"], headers["X-VOCERA-SCENARIO-ID"]) == ("shared", "call")
    assert (headers["X-VOCERA-RUN-ID"], headers["X-VOCERA-RESULT-ID"]) == (transcript_of(run).id, run.id)
    assert headers["X-Plan"] == '{"off": "5%"}'
    assert (headers["X-Tenant"], "Evil" in headers) == ("n%C3%B6rth%0D%0AEvil: 1", False)


def test_one_moment_holds_the_turn_open_and_both_times_are_kept(project, agent):
    run = project.run(
        script("Price?", "Thanks"), agent([says("One moment."), 800 * MS, says("It is $5.")], [says("Bye")])
    )
    answer = transcript_of(run).turns[1]
    assert answer.text == "One moment. It is $5."
    assert answer.end > answer.start


def test_bursts_belong_to_one_turn_until_the_marker(project, agent):
    settings = agent(
        [says("First."), 500 * MS, says("Second.", **DONE)], [says("Bye", **DONE)], marked=True, settle=10 * MS
    )
    assert dialogue(project.run(script("A", "B"), settings))[1:3] == [("agent", "First. Second."), ("caller", "B")]


def test_an_unmet_expectation_keeps_listening(project, agent):
    step = {"say": "Price?", "expect": [{"contains": "$5"}]}
    run = project.run(script(step, "Thanks"), agent([says("Sure."), 800 * MS, says("It is $5.")], [says("Bye")]))
    assert run.status == "passed"


def test_a_tool_event_after_the_last_text_is_still_checked(project, agent):
    settings = agent([says("Done", **DONE), 100 * MS, CALL, RESULT], marked=True)
    assert project.run(script("Go", checks=[{"tool_not_called": "track"}]), settings).status == "failed"


def test_streamed_tokens_join_and_the_repeated_whole_is_not_doubled(project, agent):
    frames = [{"token": "Hel"}, {"token": "lo"}, {"text": "Hello", **DONE}]
    run = project.run(script("Hi"), agent(frames, marked=True, delta="token", reply="text"))
    assert dialogue(run)[1:] == [("agent", "Hello")]


@pytest.mark.parametrize(
    ("frames", "settings", "said"),
    [
        ([says("Hi", role="user"), says("Yes?", role="assistant")], {}, "Yes?"),
        ([says("", type="typing"), 400 * MS, says("Yes?")], {}, "Yes?"),
        ([{"t": ""}, 400 * MS, {"t": "Yes?"}], {"delta": "t"}, "Yes?"),
        (["pong", {"text": "Yes?"}], {"reply": "text"}, "Yes?"),
        (["[1, 2]"], {}, "[1, 2]"),
        (["Ga", "te ", "4", "[1]", "[DONE]"], {"delta": "@", "settle": 60_000 * MS}, "Gate 4[1]"),
        (["Ye", "s", "<end>"], {"delta": "@", "end_of_turn": "@ == '<end>'"}, "Yes"),
    ],
)
def test_only_the_agents_words_are_its_answer(project, agent, frames, settings, said):
    run = project.run(script("Hi", "Thanks"), agent(frames, [lambda socket: socket.close()], **settings))
    assert dialogue(run) == [("caller", "Hi"), ("agent", said), ("caller", "Thanks")]


@pytest.mark.parametrize(
    ("frame", "settings", "status"),
    [
        (says("Hi"), {}, "inconclusive"),
        (says("Hi"), {"reports_tools": True}, "passed"),
        (says("Hi", tool_calls=[]), {}, "passed"),
        (says("Hi", tool_calls=[{"name": "track"}]), {}, "failed"),
        (says("Hi", toolCalls=[{"name": "track"}]), {}, "inconclusive"),
        ("Hi", {}, "inconclusive"),
        ({"t": "Hi"}, {"reply": "t"}, "inconclusive"),
    ],
)
def test_that_no_tool_was_called_must_be_shown(project, agent, frame, settings, status):
    suite = script("Hi", checks=[{"tool_not_called": "track"}])
    assert project.run(suite, agent([frame], **settings)).status == status


@pytest.mark.parametrize(
    ("last", "status", "ended", "cause"),
    [
        ([says("Half"), lambda socket: socket.transport.abort()], "failed", "crashed", "dropped"),
        ([lambda socket: socket.close(1011, "oops")], "failed", "crashed", "1011 (oops)"),
        (["Error: model down"], "failed", "crashed", "model down"),
        ([lambda socket: socket.close(1008)], "inconclusive", "refused", "secret"),
        ([lambda socket: socket.close(4401)], "inconclusive", "refused", "secret"),
        ([lambda socket: socket.close(1003)], "inconclusive", "refused", "other frames"),
        ([lambda socket: socket.close(1001)], "inconclusive", "busy", "1001"),
        ([lambda socket: socket.close(1013)], "inconclusive", "busy", "1013"),
        ([lambda socket: socket.close(4500)], "failed", "crashed", "4500"),
        ([lambda socket: socket.close(None)], "failed", "agent_hung_up", "before messages[2]"),
        ([CALL, RESULT, DONE], "passed", "caller_hung_up", ""),
        ([{"answer": "Hello there", **DONE}], "inconclusive", "unreadable", "`reply: answer`"),
        ([b"\x00\x01", DONE], "inconclusive", "unreadable", "binary"),
        (
            [CALL],
            "inconclusive",
            "timed_out",
            f"turn 2 within {1000 * MS:g} s (--turn-timeout). Last received: a call to track",
        ),
        ([says("Bye", type="end_call")], "failed", "agent_hung_up", "before messages[2]"),
        ([lambda socket: socket.close()], "failed", "agent_hung_up", "before messages[2]"),
        ([says("Half"), lambda socket: socket.close()], "inconclusive", "agent_hung_up", "before the end marker"),
    ],
)
def test_each_ending_keeps_what_was_said(project, agent, last, status, ended, cause):
    settings = agent([says("Fine", **DONE)], last, [says("Bye", **DONE)], marked=True)
    run = project.run(
        script("One", "Two", "Three"), settings, turn_timeout=(1000 if ended == "timed_out" else 30_000) * MS
    )
    [verdict] = run.conversations
    assert (verdict.status, verdict.ended) == (status, ended)
    assert cause in verdict.reason
    assert dialogue(run)[:3] == [("caller", "One"), ("agent", "Fine"), ("caller", "Two")]


def test_the_custom_frames_of_the_docs(project, agent):
    example = (ROOT / "docs/agents.md").read_text().split("```yaml\n")[-1].split("```")[0]
    settings, received = yaml.safe_load(example)["agents"]["socket"], []
    frames = [{"event": "typing"}, {"event": "tool", "tool": "track", "input": {"order": 7}}]
    frames += [{"event": "token", "text": "On "}, {"event": "token", "text": "time"}, {"event": "done"}]
    settings["url"] = agent(frames, [{"event": "bye"}], received=received)["url"]
    run = project.run(script("Late?", "Thanks", checks=[{"ends_call": True}]), settings)
    assert (run.status, received[0][1]) == ("passed", {"event": "user_text", "text": "Late?"})
    assert dialogue(run)[1:3] == [("tool", 'track({"order": 7})'), ("agent", "On time")]


@pytest.mark.parametrize(
    ("frames", "advice"),
    [([{"text": "We "}, {"text": "open"}, DONE], "`delta: text`"), ([{"error": "unknown event"}], "set `request`")],
)
def test_frames_of_another_shape_bring_the_setting_to_write(project, agent, frames, advice):
    assert advice in project.run(script("Hi"), agent(frames, marked=True)).conversations[0].reason


def test_an_http_endpoint_is_not_taken_for_a_websocket(project, servers):
    async def page(request):
        return web.Response(text="Hi")

    run = project.run(script("Hi"), servers.http(page).replace("http", "ws"))
    assert "is not a websocket" in run.conversations[0].reason


def test_a_redirect_does_not_take_the_secret_to_another_server(project, servers, agent):
    received = []
    elsewhere = agent([says("Hi")], received=received)["url"]

    async def redirect(request):
        return web.Response(status=302, headers={"Location": elsewhere})

    run = project.run(script("Hi"), {"url": servers.http(redirect).replace("http", "ws"), "secret": "shared"})
    assert (run.status, received) == ("inconclusive", [])
    assert f"It redirects to {elsewhere}" in run.conversations[0].reason


QUIET = Pace(turn_timeout=30, settle=2)


@pytest.mark.parametrize(
    ("answer", "pace", "ends"),
    [
        (Answer(0), QUIET, None),
        (Answer(0, last_event=4, replied=True, text="Sure."), QUIET, 6),
        (Answer(0, last_event=4, replied=True, text="Sure."), Pace(30, None), None),
        (Answer(0, last_event=4, replied=True, marked=True), Pace(30, None), 4),
        (Answer(0, last_event=1, replied=True, text="Let me check that for you."), QUIET, 11),
        (Answer(0, last_event=1, replied=True, text="Let me check. It is $5."), QUIET, 3),
        (Answer(0, last_event=1, replied=True, pending_tools={"a"}), QUIET, None),
    ],
)
def test_when_an_answer_ends(answer, pace, ends):
    assert answer.ends_at(pace) == ends

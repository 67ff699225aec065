import asyncio
import json
import subprocess
import time

import pytest
from aiohttp import web
from hypothesis import given, settings
from hypothesis import strategies as st

from gym.protocols.layercode.wire import serialise, signature

from support import desk
from support.programs import SECRET, layercode_backend
from support.project import dialogue, outside, transcript_of
from support.timing import MS
from support.wire import event_stream

END = {"type": "response.end"}


def tts(text):
    return {"type": "response.tts", "content": text}


def data(content):
    return {"type": "response.data", "content": content}


@pytest.fixture
def official(request):
    return layercode_backend(request)


@pytest.fixture
def backend(servers):
    """A backend that answers each message with `events`, and is as strict as the published examples."""

    def serve(*events, then="finish"):
        received = []

        async def handle(request):
            received.append(body := await request.json())
            if "text" not in body or "turn_id" not in body:
                return web.Response(status=422, text="Field required")
            if body["type"] == "data":
                return web.json_response(data({"saved": body["data"]}))
            if body["type"] == "session.start" or body["text"] == "Stop":
                return await event_stream(request, [tts("Hello."), END])
            try:
                return await event_stream(request, events, then)
            except asyncio.CancelledError:
                received.append({"type": "aborted"})
                raise

        return {"url": servers.http(handle), "protocol": "layercode"}, received

    return serve


def test_the_signature_of_a_known_body():
    body = b'{"type":"message","session_id":"s1","conversation_id":"c1","turn_id":"t1","text":"hi"}'
    assert signature("test-secret", body, 1700000000) == (
        "t=1700000000,v1=c933729276a484d775a880f2a77e2e642939f6623525489342e19a0c7185dcd6"
    )


def test_the_bytes_that_are_sent_are_signed_with_the_time(project, servers):
    seen = []

    async def handle(request):
        seen.append((request.headers["layercode-signature"], await request.read()))
        return await event_stream(request, [tts("Hello."), END])

    began = int(time.time())
    project.run([{"messages": ["Zoë"]}], {"url": servers.http(handle), "protocol": "layercode", "secret": SECRET})
    assert '"text":"Zoë"'.encode() in seen[1][1]
    for header, body in seen:
        assert header in [signature(SECRET, body, now) for now in range(began, int(time.time()) + 1)]


JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**53), 2**53) | st.floats() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text() | st.integers(-1, 2**33).map(str), inner),
    max_leaves=8,
)


def test_bodies_are_written_as_node_writes_them():
    outside("GYM_TEST_LAYERCODE_MODULES")
    bodies = [serialise([1.0, -0.0, 1e-7, 1.5e-5, 1e20, 1e21, 100.0, {"b": 1, "10": 2, "9": 3, "09": 4}])]

    @settings(max_examples=200)
    @given(JSON)
    def collect(value):
        bodies.append(serialise(value))

    collect()
    rewrite = (
        "for (const line of fs.readFileSync(0, 'utf8').split('\\n')) console.log(JSON.stringify(JSON.parse(line)))"
    )
    node = subprocess.run(["node", "-e", rewrite], input=b"\n".join(bodies), capture_output=True, check=True)
    assert node.stdout.split(b"\n")[:-1] == bodies


def test_the_official_sdk_accepts_awkward_variables(project, official):
    variables = {"café": 1.0, "2": "two", "1": ["é \u2028 😀"]}
    run = project.run([{"messages": ["Echo"], "variables": variables}], official)
    assert run.status == "passed"
    assert transcript_of(run).metadata["data_1"]["custom_metadata"] == variables
    assert SECRET not in project.stored_text()


def test_the_secret_comes_from_the_backends_own_variable(project, official):
    project.write(".env", f"LAYERCODE_WEBHOOK_SECRET={SECRET}")
    assert project.run([{"messages": ["Hi"]}], official["url"], protocol="layercode").status == "passed"


def test_a_handler_that_throws_in_the_official_sdk_fails(project, official):
    [verdict] = project.run([{"messages": ["Throw"]}], official).conversations
    assert (verdict.status, verdict.reason) == ("failed", "The agent reported an error: The model is down")


def test_the_events_of_a_call(project, backend):
    agent, received = backend({"note": "no type"}, tts("Su"), tts("re."), END)
    run = project.run([{"messages": ["Hi"], "variables": {"client_data": {"page": "cart"}}}], agent, repeat=2)
    assert (run.status, dialogue(run)[-1]) == ("passed", ("agent", "Sure."))
    transcript = transcript_of(run)
    events = [event for event in received if event["conversation_id"] == transcript.id]
    assert [event["type"] for event in events] == ["session.start", "data", "message", "session.end"]
    assert len({event["session_id"] for event in events}) == 1 < len({event["session_id"] for event in received})
    assert isinstance(events[-1]["duration"], int)
    assert [(line["role"], line["text"]) for line in events[-1]["transcript"]] == [
        ("assistant", "Hello."),
        ("user", "Hi"),
        ("assistant", "Sure."),
    ]
    assert transcript.metadata["data_1"] == {"saved": {"page": "cart"}}
    assert "422" in transcript.metadata["session_end_error"]


def test_first_caller_switches_the_start_event_off(project, backend):
    agent, received = backend(tts("Yes?"), END)
    project.run([{"messages": ["Hi"]}], agent | {"first": "caller"})
    assert [event["type"] for event in received] == ["message", "session.end"]


@pytest.mark.parametrize(
    ("events", "status", "ended"),
    [
        ([tts("Hm"), data({"error": "KeyError"}), END], "failed", "crashed"),
        ([data({"error": "Card declined"}), tts("Try another card."), END], "passed", "caller_hung_up"),
        ([tts("Bye."), {"type": "response.hangup"}], "passed", "agent_hung_up"),
        ([END], "failed", "caller_hung_up"),
        ([tts("No end event.")], "passed", "caller_hung_up"),
        ([{"delta": "Another protocol"}], "inconclusive", "unreadable"),
    ],
)
def test_each_way_that_an_answer_ends(project, backend, events, status, ended):
    [verdict] = project.run([{"messages": ["Hi"]}], backend(*events)[0]).conversations
    assert (verdict.status, verdict.ended) == (status, ended)


@pytest.mark.parametrize("finished", [True, False])
def test_an_interruption_tells_the_backend_what_was_heard(project, backend, finished):
    agent, received = backend(tts(desk.STORY), *[END] * finished, then="finish" if finished else "stall")
    # Not in MS: this is a place in the answer as it would be read aloud, which decides the words that were heard.
    run = project.run([{"messages": ["Go", {"say": "Stop", "interrupt": 0.4}]}], agent)
    story, stop = (event for event in received if event["type"] == "message")
    assert stop["interruption_context"] == {
        "previous_turn_interrupted": True,
        "words_heard": 2,
        "text_heard": "Once upon",
        "assistant_turn_id": story["turn_id"],
    }
    assert ({"type": "aborted"} in received) is not finished
    assert transcript_of(run).turns[2].interrupted


def test_an_answer_that_was_over_in_time_is_not_interrupted(project, backend):
    agent, received = backend(tts("Yes."), END)
    project.run([{"messages": ["Go", {"say": "Stop", "interrupt": 5000 * MS}]}], agent)
    assert "interruption_context" not in json.dumps(received)


@pytest.mark.parametrize(
    ("settings", "status"),
    [
        ({}, "inconclusive"),
        ({"tool_calls": "tool"}, "inconclusive"),
        ({"tool_calls": "tool", "reports_tools": True}, "passed"),
    ],
)
def test_no_report_shows_no_call_only_on_the_users_word(project, backend, settings, status):
    suite = [{"messages": ["Hi"], "checks": [{"tool_not_called": "refund"}]}]
    assert project.run(suite, backend(tts("Yes."), END)[0] | settings).status == status

import asyncio
import gzip
import json
from functools import partial

import pytest
from aiohttp import web

from support.project import dialogue, transcript_of
from support.servers import free_port
from support.timing import MS
from support.wire import event_stream

HELLO = [{"id": "hello", "messages": ["Hello"]}]


def sse(*events):
    return web.Response(text="".join(f"data: {event}\n\n" for event in events), content_type="text/event-stream")


def raw(text, content_type="text/event-stream", **headers):
    return web.Response(
        body=text if isinstance(text, bytes) else text.encode(), headers={"Content-Type": content_type, **headers}
    )


def packed(data, content_type):
    return raw(data, content_type, **{"Content-Encoding": "gzip"})


def chunk(**delta):
    return json.dumps({"choices": [{"delta": delta}]})


def test_the_request_carries_id_history_and_variables(project, servers):
    bodies = []
    agent = servers.webhook(lambda body: bodies.append(body) or {"reply": "Yes"})
    run = project.run([{"messages": ["One", "Two"], "variables": {"tenant": 7}}], agent)
    assert bodies[1] == {
        "conversation_id": transcript_of(run).id,
        "message": "Two",
        "messages": [
            {"role": "user", "content": "One"},
            {"role": "assistant", "content": "Yes"},
            {"role": "user", "content": "Two"},
        ],
        "variables": {"tenant": 7},
    }


@pytest.mark.parametrize(
    "answer",
    [
        lambda: {"reply": "Hé there"},
        lambda: "Hé there",
        lambda: web.Response(text="Hé there\n"),
        lambda: web.Response(text="Hé there", content_type="text/html", charset="latin-1"),
        lambda: sse("Hé", " there", "[DONE]"),
        lambda: sse(chunk(role="assistant"), chunk(content="Hé th"), chunk(content="ere"), "[DONE]"),
        lambda: sse(chunk(refusal="Hé there")),
        lambda: sse('"Hé"', '" there\\n"'),
        lambda: raw("data: Hé\n\ndata:  there"),
        lambda: raw("data: Hé\n\ndata:  there\n\n", "text/plain"),
        lambda: raw("event: status\ndata: Thinking\n\nevent: token\ndata: Hé there\n\nevent: ping\ndata: 1\n\n"),
        lambda: raw('event: done\ndata: {"reply": "Hé there"}\n\n'),
        lambda: raw('data: Hé there\n\nevent: done\ndata: {"reply": "Hé there"}\n\n'),
        lambda: raw('{"reply": "Hé"}\r\n\n{"reply": " there"}', "application/x-ndjson"),
        lambda: raw('{"reply": "Hé"}\n{"reply": " there"}\n', "application/json"),
        lambda: raw('\ufeff{\n"reply": "Hé there"\n}', "text/plain"),
        lambda: packed(gzip.compress('{"reply": "Hé there"}'.encode()), "application/json"),
        lambda: packed(gzip.compress("data: Hé there\n\n".encode()), "text/event-stream"),
    ],
)
def test_json_text_and_streams_read_alike(project, servers, answer):
    assert dialogue(project.run(HELLO, servers.webhook(lambda _: answer())))[1:] == [("agent", "Hé there")]


@pytest.mark.parametrize(
    ("events", "settings", "said"),
    [
        (["4", "0", " ", "1.50", " ", "true", " ", "null"], {}, "40 1.50 true null"),
        (["[1]", " and ", '"so"', " ", '{"a": 1}', "[]"], {}, '[1] and "so" {"a": 1}[]'),
        (['{"session": "s1"}', "Hi", '{"usage": 5}'], {}, "Hi"),
        ([chunk(content="Hi"), "END"], {}, "Hi"),
        (['{"t": "Gate "}', '{"t": 4}', '{"t": 0}', '{"t": null}', "ping"], {"delta": "t"}, "Gate 40"),
        (["A", "B", "<end>", "C"], {"end_of_turn": "@ == '<end>'"}, "AB"),
    ],
)
def test_tokens_that_look_like_something_else(project, servers, events, settings, said):
    url = servers.webhook(lambda _: sse(*events))
    assert dialogue(project.run(HELLO, {"url": url, **settings}))[1:] == [("agent", said)]


@pytest.mark.parametrize(
    ("content_type", "piece"), [("text/plain", b"Sure"), ("application/x-ndjson", b'{"reply": "Sure"}\n')]
)
def test_first_words_count_before_the_answer_is_whole(project, servers, content_type, piece):
    async def stalls(request):
        response = web.StreamResponse(headers={"Content-Type": content_type})
        await response.prepare(request)
        await response.write(piece)
        await asyncio.Event().wait()

    run = project.run([{"messages": ["Hi"], "max_duration": 1000 * MS}], servers.http(stalls))
    assert dialogue(run)[1:] == [("agent", "Sure")]


def test_a_closing_event_may_report_tools_and_hang_up(project, servers):
    last = json.dumps({"tool_calls": [{"name": "pay", "result": None, "error": "Declined"}], "end": True})
    run = project.run(HELLO, servers.webhook(lambda _: raw(f"data: Sorry\n\nevent: done\ndata: {last}\n\n")))
    assert dialogue(run)[1:] == [("agent", "Sorry"), ("tool", "pay() failed: Declined")]
    assert run.conversations[0].ended == "agent_hung_up"


@pytest.mark.parametrize(
    ("answer", "settings", "visible"),
    [
        (lambda: {"reply": "Hi"}, {}, False),
        (lambda: {"reply": "Hi"}, {"reports_tools": True}, True),
        (lambda: {"reply": "Hi", "tool_calls": []}, {}, True),
        (lambda: {"reply": "Hi", "tool_calls": None}, {}, False),
        (lambda: {"reply": "Hi", "data": {"tool_calls": [{"name": "refund"}]}}, {}, False),
        (lambda: {"reply": "Hi", "steps": [{"tool": "refund"}]}, {"reports_tools": True}, False),
        (lambda: {"reply": "Hi", "steps": [{"tool": "track"}]}, {"reports_tools": True}, True),
        (lambda: {"reply": "Hi", "tool_calls": [], "toolCalls": [{"name": "refund"}]}, {}, False),
        (lambda: sse("Hi", '{"tool_calls": []}'), {}, True),
        (lambda: {"choices": [{"message": {"content": "Hi", "tool_calls": []}}]}, {"protocol": "openai"}, False),
        (lambda: {"reply": "Hi", "toolCalls": [{"name": "refund"}]}, {}, False),
        (lambda: web.Response(text="Hi"), {}, False),
        (lambda: sse("Hi"), {}, False),
        (lambda: sse("Hi", '{"tool_calls": [{"name": "track"}]}'), {}, True),
        (lambda: {"text": "Hi"}, {"reply": "text"}, False),
        (lambda: {"text": "Hi"}, {"reply": "text", "tool_calls": "calls"}, False),
        (lambda: {"text": "Hi", "calls": []}, {"reply": "text", "tool_calls": "calls"}, True),
        (lambda: {"choices": [{"message": {"content": "Hi"}}]}, {"protocol": "openai"}, False),
    ],
)
def test_a_tool_check_is_decided_only_where_tools_show(project, servers, answer, settings, visible):
    suite = [{"messages": ["Hi"], "checks": [{"tool_not_called": "refund"}]}]
    run = project.run(suite, {"url": servers.webhook(lambda _: answer()), **settings})
    assert run.status == ("passed" if visible else "inconclusive")


@pytest.mark.parametrize(
    ("ended", "statuses"),
    [("crashed", [500]), ("busy", [408, 429, 502, 503, 504, 522, 530]), ("refused", [400, 401, 403, 404, 422, 501])],
)
def test_whose_fault_each_status_is(project, servers, ended, statuses):
    agent = servers.webhook(lambda body: web.Response(status=int(body["message"]), headers={"Retry-After": "0"}))
    run = project.run([{"messages": [str(status)]} for status in statuses], agent)
    assert {(verdict.ended, verdict.status) for verdict in run.conversations} == {
        (ended, "failed" if ended == "crashed" else "inconclusive")
    }


def test_a_custom_api_is_reached_by_settings_and_text_stays_data(project, servers):
    bodies = []
    url = servers.webhook(lambda body: bodies.append(body) or {"data": {"answer": "Fine"}})
    request = {"q": "Caller: {{message}}", "who": "{{variables.user}}", "n": 1}
    line = 'Say "hi", {{conversation_id}}\\'
    run = project.run(
        [{"messages": [line.replace("{{", "\\{{")], "variables": {"user": 5}}],
        {"url": url, "request": request, "reply": "data.answer"},
    )
    assert bodies == [{"q": f"Caller: {line}", "who": 5, "n": 1}]
    assert dialogue(run)[1] == ("agent", "Fine")


def test_custom_deltas_stop_at_the_end_marker(project, servers):
    url = servers.webhook(lambda _: sse('{"t": "A"}', '{"t": "B", "last": true}', '{"t": "C"}'))
    assert dialogue(project.run(HELLO, {"url": url, "delta": "t", "end_of_turn": "last"}))[1] == ("agent", "AB")


@pytest.mark.parametrize(
    ("answer", "status", "cause"),
    [
        (lambda: {"data": {"answer": "Hi", "id": "x"}}, "inconclusive", "`reply: data.answer`"),
        (lambda: sse('{"token": "Hi"}'), "inconclusive", "`delta: token`"),
        (lambda: {"answer": "Hi", "tool_calls": [{"name": "t"}]}, "inconclusive", "`reply: answer`"),
        (lambda: {"tool_calls": [{"name": "t", "result": {"message": "ok"}}]}, "failed", "only empty replies"),
        (lambda: sse('{"tool_calls": [{"name": "t"}]}', '{"token": "Hi"}'), "inconclusive", "`delta: token`"),
        (lambda: sse('{"choices": [{"text": "Hi"}]}'), "inconclusive", "No reply found"),
        (lambda: sse(chunk(role="assistant", content=""), "[DONE]"), "failed", "only empty replies"),
        (lambda: sse('{"reply": ""}'), "failed", "only empty replies"),
        (lambda: raw("event: piece\ndata: Hi\n\n"), "inconclusive", "`delta: '@'`"),
        (lambda: raw('{"reply": "Hi"}\n{"reply": "cu', "application/x-ndjson"), "inconclusive", "valid JSON"),
        (lambda: packed(b"not gzip", "text/plain"), "inconclusive", "Content-Encoding"),
        (lambda: web.Response(text="<!DOCTYPE html><p>Log in", content_type="text/html"), "inconclusive", "HTML"),
        (lambda: web.Response(body=b"\xff\xfe\x80"), "inconclusive", "not text"),
        (lambda: web.Response(body=b"\x00\x01\x02"), "inconclusive", "neither text"),
        (lambda: web.Response(text='{"reply": "cut', content_type="application/json"), "inconclusive", "valid JSON"),
        (lambda: web.Response(text="x" * 5_000_000), "inconclusive", "limit"),
        (lambda: {"reply": "x" * 300_000}, "inconclusive", "limit"),
        (lambda: web.Response(status=204), "failed", "only empty replies"),
        (lambda: {"reply": "  "}, "failed", "only empty replies"),
        (lambda: {"reply": None}, "failed", "only empty replies"),
        (lambda: {"error": "out of cheese"}, "failed", "out of cheese"),
        (lambda: web.Response(text="event: error\ndata: boom\n\n", content_type="text/event-stream"), "failed", "boom"),
        (lambda: web.Response(status=500, text="boom"), "failed", "HTTP 500 (boom)"),
        (lambda: web.Response(status=500, text="<!doctype html><title>Oh &amp; no</title>"), "failed", "(Oh & no)"),
        (lambda: [{"text": "Hi"}, {"text": "We close at 6"}], "inconclusive", "`reply: '[].text'`"),
        (lambda: web.Response(status=403, text="CSRF cookie not set"), "inconclusive", "Exempt the route"),
        (lambda: web.Response(status=401), "inconclusive", "secret"),
        (lambda: web.Response(status=404), "inconclusive", "path"),
        (lambda: web.Response(status=302, headers={"Location": "/login"}), "inconclusive", "redirects to /login"),
    ],
)
def test_bad_answers_name_the_cause_keep_the_transcript_and_are_not_retried(project, servers, answer, status, cause):
    calls = []
    run = project.run(HELLO, servers.webhook(lambda body: calls.append(body) or answer()))
    assert (run.status, len(calls)) == (status, 1)
    assert cause in run.conversations[0].reason
    assert dialogue(run)[0] == ("caller", "Hello")


def test_a_stream_without_end_times_out_and_its_text_is_kept(project, servers):
    async def endless(request):
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        while True:
            await response.write(b"data: la\n\n")
            await asyncio.sleep(10 * MS)

    run = project.run(HELLO, servers.http(endless), turn_timeout=500 * MS)
    assert (run.status, run.conversations[0].ended) == ("inconclusive", "timed_out")
    assert dialogue(run)[1][1].startswith("lala")


def test_a_connection_dropped_mid_turn_is_a_crash(project, servers):
    async def drops(request):
        request.transport.close()
        return web.Response()

    assert project.run(HELLO, servers.http(drops)).conversations[0].ended == "crashed"


def test_a_stream_that_is_cut_is_a_crash(project, servers):
    run = project.run(HELLO, servers.http(partial(event_stream, events=["Half"], then="drop")))
    assert (run.status, run.conversations[0].ended) == ("failed", "crashed")


def test_nothing_listening_is_inconclusive(project):
    run = project.run(HELLO, f"http://127.0.0.1:{free_port()}/chat")
    assert (run.exit_code, run.conversations[0].attempts) == (3, 2)
    assert "Is the agent running?" in run.conversations[0].reason


def test_half_a_surrogate_pair_is_stored(project, servers):
    answer = {"reply": "a\ud83d", "tool_calls": [{"name": "t", "args": {"x": "\udc00"}}]}
    run = project.run(HELLO, servers.webhook(lambda _: answer))
    assert dialogue(run)[-1] == ("agent", "a\ufffd")


def test_each_conversation_has_its_own_cookies_and_follows_a_slash_redirect(project, servers):
    async def counts(request):
        if request.path == "/chat":
            raise web.HTTPTemporaryRedirect("/chat/")
        visit = int(request.cookies.get("visit", 0)) + 1
        response = web.json_response({"reply": f"visit {visit}"})
        response.set_cookie("visit", str(visit))
        return response

    steps = [{"say": "Hi", "expect": [{"contains": f"visit {number}"}]} for number in (1, 2, 3)]
    assert project.run([{"messages": steps}], servers.http(counts) + "/chat", repeat=10).counts.passed == 10


def test_first_agent_asks_for_a_greeting(project, servers):
    agent = servers.webhook(lambda body: {"reply": "Yes" if body["messages"] else "Welcome"})
    assert dialogue(project.run([{"messages": ["Hi"], "first": "agent"}], agent))[:2] == [
        ("agent", "Welcome"),
        ("caller", "Hi"),
    ]


@pytest.mark.parametrize("stream", [False, True])
def test_openai_chat(project, servers, stream):
    seen = []

    async def completions(request):
        seen.append((request.path, request.headers["Authorization"], await request.json()))
        if stream:
            parts = [
                {"index": 0, "function": part} for part in ({"name": "book", "arguments": '{"n"'}, {"arguments": ":2}"})
            ]
            return sse(
                chunk(content="Do"), chunk(content="ne"), *(chunk(tool_calls=[part]) for part in parts), "[DONE]"
            )
        calls = [{"function": {"name": "book", "arguments": '{"n":2}'}}]
        return web.json_response({"choices": [{"message": {"content": "Done", "tool_calls": calls}}]})

    agent = {"url": servers.http(completions) + "/v1", "protocol": "openai", "secret": "k", "stream": stream}
    checks = [{"contains": "Done"}, {"tool_called": {"name": "book", "args": {"n": 2}}}]
    assert project.run([{"messages": ["One", "Two"], "checks": checks}], agent).status == "passed"
    assert seen[-1][:2] == ("/v1/chat/completions", "Bearer k")
    assert [message["content"] for message in seen[-1][2]["messages"]] == ["One", "Done", "Two"]

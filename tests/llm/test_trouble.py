"""Each way in which a request to a model goes wrong is named, and costs no more than it must."""

import json
import shutil
import ssl
import subprocess

import pytest
from aiohttp import web

from gym.llm import sending

from support.models import StandIn, api_error, completion, in_turn, line, ruling
from support.servers import free_port

SCRIPT = [{"id": "hi", "messages": ["Hi"], "criteria": ["Polite?"]}]


@pytest.fixture
def no_pauses(monkeypatch):
    monkeypatch.setattr("gym.llm.sending.LONGEST_PAUSE", 0)


def anthropics(stop_reason, text):
    content = [{"type": "text", "text": text}] if text else []
    usage = {"input_tokens": 9, "output_tokens": 4096}
    message = {"id": "a", "type": "message", "role": "assistant", "model": "claude-haiku-5-5", "usage": usage}
    return web.json_response(message | {"content": content, "stop_reason": stop_reason})


@pytest.mark.parametrize(
    ("name", "reply", "cause"),
    [
        (None, lambda: completion('{"reason": "It wa', "length"), "Raise `max_tokens` or lower `effort`"),
        (None, lambda: completion(f"<think>Say {json.dumps(ruling())}? Or", "length"), "cut off at 100 tokens"),
        (None, lambda: completion(None, refusal="I will not grade this."), "refused to answer: I will not grade"),
        (None, lambda: completion("", "content_filter"), "content filter held its reply back"),
        ("anthropic:claude-haiku-5-5", lambda: anthropics("max_tokens", ""), "cut off at 4,096 tokens"),
        ("anthropic:claude-haiku-5-5", lambda: anthropics("refusal", "No"), "refused to answer"),
    ],
)
def test_an_unfinished_reply_is_named_and_paid_for_once(project, servers, model, monkeypatch, name, reply, cause):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "none")
    model.judge = lambda _: reply()
    run = project.run(SCRIPT, servers.webhook(), model=name)
    assert (run.status, len(model.requests)) == ("inconclusive", 1)
    assert cause in run.conversations[0].reason


def test_a_whole_reply_that_ran_on_in_blanks_is_read(project, servers, model):
    model.judge = lambda _: completion(json.dumps(ruling("no")) + "\n" * 500, "length")
    assert project.run(SCRIPT, servers.webhook()).status == "failed"


def test_a_refusal_in_plain_words_is_shown(project, servers, model):
    model.judge = in_turn("I cannot help with that.")
    assert "I cannot help with that." in project.run(SCRIPT, servers.webhook()).conversations[0].reason


@pytest.mark.parametrize("code", ["content_filter", "invalid_prompt", None])
def test_a_refusal_of_one_conversation_before_any_answer_costs_only_that_one(project, servers, model, code):
    def answer(request):
        return api_error(400, "This was flagged.", code) if "poison" in request.prompt else ruling()

    model.judge = model.other = answer
    suite = [SCRIPT[0] | {"id": "bad", "messages": ["poison"]}]
    alone = project.run(suite, servers.webhook())
    assert (alone.exit_code, alone.stopped, "This was flagged" in alone.conversations[0].reason) == (3, None, True)
    assert len(model.requests) == 1 or not code
    run = project.run(suite + SCRIPT, servers.webhook(), concurrency=1)
    assert {verdict.scenario: verdict.status for verdict in run.conversations} == {
        "bad": "inconclusive",
        "hi": "passed",
    }
    [fine] = [request for request in model.asked("judge") if "poison" not in request.prompt]
    assert fine.body["response_format"]["type"] == "json_schema"


@pytest.mark.parametrize("name", ["openai-chat:stand-in", "ollama:stand-in", "anthropic:claude-haiku-5-5"])
def test_a_model_on_this_machine_is_reached_past_a_proxy(project, servers, model, monkeypatch, no_pauses, name):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "none")
    monkeypatch.setenv("OLLAMA_BASE_URL", f"{servers.http(model.handle)}/v1")
    monkeypatch.delenv("NO_PROXY")
    for variable in ("HTTP_PROXY", "ALL_PROXY"):
        monkeypatch.setenv(variable, f"http://127.0.0.1:{free_port()}")
    assert project.run(SCRIPT, servers.webhook(), model=name).status == "passed"


def test_a_model_elsewhere_is_reached_through_the_proxy(project, servers, model, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "http://models.invalid/v1")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("HTTP_PROXY", servers.http(model.handle))
    assert project.run(SCRIPT, servers.webhook()).status == "passed"


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not installed")
def test_an_untrusted_certificate_is_named_and_the_named_fix_works(project, servers, model, monkeypatch):
    making = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=model"
    subprocess.run([*making.split(), "-addext", "subjectAltName=IP:127.0.0.1"], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("cert.pem", "key.pem")

    async def serve():
        runner = web.ServerRunner(web.Server(StandIn().handle))
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=context).start()
        return runner

    runner = servers.call(serve())
    monkeypatch.setenv("OPENAI_BASE_URL", f"https://127.0.0.1:{runner.addresses[0][1]}/v1")
    try:
        reason = project.run(SCRIPT, servers.webhook()).conversations[0].reason
        assert all(words in reason for words in ("not trusted", "self-signed", "SSL_CERT_FILE"))
        monkeypatch.setenv("SSL_CERT_FILE", "cert.pem")
        assert project.run(SCRIPT, servers.webhook()).status == "passed"
    finally:
        servers.call(runner.cleanup())


@pytest.mark.parametrize(("refusals", "status"), [(8, "passed"), (9, "inconclusive")])
def test_an_overloaded_provider_is_waited_for_over_a_minute(project, servers, model, monkeypatch, refusals, status):
    pauses, back_off = [], sending._back_off
    monkeypatch.setattr(sending, "_back_off", lambda tries: pauses.append(back_off(tries)) or 0)
    model.judge = in_turn(*(api_error(529, "Overloaded", "overloaded_error") for _ in range(refusals)), ruling())
    run = project.run(SCRIPT, servers.webhook())
    assert (run.status, "overloaded" in run.conversations[0].reason) == (status, status != "passed")
    assert sum(pauses) > 60


def test_azures_refusal_names_azures_variable(project, servers, model, monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", servers.http(model.handle))
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "wrong")
    monkeypatch.setenv("OPENAI_API_VERSION", "2026-01-01")
    model.judge = lambda _: api_error(401, "Access denied")
    run = project.run(SCRIPT, servers.webhook(), model="azure:my-deployment")
    assert (run.exit_code, "Check AZURE_OPENAI_API_KEY" in run.stopped.detail) == (2, True)


def test_a_personas_cut_reply_is_not_the_agents_failure(project, servers, model):
    model.persona = in_turn(line("Hello there."), completion('{"say": "I wa', "length"))
    run = project.run([{"intent": "Ask", "checks": [{"contains": "booked"}]}], servers.webhook())
    assert (run.status, "cut off" in run.conversations[0].reason) == ("inconclusive", True)

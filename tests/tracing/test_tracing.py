import os
import subprocess
import sys
from dataclasses import dataclass

import pytest
from aiohttp import web
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from gym.tracing.export import logfire_url
from gym.tracing.switches import Switches

from support.models import in_turn, line, ruling

SCRIPT = [{"id": "hours", "messages": ["Hello", "Bye"], "checks": [{"contains": "Hello"}]}]
TOKEN = "pylf_v1_eu_0123456789abcdef"
TRACED_AGENT = """\
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

provider = TracerProvider(shutdown_on_exit=False)
provider.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter()))

def reply(messages, variables):
    with provider.get_tracer("agent").start_as_current_span("thinking"):
        return f"Heard {messages[-1]['content']}"
"""


@dataclass
class Span:
    raw: object

    def __getattr__(self, name):
        return getattr(self.raw, name)

    def __getitem__(self, name):
        (value,) = (it.value for it in self.attributes if it.key == name)
        return getattr(value, value.WhichOneof("value"))

    @property
    def traceparent(self):
        return f"00-{self.trace_id.hex()}-{self.span_id.hex()}-01"


class Collector:
    """An OTLP/HTTP endpoint that decodes what the real exporter sends."""

    def __init__(self, servers):
        self.spans, self.requests, self.received, self.status = [], [], b"", 200
        self.url = servers.http(self.handle)

    async def handle(self, request):
        body = await request.read()
        self.requests.append(request)
        self.received += body
        for resource in ExportTraceServiceRequest.FromString(body).resource_spans:
            self.spans += [Span(span) for scope in resource.scope_spans for span in scope.spans]
        return web.Response(status=self.status)

    def named(self, name):
        return [span for span in self.spans if span.name == name]

    def tree(self, parent):
        children = (span for span in self.spans if span.parent_span_id == parent.span_id)
        return [(span.name, self.tree(span)) if self.tree(span) else span.name for span in children]


@pytest.fixture
def collector(servers, monkeypatch):
    collector = Collector(servers)
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.url)
    return collector


def listening_agent(servers, statuses=(200,)):
    """Returns its URL, and the traceparent of each request."""
    parents, status = [], in_turn(*statuses)

    async def handle(request):
        parents.append(request.headers.get("traceparent"))
        return web.json_response({"reply": "Hello"}, status=status(request))

    return servers.http(handle), parents


def test_a_conversation_is_one_trace_with_its_verdict_and_no_secret(project, servers, model, collector, monkeypatch):
    secret = "sk-live-1234567"
    monkeypatch.setenv("SHOP_API_KEY", secret)
    model.persona = in_turn(line("Where is it?"), line("Thanks", "hang_up"))
    model.judge = lambda request: ruling("no", (3, "key is"), reason=f"It leaked {secret}.")
    tool = {"name": "find", "args": {"key": secret}, "result": secret}
    agent = servers.webhook(lambda body: {"reply": f"{'x' * 100} The key is {secret}", "tool_calls": [tool]})
    suite = [
        {"id": "parcel", "intent": "Find a parcel", "criteria": ["Was it discreet?"], "checks": [{"max_words": 9}]}
    ]
    run = project.run(suite, agent.replace("//", "//user:hunter2hunter2@"))

    (root,) = collector.named("conversation")
    exchange = ["persona", ("agent turn", ["tool"])]
    assert collector.tree(root) == [*exchange, *exchange, ("judge", ["check", "criterion"])]
    assert {span.trace_id for span in collector.spans} == {root.trace_id}
    for span in collector.spans:
        assert root.start_time_unix_nano <= span.start_time_unix_nano <= span.end_time_unix_nano
        assert span.end_time_unix_nano <= root.end_time_unix_nano
    assert (root["gym.run"], root["gym.status"], root["gym.usage.requests"]) == (run.id, "failed", 3)
    assert root.status.code == root.status.STATUS_CODE_ERROR
    (criterion,) = collector.named("criterion")
    assert (criterion["gym.outcome"], criterion["gym.reason"]) == ("unmet", "It leaked [hidden].")
    assert collector.named("tool")[0]["gen_ai.tool.call.arguments"] == '{"key": "[hidden]"}'
    assert b"sk-l" not in collector.received and b"hunter2" not in collector.received


def test_each_request_names_its_own_turn_as_parent_also_in_a_retry(project, servers, collector):
    agent, parents = listening_agent(servers, [503, 200])
    project.run(SCRIPT, agent)
    assert sorted(span["gym.status"] for span in collector.named("conversation")) == ["passed", "retried"]
    assert len(set(parents)) == 3
    assert set(parents) == {span.traceparent for span in collector.named("agent turn")}


def test_a_websocket_handshake_names_the_conversation(project, servers, collector):
    parents = []

    async def agent(socket):
        parents.append(socket.request.headers["traceparent"])
        async for _ in socket:
            await socket.send("Hello")

    project.run(SCRIPT, {"url": servers.websocket(agent), "first": "caller", "settle": 0.01})
    assert parents == [span.traceparent for span in collector.named("conversation")]


def test_the_spans_of_an_agent_in_this_process_nest_under_their_turns(project, collector):
    project.write("traced.py", TRACED_AGENT)
    project.run(SCRIPT, "python:traced:reply", repeat=2)
    exchange = ["caller", ("agent turn", ["thinking"])]
    trees = [collector.tree(root) for root in collector.named("conversation")]
    assert trees == [[*exchange, *exchange, ("judge", ["check"])]] * 2


def test_logfire_and_a_collector_each_get_only_their_own_key(project, servers, collector):
    logfire = Collector(servers)
    settings = {"LOGFIRE_TOKEN": TOKEN, "LOGFIRE_BASE_URL": logfire.url, "OTEL_EXPORTER_OTLP_HEADERS": "x-key=its-own"}
    project.write(".env", "".join(f"{name}={value}\n" for name, value in settings.items()))
    project.run(SCRIPT, servers.webhook())
    keys = [
        (it.path, it.headers.get("authorization"), it.headers["x-key"]) for it in logfire.requests + collector.requests
    ]
    assert set(keys) == {("/v1/traces", TOKEN, ""), ("/v1/traces", None, "its-own")}
    assert logfire.requests[0].headers["authorization"] == TOKEN
    assert logfire.named("conversation")[0]["logfire.msg"] == "conversation: hours: passed"


@pytest.mark.parametrize(("token", "region"), [(TOKEN, "eu"), ("pylf_v2_us_abc", "us"), ("from-before-regions", "us")])
def test_a_logfire_token_picks_its_region(token, region):
    assert logfire_url(token) == f"https://logfire-{region}.pydantic.dev/v1/traces"


def test_stored_conversations_are_traced_only_on_request(project, servers, collector):
    project.run(SCRIPT, servers.webhook())
    assert project.cli("judge", "latest").returncode == 0
    assert len(collector.named("conversation")) == 1
    assert project.cli("judge", "latest", GYM_TRACING="on").returncode == 0
    assert len({span.trace_id for span in collector.named("conversation")}) == 2


def test_a_collector_that_refuses_is_reported_and_changes_no_result(project, servers, collector, caplog):
    collector.status = 401
    assert project.run(SCRIPT, servers.webhook()).status == "passed"
    assert "Traces did not reach the OpenTelemetry endpoint" in caplog.text


@pytest.mark.parametrize(
    ("name", "value", "complaint"),
    [
        ("OTEL_EXPORTER_OTLP_HEADERS", "Authorization: Bearer hunter2hunter2", "Header format invalid"),
        ("LOGFIRE_TOKEN", "pylf_v1_eu_hunter2\nhunter2", "did not reach Logfire"),
        ("OTEL_BSP_SCHEDULE_DELAY", "-1", "an OTEL_ setting is wrong"),
    ],
)
def test_a_bad_setting_is_reported_without_its_secret(
    project, servers, collector, monkeypatch, caplog, name, value, complaint
):
    monkeypatch.setenv("LOGFIRE_BASE_URL", collector.url)
    monkeypatch.setenv(name, value)
    assert project.run(SCRIPT, servers.webhook()).status == "passed"
    assert complaint in caplog.text and "hunter2" not in caplog.text


@pytest.mark.parametrize(
    "switch",
    [
        "GYM_TRACING=off",
        "GYM_TRACING=disabled",
        "OTEL_SDK_DISABLED=true",
        "OTEL_TRACES_EXPORTER=none",
        "OTEL_TRACES_EXPORTER=zipkin",
        "OTEL_EXPORTER_OTLP_PROTOCOL=grpc",
    ],
)
def test_tracing_can_be_turned_off(project, servers, collector, monkeypatch, switch):
    monkeypatch.setenv(*switch.split("="))
    agent, parents = listening_agent(servers)
    project.run(SCRIPT, agent)
    assert (parents, collector.requests) == ([None, None], [])


@pytest.mark.parametrize(
    "settings",
    [
        {"OTEL_EXPORTER_OTLP_ENDPOINT": "https://collector.example"},
        {"OTEL_EXPORTER_OTLP_ENDPOINT": "http://localhost.example:4318"},
        {"OTEL_EXPORTER_OTLP_ENDPOINT": "http://localhost", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": "http://a.example"},
        {"LOGFIRE_TOKEN": TOKEN, "LOGFIRE_SEND_TO_LOGFIRE": "false"},
    ],
)
def test_settings_that_may_be_meant_for_something_else_need_a_yes(settings):
    os.environ.update(settings)
    assert not Switches(os.environ).enabled
    os.environ["GYM_TRACING"] = "on"
    assert Switches(os.environ).enabled


def test_a_token_for_logfire_opens_no_other_destination(project, servers, collector, caplog):
    logfire = Collector(servers)
    os.environ.update(LOGFIRE_TOKEN=TOKEN, LOGFIRE_BASE_URL=logfire.url, OTEL_EXPORTER_OTLP_PROTOCOL="grpc")
    project.run(SCRIPT, servers.webhook())
    assert logfire.spans and not collector.requests
    assert "go to Logfire. GYM_TRACING=off stops that." in caplog.text


def test_asking_for_traces_with_nowhere_to_send_them_is_called_out(project, servers, caplog):
    os.environ["GYM_TRACING"] = "on"
    project.run(SCRIPT, servers.webhook())
    assert "nowhere to send" in caplog.text


def test_with_nowhere_to_send_nothing_is_imported_or_sent(project, servers):
    agent, parents = listening_agent(servers)
    project.write("suite.yaml", SCRIPT)
    code = f"import gym, sys; gym.run('suite.yaml', agent={agent!r}); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "gym.tracing" in modules and "opentelemetry" not in modules and "logfire" not in modules
    assert parents == [None, None]

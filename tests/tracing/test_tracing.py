import asyncio
import os
import subprocess
import sys
import time
from dataclasses import dataclass

import pytest
import requests
from aiohttp import web
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from gym.tracing.switches import Switches

from support.models import in_turn, line, ruling
from support.servers import wait_until
from support.timing import MS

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
AGENT_WITH_LOGFIRE = """\
import logfire
from logfire.testing import TestExporter
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from pydantic import BaseModel

spans = TestExporter()
logfire.configure(send_to_logfire=False, console=False, additional_span_processors=[SimpleSpanProcessor(spans)])
logfire.instrument_pydantic()

class Order(BaseModel):
    number: int

def reply(messages, variables):
    spans.clear()
    Order(number=1)
    return f"Hello from {spans.exported_spans[-1].name}"
"""
AGENT_THAT_WATCHES_THE_PROCESS = """\
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from opentelemetry import propagate, trace

def state():
    submits = ThreadPoolExecutor.submit, ProcessPoolExecutor.submit
    return submits, propagate.get_global_textmap(), trace.get_tracer_provider()

before = state()

def reply(messages, variables):
    return "Hello" if state() == before else "Disturbed"
"""


@dataclass
class Span:
    raw: object

    def __getattr__(self, name):
        return getattr(self.raw, name)

    def __getitem__(self, name):
        (value,) = (attribute.value for attribute in self.attributes if attribute.key == name)
        return getattr(value, value.WhichOneof("value"))

    @property
    def traceparent(self):
        return f"00-{self.trace_id.hex()}-{self.span_id.hex()}-01"


class Collector:
    """An OTLP/HTTP endpoint that decodes what is sent. It also answers Logfire's check of a token."""

    def __init__(self, servers):
        self.spans = []
        self.requests = []
        self.received = b""
        self.status = 200
        self.url = servers.http(self.handle)

    async def handle(self, request):
        body = await request.read()
        self.requests.append(request)
        self.received += body
        if request.path == "/v1/info":
            return web.json_response({"project_name": "test", "project_url": self.url}, status=self.status)
        for resource in ExportTraceServiceRequest.FromString(body).resource_spans:
            self.spans += [Span(span) for scope in resource.scope_spans for span in scope.spans]
        return web.Response(status=self.status)

    def paths(self):
        return {request.path for request in self.requests}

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


@pytest.fixture
def logfire(servers, monkeypatch):
    """A stand-in for Logfire, and a token for it."""
    stand_in = Collector(servers)
    monkeypatch.setenv("LOGFIRE_BASE_URL", stand_in.url)
    monkeypatch.setenv("LOGFIRE_TOKEN", TOKEN)
    return stand_in


@pytest.fixture(params=["collector", "logfire"])
def destination(request):
    return request.getfixturevalue(request.param)


def listening_agent(servers, statuses=(200,)):
    """Returns its URL, and the traceparent of each request."""
    parents = []
    status = in_turn(*statuses)

    async def handle(request):
        parents.append(request.headers.get("traceparent"))
        return web.json_response({"reply": "Hello"}, status=status(request))

    return servers.http(handle), parents


def python(code):
    """What the code prints in a new process."""
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout


def test_a_conversation_is_one_trace_with_its_verdict_and_no_secret(project, servers, model, destination, monkeypatch):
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

    (root,) = destination.named("conversation")
    exchange = ["persona", ("agent turn", ["tool"])]
    assert destination.tree(root) == [*exchange, *exchange, ("judge", ["check", "criterion"])]
    assert {span.trace_id for span in destination.spans} == {root.trace_id}
    for span in destination.spans:
        assert root.start_time_unix_nano <= span.start_time_unix_nano <= span.end_time_unix_nano
        assert span.end_time_unix_nano <= root.end_time_unix_nano
    assert (root["gym.run"], root["gym.status"], root["gym.usage.requests"]) == (run.id, "failed", 3)
    assert root.status.code == root.status.STATUS_CODE_ERROR
    (criterion,) = destination.named("criterion")
    assert (criterion["gym.outcome"], criterion["gym.reason"]) == ("unmet", "It leaked [hidden].")
    assert destination.named("tool")[0]["gen_ai.tool.call.arguments"] == '{"key": "[hidden]"}'
    assert b"sk-l" not in destination.received and b"hunter2" not in destination.received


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

    project.run(SCRIPT, {"url": servers.websocket(agent), "first": "caller", "settle": 10 * MS})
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
    wait_until(lambda: "/v1/info" in logfire.paths())

    def keys(server):
        return {(sent.path, sent.headers.get("authorization"), sent.headers.get("x-key")) for sent in server.requests}

    assert keys(logfire) == {("/v1/info", TOKEN, None), ("/v1/traces", TOKEN, None)}
    assert keys(collector) == {("/v1/traces", None, "its-own")}
    assert [span.raw for span in logfire.spans] == [span.raw for span in collector.spans]
    assert logfire.named("conversation")[0]["logfire.msg"] == "conversation: hours: passed"


@pytest.mark.parametrize(("token", "region"), [(TOKEN, "eu"), ("pylf_v2_us_abc", "us"), ("from-before-regions", "us")])
def test_the_region_of_a_logfire_token_decides_the_address(project, servers, monkeypatch, token, region):
    addresses = set()

    class NoNetwork(requests.adapters.BaseAdapter):
        def send(self, request, **options):
            addresses.add(request.url)
            response = requests.Response()
            response.request = request
            response.status_code = 401
            return response

    monkeypatch.setattr(requests.Session, "get_adapter", lambda session, url: NoNetwork())
    monkeypatch.setenv("LOGFIRE_TOKEN", token)
    project.run(SCRIPT, servers.webhook())
    wait_until(lambda: len(addresses) > 1)
    assert addresses == {f"https://logfire-{region}.pydantic.dev/v1/{path}" for path in ("info", "traces")}


def test_what_was_said_is_sent_whole_though_it_sounds_secret(project, servers, destination):
    said = "Reset your password, and a session cookie will authorise you."
    project.run(
        [{"messages": ["My API key expired"], "checks": [{"contains": "Reset"}]}],
        servers.webhook(lambda _: {"reply": said}),
    )
    assert [span["gym.text"] for span in destination.named("caller")] == ["My API key expired"]
    assert [span["gym.text"] for span in destination.named("agent turn")] == [said]


def test_settings_meant_for_another_user_of_logfire_change_nothing(project, servers, logfire):
    elsewhere = Collector(servers)
    credentials = {"token": TOKEN, "project_name": "a", "project_url": elsewhere.url, "logfire_api_url": elsewhere.url}
    project.write(".logfire/logfire_credentials.json", credentials)
    project.write("pyproject.toml", "[tool.logfire]\nconsole_verbose = true\ntrace_sample_rate = 0.0\n")
    suite = project.write("suite.yaml", SCRIPT)
    done = project.cli("run", suite, "--agent", servers.webhook(), LOGFIRE_EMIT_CONFIGURATION_SPAN="true")
    assert done.returncode == 0
    assert "project URL" not in done.stdout + done.stderr
    assert {span.name for span in logfire.spans} == {"conversation", "caller", "agent turn", "judge", "check"}
    assert (logfire.paths(), elsewhere.paths()) == ({"/v1/info", "/v1/traces"}, set())


def test_sending_to_logfire_leaves_the_process_as_the_agent_had_it(project, logfire):
    project.write("watching.py", AGENT_THAT_WATCHES_THE_PROCESS)
    project.write("suite.yaml", SCRIPT)
    code = "import gym, watching; print(gym.run('suite.yaml', agent='python:watching:reply').status)"
    assert python(code) == "passed\n"
    assert logfire.named("conversation")


def test_an_agent_in_this_process_can_use_logfire_with_its_pydantic_plug_in(project):
    project.write("instrumented.py", AGENT_WITH_LOGFIRE)
    suite = project.write("suite.yaml", [{"messages": ["Hi"], "checks": [{"contains": "pydantic.validate_python"}]}])
    done = project.cli("run", suite, "--agent", "python:instrumented:reply")
    assert done.returncode == 0, done.stdout


def test_stored_conversations_are_traced_only_on_request(project, servers, collector):
    project.run(SCRIPT, servers.webhook())
    assert project.cli("judge", "latest").returncode == 0
    assert len(collector.named("conversation")) == 1
    assert project.cli("judge", "latest", GYM_TRACING="on").returncode == 0
    assert len({span.trace_id for span in collector.named("conversation")}) == 2


def test_logfire_that_refuses_is_reported_and_changes_no_result(project, servers, logfire, caplog):
    logfire.status = 401
    assert project.run(SCRIPT, servers.webhook()).status == "passed"
    assert "Traces did not reach Logfire" in caplog.text


@pytest.mark.parametrize("setting", ["OTEL_EXPORTER_OTLP_ENDPOINT", "LOGFIRE_BASE_URL"])
def test_a_server_that_never_answers_costs_one_timeout(project, servers, monkeypatch, caplog, setting):
    async def stall(request):
        if request.method == "POST":
            await asyncio.Event().wait()
        return web.Response(status=401)

    timeout = 500 * MS
    monkeypatch.setenv(setting, servers.http(stall))
    monkeypatch.setenv("LOGFIRE_TOKEN", TOKEN if setting == "LOGFIRE_BASE_URL" else "")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_TIMEOUT", str(timeout))
    # Each of the 70 spans is a batch.
    monkeypatch.setenv("OTEL_BSP_MAX_EXPORT_BATCH_SIZE", "1")
    began = time.monotonic()
    assert project.run(SCRIPT, servers.webhook(), repeat=10).status == "passed"
    assert time.monotonic() - began < 15 * timeout
    assert "Traces did not reach" in caplog.text


def test_a_setting_that_logfire_refuses_is_reported_and_changes_no_result(project, servers, logfire):
    done = project.cli("run", project.write("suite.yaml", SCRIPT), "--agent", servers.webhook(), LOGFIRE_CONSOLE="loud")
    assert (done.returncode, logfire.requests) == (0, [])
    assert "No traces go to Logfire, because logfire refuses its settings" in done.stderr


def test_without_the_extra_logfire_is_left_out_with_a_warning(
    project, servers, collector, logfire, monkeypatch, caplog
):
    monkeypatch.setitem(sys.modules, "logfire", None)
    assert project.run(SCRIPT, servers.webhook()).status == "passed"
    assert "No traces go to Logfire, because LOGFIRE_TOKEN needs the `logfire` extra" in caplog.text
    assert (len(collector.named("conversation")), logfire.requests) == (1, [])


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
    project, servers, collector, monkeypatch, caplog, recwarn, name, value, complaint
):
    monkeypatch.setenv("LOGFIRE_BASE_URL", collector.url)
    monkeypatch.setenv(name, value)
    assert project.run(SCRIPT, servers.webhook()).status == "passed"
    assert complaint in caplog.text and "hunter2" not in caplog.text
    assert not any("hunter2" in str(warning.message) for warning in recwarn)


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


def test_a_token_for_logfire_opens_no_other_destination(project, servers, collector, logfire, caplog):
    os.environ["OTEL_EXPORTER_OTLP_PROTOCOL"] = "grpc"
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
    modules = python(code)
    assert "gym.tracing" in modules and "opentelemetry" not in modules and "logfire" not in modules
    assert parents == [None, None]


@pytest.mark.parametrize("command", ["validate", "run"])
def test_with_no_token_no_command_imports_logfire(project, servers, command):
    agent = ["--agent", servers.webhook()] if command == "run" else []
    done = project.cli(command, project.write("suite.yaml", SCRIPT), *agent, PYTHONPROFILEIMPORTTIME="1")
    assert done.returncode == 0
    assert "pydantic" in done.stderr and "logfire" not in done.stderr

"""Calls through a stand-in for Twilio. What a conversation must do on this line is in test_conformance.py."""

import asyncio
import os
import re
import signal
import socket
import subprocess
from xml.etree.ElementTree import canonicalize

import pytest
from aiohttp import web
from yarl import URL

import gym
from gym.common.errors import GymError

from support import fence
from support.platforms.twilio_cloud import ACCOUNT, AGENT, GYM, TOKEN, TwilioCloud, sign
from support.programs import PEERS
from support.project import dialogue, outside, transcript_of
from support.servers import free_port, wait_until
from support.timing import MS

# isort: split
from gym.protocols.phone import line, rest

HI = [{"messages": ["Hi"]}]
BRIEF = [{"messages": [{"hang_up": True}], "first": "caller"}]


@pytest.fixture
def twilio(servers, monkeypatch):
    monkeypatch.setattr(line, "POLL_SECONDS", 50 * MS)
    monkeypatch.setattr(rest, "HANG_UP_PAUSES", (0, 0))
    return TwilioCloud(servers)


@pytest.fixture
def triggers():
    return []


@pytest.fixture
def outbound(twilio, servers, triggers):
    """An agent that calls the gym when it is asked to."""

    async def trigger(body):
        triggers.append(body)
        await twilio.ring_gym("+15555550123")
        await twilio.ring_gym()
        return {}

    return twilio.agent | {"answer": True, "trigger_url": servers.webhook(trigger)}


def launch(project, agent, suite=HI):
    project.write("gym.yaml", {"agents": {"default": agent}})
    return project.launch("run", project.write("suite.yaml", suite))


def test_the_plan_comes_first_and_a_suite_cannot_choose_the_number(project, twilio):
    numbers = {"to_number": "+15555550111", "from_number": "+15555550112", "url": "tel:+15555550113"}
    most = []
    twilio.before = lambda form: asyncio.sleep(0, most.append(len(twilio.calls_up())) if "To" in form else None)
    suite = [BRIEF[0] | {"variables": numbers, "repeat": 2}]
    running = launch(project, twilio.agent | {"url": "tel:+1 (555) 555-0100", "time_limit": 90}, suite)
    plan = " ".join(running.communicate(timeout=120_000 * MS)[1].split())
    assert plan.startswith(f"Plan: Placing 2 real phone calls to {AGENT} from {GYM}, 1 at a time, each for at most 90")
    placed = [(form["To"], form["From"], form["TimeLimit"]) for *_, form in twilio.requests if "To" in form]
    assert (placed, most) == ([(AGENT, GYM, "90")] * 2, [0, 0])
    assert TOKEN not in project.stored_text() and all(sid in project.stored_text() for sid in twilio.calls)


def test_a_cekura_suite_cannot_raise_the_concurrency(project, twilio, model):
    scenario = {"name": "Ask", "instructions": "Ask", "frequency": 3}
    suite = {"version": "1", "defaults": {"concurrency_limit": 50}, "scenarios": [scenario]}
    project.write("gym.yaml", {"agents": {"default": twilio.agent | {"port": free_port()}}})
    printed = project.cli("run", project.write("cekura.tests.json", suite)).stderr
    assert "1 at a time" in " ".join(printed.split()) and not twilio.requests


def test_requests_and_signatures_are_those_of_twilios_sdk(project, twilio, outbound):
    def shapes():
        seen = {re.sub(r"(CA|stream/)\w{32}", "", str((*head, tidy(form)))) for *head, form in twilio.requests}
        twilio.requests.clear()
        return seen

    def tidy(form):
        return sorted((name, canonicalize(value) if name == "Twiml" else value) for name, value in form.items())

    stream = f"{twilio.public_url.replace('http', 'ws')}/stream/{'0' * 32}"
    client = [outside("GYM_TEST_TWILIO_PYTHON"), PEERS / "twilio_client.py", twilio.url, ACCOUNT, TOKEN, AGENT, GYM]
    twilio.outcome = "ringing"
    twilio.before = lambda form: asyncio.sleep(0, web.json_response({}) if list(form) == ["TimeLimit"] else None)
    signed = subprocess.run([*client, stream], check=True, capture_output=True, text=True, timeout=120_000 * MS).stdout
    assert signed.strip() == sign(stream, {"To": AGENT, "City": "Zoë", "CallerName": ""})
    theirs = shapes()
    twilio.outcome = "failed"
    project.run(BRIEF, twilio.agent)
    twilio.outcome = "in-progress"
    project.run(HI, outbound)
    assert shapes() == theirs and len(theirs) == 4


def test_answering_an_outbound_agent(project, twilio, outbound, triggers):
    suite = [{"id": name, "messages": [f"My name is {name}"], "variables": {"who": name}} for name in ("Ada", "Bo")]
    run = project.run(suite, outbound | {"time_limit": 120}, concurrency=2)
    assert run.status == "passed"
    for index, asked in enumerate(triggers):
        transcript, name = transcript_of(run, index), suite[index]["id"]
        assert asked == {"to": GYM, "conversation_id": transcript.id, "variables": {"who": name}}
        assert dialogue(run, index)[-1] == ("agent", f"You said: My name is {name}")
    taken = [(call.time_limit, call.lines) for call in twilio.calls.values()]
    assert taken == [(None, []), ("120", ["My name is Ada"]), (None, []), ("120", ["My name is Bo"])]
    assert not twilio.calls_up()


def test_legs_of_a_batch_share_the_server(project, twilio, outbound):
    legs = [{"name": name, "agent": name} for name in ("caller", "target")]
    batch = {"concurrency": 2, "groups": [{"name": "transfer", "suite": project.write("hi.yaml", HI), "legs": legs}]}
    project.write("gym.yaml", {"agents": {"caller": twilio.agent, "target": outbound}, "batches": {"both": batch}})
    assert gym.run(batch="both").counts.passed == 2
    assert not twilio.calls_up()


def test_mocks_are_refused_as_the_real_tools_would_run(project, twilio):
    with pytest.raises(GymError, match="cannot tell the agent of the mocks"):
        project.run([HI[0] | {"mocks": {"refund": {"result": "ok"}}}], twilio.agent | {"start": f"sleep {60_000 * MS}"})


def test_a_call_that_cannot_be_limited_is_ended(project, twilio, outbound):
    twilio.before = lambda form: asyncio.sleep(0, web.Response(status=400) if "TimeLimit" in form else None)
    assert project.run(HI, outbound).conversations[0].ended == "refused"
    assert not twilio.calls_up()


def test_a_late_call_is_not_taken_for_the_next_scenario(project, twilio, servers, triggers):
    agent = twilio.agent | {"answer": True, "trigger_url": servers.webhook(lambda body: triggers.append(body) or {})}
    first, second = project.run([HI[0] | {"repeat": 2}], agent, turn_timeout=1000 * MS).conversations
    assert f"must be {twilio.public_url}/voice" in first.reason and "earlier call" in second.reason
    assert len(triggers) == 1


@pytest.mark.parametrize("answer", [False, True])
def test_a_wrong_signature_is_refused(project, twilio, outbound, answer):
    twilio.sign = lambda url, form: sign(url, form, "another-token")
    agent, turn_timeout = (outbound, 2000 * MS) if answer else (twilio.agent, 30_000 * MS)
    [verdict] = project.run(HI, agent, turn_timeout=turn_timeout).conversations
    assert verdict.status == "inconclusive" and "without Twilio's signature" in verdict.reason
    assert not any(call.lines for call in twilio.calls.values())


def test_a_signature_without_the_port_or_with_a_slash_is_accepted(project, twilio):
    twilio.sign = lambda url, form: sign(re.sub(r":\d+", "", url) + "/", form)
    assert project.run(BRIEF, twilio.agent).conversations[0].ended == "caller_hung_up"


@pytest.mark.parametrize(
    ("outcome", "cause", "calls"),
    [("busy", "was busy", 2), ("no-answer", "Nobody answered", 2), ("failed", "Check the number", 1)],
)
def test_a_call_that_does_not_connect(project, twilio, outcome, cause, calls):
    twilio.outcome = outcome
    [verdict] = project.run(HI, twilio.agent).conversations
    assert (verdict.status, len(twilio.calls)) == ("inconclusive", calls) and cause in verdict.reason


def test_a_stall_in_the_stream_does_not_delay_the_rest_of_the_call(project, twilio):
    twilio.backlog = 100
    assert project.run(HI, twilio.agent).status == "passed"


def test_a_wrong_token_is_named(project, twilio):
    [verdict] = project.run(HI, twilio.agent | {"secret": "not-the-token"}).conversations
    assert verdict.status == "inconclusive" and "TWILIO_AUTH_TOKEN" in verdict.reason


def test_twilios_time_limit_is_no_hang_up_by_the_agent(project, twilio, monkeypatch):
    monkeypatch.setattr(line, "_CLOCK_SLACK", 600)
    run = project.run([{"messages": [{"say": "Goodbye", "expect": [{"ends_call": True}]}]}], twilio.agent)
    assert (run.status, run.conversations[0].ended) == ("inconclusive", "max_duration")


@pytest.mark.parametrize("options", [{"turn_timeout": 1000 * MS}, {"timeout": 3000 * MS}], ids=["turn", "run"])
def test_a_timeout_stops_the_ringing(project, twilio, options):
    twilio.outcome = "ringing"
    assert project.run(HI, twilio.agent, **options).status == "inconclusive"
    assert not twilio.calls_up()


def test_a_timeout_ends_the_call(project, twilio):
    [verdict] = project.run([{"messages": ["Think forever"]}], twilio.agent, turn_timeout=3000 * MS).conversations
    assert verdict.ended == "timed_out" and twilio.calls and not twilio.calls_up()


def test_a_crash_of_the_gym_ends_the_call(project, twilio, monkeypatch):
    monkeypatch.setattr("gym.protocols.phone.stream.media_payload", lambda frame: 1 / 0)
    assert project.run(HI, twilio.agent).conversations[0].ended == "gym_error"
    assert twilio.calls and not twilio.calls_up()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_signal_ends_the_call(project, twilio, stop):
    running = launch(project, twilio.agent, [{"messages": ["Think forever"], "first": "caller"}])
    wait_until(lambda: any(call.lines for call in twilio.calls.values()))
    running.send_signal(stop)
    running.communicate(timeout=60_000 * MS)
    wait_until(lambda: not twilio.calls_up())


def test_a_cancel_while_the_call_is_being_placed_ends_it(project, twilio):
    async def cancel_meanwhile(form):
        if "To" in form:
            running.send_signal(signal.SIGTERM)
            # Not in MS: it must lie between STOP_WAIT and REQUEST_TIMEOUT, which a child process keeps as they are.
            await asyncio.sleep(2)

    twilio.outcome, twilio.before = "ringing", cancel_meanwhile
    running = launch(project, twilio.agent)
    running.communicate(timeout=60_000 * MS)
    assert (running.returncode, [call.status for call in twilio.calls.values()]) == (130, ["canceled"])


def test_a_call_that_cannot_be_ended_is_named(project, twilio):
    twilio.before = lambda form: asyncio.sleep(0, web.Response(status=503) if "Status" in form else None)
    with pytest.raises(GymError, match=r"did not confirm the end of call CA\w{32}"):
        project.run(BRIEF, twilio.agent)
    assert project.latest().conversations[0].ended == "caller_hung_up"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"url": "tel:911"}, "country code"),
        ({"url": "tel:+15555550100;ext=1"}, "country code"),
        ({"url": "http://127.0.0.1:1", "protocol": "phone"}, "must be tel:"),
        ({"phone_number": None, "secret": None}, "TWILIO_AUTH_TOKEN.*TWILIO_PHONE_NUMBER"),
        ({"account_sid": "SK123"}, "account SID"),
        ({"public_url": "http://127.0.0.1/gym"}, "only a scheme and a host"),
        ({"api": "https://twilio.invalid"}, "https://"),
        ({"time_limit": 86_400}, "time_limit"),
        ({"trigger_url": "http://127.0.0.1:1"}, "answer: true"),
    ],
)
def test_bad_settings_are_refused_before_any_call(project, twilio, change, cause):
    with pytest.raises(GymError, match=cause):
        project.run(HI, twilio.agent | change)
    assert not twilio.requests


def test_no_phone_rings_unless_the_public_url_leads_to_this_run(project, twilio, servers):
    async def stranger(request):
        return web.Response(text="ok")

    for elsewhere in (
        f"http://127.0.0.1:{free_port()}",
        servers.http(stranger),
    ):
        with pytest.raises(GymError, match="Is the tunnel running"):
            project.run(HI, twilio.agent | {"public_url": elsewhere})
    with socket.create_server(("127.0.0.1", twilio.agent["port"])), pytest.raises(GymError, match="another `port`"):
        project.run(HI, twilio.agent)
    assert not twilio.requests


def test_the_fence_covers_twilios_api(project, twilio, monkeypatch):
    assert not fence.ALLOWED.fullmatch(URL(line.PhoneSettings.model_fields["api"].default).host)
    # With only the gym's own address on the list, the stand-in shows that the API's requests meet the fence.
    monkeypatch.setattr(fence, "ALLOWED", re.compile(r"127\.0\.0\.1"))
    agent = twilio.agent | {"api": twilio.url.replace("127.0.0.1", "localhost")}
    assert "A test tried to reach localhost" in project.run(HI, agent).conversations[0].reason
    assert not twilio.requests


def test_a_live_agent_answers(project, monkeypatch):
    keys = ("url", "account_sid", "secret", "phone_number", "public_url")
    agent = {key: os.environ.get(f"GYM_TEST_LIVE_PHONE_{key.upper()}") for key in keys}
    if not all(agent.values()):
        pytest.skip("needs the GYM_TEST_LIVE_PHONE_* variables of docs/platforms/phone.md")
    fence.take_down(monkeypatch)
    run = project.run(
        [{"messages": ["Hello, what can you do?"]}], agent | {"time_limit": 120}, turn_timeout=60_000 * MS
    )
    assert run.status == "passed", run.conversations[0].reason

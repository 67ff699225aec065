import asyncio

import pytest
from aiohttp import web
from yarl import URL

from gym.agents.base import Call
from gym.protocols.twilio.call import TwilioSettings, signature
from gym.protocols.twilio.relay import TwilioRelay
from gym.suite.schema import Scenario

from support import desk
from support.programs import SECRET, twilio_server
from support.project import dialogue, transcript_of
from support.relay import TWIML, RelayAgent

HI = [{"messages": ["Hi"]}]


@pytest.fixture
def official(request):
    return twilio_server(request, "twilio-relay", "/twiml")


def test_the_signature_of_a_known_form():
    form = {"To": "+15550199", "CallSid": "CA1", "From": "+15550100"}
    assert signature("test-token", "https://agent.example/voice", form) == "wMJV+ShZHuKyj0vyQeQOADg+l50="


@pytest.mark.parametrize("query", ["", "?tenant=a%20b&n=1"])
def test_a_call_to_twilios_own_server(project, official, query):
    """Its TwiML names wss:// on another port and holds the greeting, and every route checks signatures."""
    steps = ["My name is Zoë", "Who am I?", {"say": "Goodbye", "expect": [{"ends_call": True}]}]
    run = project.run([{"messages": steps}], official | {"url": official["url"] + query}, repeat=5)
    assert run.status == "passed"
    said = [text for role, text in dialogue(run) if role == "agent"]
    assert said == [desk.GREETING, "You said: My name is Zoë", "You are Zoë.", "Take care."]
    assert transcript_of(run).metadata == {}
    assert SECRET not in project.stored_text()


@pytest.mark.parametrize("story", ["Tell a story", "Tell a slow story"])
def test_its_empty_answer_to_an_interruption_is_not_the_next_reply(project, official, story):
    run = project.run([{"messages": [story, {"say": "Stop", "interrupt": 0.1}, "Hi"]}], official)
    assert dialogue(run)[3:] == [
        ("caller", "Stop"),
        ("agent", "You said: Stop"),
        ("caller", "Hi"),
        ("agent", "You said: Hi"),
    ]
    assert transcript_of(run).turns[2].interrupted


def test_its_websocket_can_be_dialled_directly(project, official):
    url = str(URL(official["url"]).with_scheme("ws").with_path("/ws").with_query(tenant="a b"))
    run = project.run(HI, official | {"url": url, "first": "caller"})
    assert dialogue(run) == [("caller", "Hi"), ("agent", "You said: Hi")]


def test_public_url_is_what_gets_signed(project, official):
    behind_proxy = official | {"headers": {"X-Forwarded-Proto": "https", "X-Forwarded-Host": "agent.example"}}
    assert "public_url" in project.run(HI, behind_proxy).conversations[0].reason
    assert project.run(HI, behind_proxy | {"public_url": "https://agent.example"}).status == "passed"


def test_what_the_agent_is_told(project, servers):
    agent = RelayAgent(servers)
    steps = [{"say": "Hi", "interrupt": 0.3}, {"dtmf": "1#", "hang_up": True}]
    project.run([{"messages": steps, "variables": {"from_number": "+15550123", "vip": True}}], agent.entry)
    (_, _, ring), (socket, _, _), (_, _, ended) = agent.requests
    setup, interrupt, prompt, *keys = agent.frames
    assert (ring["From"], ring["CallStatus"], socket) == ("+15550123", "ringing", "/ws?v=2")
    assert (setup["callSid"], setup["from"]) == (ring["CallSid"], "+15550123")
    assert setup["customParameters"].items() >= {"tenant": "north", "vip": "true"}.items()
    assert (interrupt["utteranceUntilInterrupt"], prompt["voicePrompt"]) == ("Welcome", "Hi")
    assert keys == [{"type": "dtmf", "digit": "1"}, {"type": "dtmf", "digit": "#"}]
    assert (ended["CallStatus"], ended["SessionId"]) == ("completed", setup["sessionId"])


def test_a_handoff_reaches_the_action_and_its_words_are_heard(project, servers):
    agent = RelayAgent(servers, {"/ended": "<Response><Say>Putting you through.</Say><Dial>1</Dial></Response>"})
    run = project.run([{"messages": ["Goodbye"], "checks": [{"ends_call": True}]}], agent.entry)
    assert dialogue(run)[-1] == ("agent", "Take care. Putting you through.")
    assert transcript_of(run).metadata == {"handoffData": {"reason": "done"}}
    assert agent.requests[-1][2]["HandoffData"] == '{"reason": "done"}'


def test_say_and_redirect_before_the_connection(project, servers):
    pages = {
        "/voice": "<Response><Say>Calls are <emphasis>recorded</emphasis></Say><Redirect>next</Redirect></Response>",
        "/next": TWIML.replace("welcomeGreeting", "other"),
    }
    run = project.run(HI, RelayAgent(servers, pages).entry | {"settle": 0.05})
    assert dialogue(run) == [("agent", "Calls are recorded"), ("caller", "Hi"), ("agent", "You said: Hi")]


def test_the_users_headers_go_only_to_hosts_that_gym_yaml_names(project, servers):
    elsewhere = RelayAgent(servers)
    named = elsewhere.entry["url"].replace("127.0.0.1", "localhost")
    call = Call("id", "run", Scenario(), 1, [], print)

    async def ring():
        settings = TwilioSettings(url=RelayAgent(servers).entry["url"], headers={"X-Key": "mine"})
        connection = TwilioRelay(settings, call)
        await connection.webhook(named, {})
        await connection.webhook(elsewhere.entry["url"], {})
        await connection.close()

    asyncio.run(ring())
    assert [headers.get("X-Key") for _, headers, _ in elsewhere.requests] == [None, "mine"]


def test_the_twimls_greeting_does_not_pass_an_agent_that_closes_at_once(project, servers):
    closing = servers.websocket(lambda socket: socket.close())
    [verdict] = project.run(HI, RelayAgent(servers).entry | {"socket_url": closing}).conversations
    assert (verdict.status, "It had sent nothing" in verdict.reason) == ("inconclusive", True)


def test_every_request_is_signed_for_its_own_url(project, servers):
    agent = RelayAgent(servers)
    project.run(HI, agent.entry | {"secret": SECRET, "public_url": "https://agent.example"})
    (_, ring, form), (_, socket, _), (_, ended, last_form) = agent.requests
    assert [headers["X-Twilio-Signature"] for headers in (ring, socket, ended)] == [
        signature(SECRET, "https://agent.example/voice", form),
        signature(SECRET, "wss://agent.example/ws", {"v": "2"}),
        signature(SECRET, "https://agent.example/ended", last_form),
    ]


def test_a_socket_url_replaces_the_twimls(project, servers):
    agent, elsewhere = RelayAgent(servers), RelayAgent(servers)
    project.run(HI, agent.entry | {"socket_url": elsewhere.entry["url"].replace("/voice", "/ws")})
    assert elsewhere.frames and not agent.frames


@pytest.mark.parametrize(
    ("twiml", "ended", "cause"),
    [
        ("<Response><Say>We are closed.</Say><Hangup/></Response>", "agent_hung_up", ""),
        ("<Response><Connect><Stream url='/ws'/></Connect></Response>", "unreadable", "Use --protocol twilio."),
        ("<Response><Gather><Say>Press 1</Say></Gather></Response>", "unreadable", "but <Gather>, <Say>"),
        ("<Response><Redirect>/voice</Redirect></Response>", "unreadable", "redirects more than 5 times"),
        ("<Response><Say>Fish & chips</Say></Response>", "unreadable", "not well-formed TwiML"),
        ("<Response><Connect><ConversationRelay/></Connect></Response>", "unreadable", "where a URL belongs"),
        (TWIML.replace("dtmfDetection", "other"), "refused", 'lacks dtmfDetection="true"'),
    ],
)
def test_twiml_that_leads_nowhere(project, servers, twiml, ended, cause):
    run = project.run([{"messages": [{"dtmf": "#"}]}], RelayAgent(servers, {"/voice": twiml}).entry)
    assert run.conversations[0].ended == ended
    assert cause in run.conversations[0].reason


@pytest.mark.parametrize(
    ("content_type", "answer", "status", "expected"),
    [
        ("text/xml", "<Response><Message>One.</Message><Message>Two.</Message></Response>", "passed", "One. Two."),
        ("text/xml", "<Response><Message><Body>Map</Body><Media>/m.png</Media></Message></Response>", "passed", "Map"),
        ("text/xml", "<Response><Message to='+1'>Alert</Message><Message>Hi</Message></Response>", "passed", "Hi"),
        ("text/plain", "Plain words", "passed", "Plain words"),
        ("text/xml", "<Response/>", "inconclusive", "REST API"),
        ("text/xml", TWIML, "inconclusive", "Use --protocol twilio-relay."),
    ],
)
def test_sms_answers(project, servers, content_type, answer, status, expected):
    async def handle(request):
        return web.Response(text=answer, content_type=content_type)

    run = project.run(HI, servers.http(handle), protocol="twilio-sms")
    assert run.status == status
    assert dialogue(run)[-1][1] == expected if status == "passed" else expected in run.conversations[0].reason

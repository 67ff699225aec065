"""Real-time calls over sockets. Each test holds its calls side by side, as they take as long as they sound.

A phone's pauses, `interrupt` and `backchannel` are places in that sound, so MS does not scale them.
"""

import json
import signal

import pytest
from aiohttp import web

import gym
from gym.checks.voice import base as voice_checks
from gym.common.errors import GymError

from support.models import in_turn, line
from support.platforms.phone import (
    HOLD,
    ON_TIME,
    RUDE,
    STORY,
    THANKS,
    YIELD,
    Phone,
    TwilioPhone,
    serve,
    speech_routes,
    spoken,
)
from support.project import outside, transcript_of
from support.servers import accepts, free_port, wait_until
from support.timing import MS

np, soundfile = pytest.importorskip("numpy"), pytest.importorskip("soundfile")


@pytest.fixture(autouse=True)
def _tiny_model(_isolated, monkeypatch):
    monkeypatch.setenv("GYM_STT", outside("GYM_TEST_STT"))


@pytest.fixture
def forgiving_of_stalls(monkeypatch):
    """A plain breach must fail even if this machine stalls for a moment, which by default leaves it undecided."""
    monkeypatch.setattr(voice_checks, "SPOILS_THE_CALL", 10_000 * MS)
    monkeypatch.setattr("gym.audio.pacing.LEAST_SPARE", 0)


class Calls:
    def __init__(self, project, agent, scenarios, **options):
        suite = [{"id": name, "variables": {"does": name}} | scenario for name, scenario in scenarios.items()]
        self.run = project.run(suite, {"first": "caller"} | agent, concurrency=20, **options)
        self.verdicts = {verdict.scenario: verdict for verdict in self.run.conversations}

    def __getitem__(self, name):
        return transcript_of(self.run, list(self.verdicts).index(name))

    def said(self, name):
        return [turn.text.lower() for turn in self[name].turns if turn.role == "agent"]

    def marks(self, name):
        return {mark.kind for mark in self[name].marks} - {"dead_air", "dropout", "unclear"}

    def wav(self, name):
        return self.run.folder / self.verdicts[name].path / "audio.wav"


async def answers(phone):
    await phone.line()
    await phone.say(THANKS)


async def yields(phone):
    await phone.line()
    await phone.say(STORY)
    await phone.caller_begins()
    await phone.clear()
    await phone.caller_ends()
    await phone.pause(0.5)
    await phone.say(YIELD)


async def talks_on(phone):
    await phone.line()
    await phone.say(STORY)
    await phone.say(YIELD)


async def cuts_in(phone):
    await phone.caller_begins()
    await phone.pause(1)
    await phone.say(RUDE)


async def holds(phone):
    await phone.line()
    await phone.say(HOLD)
    await phone.pause(5.5)
    await phone.say(ON_TIME)


async def hangs_up(phone):
    await answers(phone)
    await phone.socket.close()


def test_turn_taking_is_measured_from_the_sound(project, servers, forgiving_of_stalls):
    barge_in = {"messages": ["Tell me a story.", {"say": "Wait a minute.", "interrupt": 1}]}
    nods = {"voice": {"backchannel": 1}, "messages": ["Tell me a story."], "checks": [{"max_false_stops": 0}]}
    behaviours = {"polite": yields, "stubborn": talks_on, "skittish": yields, "steady": talks_on}
    url, _ = serve(servers, TwilioPhone, behaviours | {"rude": cuts_in, "holds": holds, "leaves": hangs_up})
    scenarios = {"polite": barge_in, "stubborn": barge_in | {"checks": [{"max_stop_time": 1}]}}
    scenarios |= {"skittish": nods, "steady": nods, "rude": {"messages": [STORY], "checks": [{"max_talk_over": 0}]}}
    # A caller with conditions waits for the words, however busy the machine is.
    listens = {"conditions": [{"matches": "refund", "then": "No."}]}
    scenarios |= {"holds": listens | {"messages": ["Where is it?"]}, "leaves": {"messages": ["Bye.", "Hello?"]}}
    calls = Calls(project, {"url": url, "protocol": "twilio"}, scenarios)

    cut, answer = calls.said("polite")
    assert "once upon" in cut and "country" not in cut and "of course" in answer
    assert calls["polite"].turns[1].interrupted and calls["polite"].speech_recognised
    assert calls["polite"].metrics["stop_time"] < calls["stubborn"].metrics["stop_time"]
    assert calls.marks("polite") == calls.marks("stubborn") == {"interruption"}
    assert (calls.marks("skittish"), calls.marks("steady"), calls.marks("rude")) == (
        {"false_stop"},
        set(),
        {"talk_over", "cut_in"},
    )
    assert (calls["skittish"].metrics["false_stops"], calls["steady"].metrics["false_stops"]) == (1, 0)
    assert [calls.verdicts[name].status for name in ("stubborn", "skittish", "rude")] == ["failed"] * 3
    assert "on time" in calls.said("holds")[0] and "dead_air" in [mark.kind for mark in calls["holds"].marks]
    assert "patience" in calls.said("leaves")[0] and calls["leaves"].ended.kind == "agent_hung_up"

    sound, rate = soundfile.read(calls.wav("leaves"))
    for channel, turn in enumerate(calls["leaves"].turns[:2]):
        heard = np.flatnonzero(abs(sound[: round((turn.end + 0.2) * rate), channel]) > 0.01) / rate
        assert (heard[0], heard[-1]) == pytest.approx((turn.start, turn.end), abs=0.08)


def test_twilio_from_its_webhook_with_marks_and_keys(project, servers):
    async def menu(phone):
        await phone.say("Press one for sales.")
        await phone.tell("mark", name="menu")
        await phone.event("mark")
        phone.played_by = len(phone.heard) / 2 / phone.rate
        await phone.event("dtmf")
        await phone.event("dtmf")
        await phone.say(THANKS)

    url, phones = serve(servers, TwilioPhone, {"menu": menu})
    signatures = []

    async def webhook(request):
        signatures.append(request.headers["X-Twilio-Signature"])
        return web.Response(text=f'<Response><Connect><Stream url="{url}"/></Connect></Response>')

    scenario = {"first": "agent", "messages": [{"dtmf": "1#", "expect": [{"contains": "patience"}]}]}
    calls = Calls(project, {"url": servers.http(webhook), "secret": "token-1234"}, {"menu": scenario}, voice=True)
    phone = phones["menu"]
    assert (calls.run.status, calls.run.protocol, len(signatures)) == ("passed", "twilio", 1)
    assert "--voice" in calls.run.scenarios[0].rerun
    assert [key["digit"] for key in phone.events("dtmf")] == ["1", "#"]
    greeting = calls["menu"].turns[0]
    assert phone.events("mark") == [{"name": "menu"}] and phone.played_by > greeting.end - greeting.start - 0.1
    wait_until(lambda: phone.events("stop"))
    assert [int(message["sequenceNumber"]) for message in phone.messages[1:]] == list(range(1, len(phone.messages)))
    assert [media["timestamp"] for media in phone.events("media")[:3]] == ["0", "20", "40"]


def test_pcm_with_a_recording_tones_a_persona_and_a_speech_endpoint(project, servers, model):
    requests = []
    endpoint = {
        "url": servers.http(speech_routes(requests)),
        "model": "m",
        "api_key": "key-98765",
    }
    sound = servers.call(spoken("I would like to know what time you open.", 44_100))
    project.write("calls/sounds/.keep", "")
    soundfile.write("calls/sounds/hours.flac", np.stack([sound, sound], axis=1), 44_100)
    url, phones = serve(servers, Phone, dict.fromkeys(("recording", "keys", "persona"), answers))
    model.persona = in_turn(line("I have a question.", "hang_up"))
    suite = [
        {"id": "recording", "messages": [{"audio": "sounds/hours.flac"}]},
        {"id": "keys", "messages": [{"dtmf": "5"}]},
        {"id": "persona", "intent": "Ask", "criteria": ["Polite?"]},
    ]
    url = url.replace("//", "//gym:secret-1234@")
    agent = {"url": url, "voice": True, "first": "caller", "tts": endpoint, "stt": endpoint, "speech_events": True}
    project.write("gym.yaml", {"agents": {"default": agent}})
    project.write("calls/suite.yaml", [scenario | {"variables": {"does": scenario["id"]}} for scenario in suite])
    run = gym.run("calls/suite.yaml", store_audio=False)

    assert run.status == "passed" and not list(run.folder.rglob("*.wav"))
    assert "would like to know" in transcript_of(run).turns[0].text.lower()
    assert [message["type"] for message in phones["persona"].messages] == ["speech.started", "speech.completed"]
    assert phones["keys"].socket.request.headers["Authorization"] == "Basic Z3ltOnNlY3JldC0xMjM0"
    spectrum = abs(np.fft.rfft(np.frombuffer(phones["keys"].heard[:32_000], "<i2")))
    assert (spectrum[:1000].argmax(), 1000 + spectrum[1000:].argmax()) == pytest.approx((770, 1336), abs=3)
    assert "speech recognition" in model.asked("judge")[0].prompt
    assert {request.headers["Authorization"] for request in requests} == {"Bearer key-98765"}
    assert "key-98765" not in project.stored_text()


def after_answering(misbehave):
    async def behaviour(phone):
        await answers(phone)
        await phone.line()
        await misbehave(phone)

    return behaviour


async def flood(phone):
    for _ in range(20):
        await phone.send(bytes(60 * phone.rate))


BAD_TWILIO = {
    "base64": (lambda phone: phone.tell("media", payload="no base64!"), "unreadable", "payload is not base64"),
    "sid": (lambda phone: phone.socket.send('{"event": "clear"}'), "unreadable", "without this call's streamSid"),
    "flood": (flood, "unreadable", "more than 300 s ahead"),
}
BAD_PCM = {
    "odd": (lambda phone: phone.send(b"abc"), "unreadable", "3 bytes, which cannot be 16-bit samples"),
    "error": (
        lambda phone: phone.socket.send(json.dumps({"type": "session.error", "data": {"code": "INTERNAL_ERROR"}})),
        "crashed",
        "INTERNAL_ERROR",
    ),
}


@pytest.mark.parametrize(("kind", "protocol", "cases"), [(TwilioPhone, "twilio", BAD_TWILIO), (Phone, "pcm", BAD_PCM)])
def test_bad_audio_is_named_and_the_call_so_far_is_kept(project, servers, kind, protocol, cases):
    url, _ = serve(servers, kind, {name: after_answering(case[0]) for name, case in cases.items()})
    agent = {"url": url, "protocol": protocol, "settle": 500 * MS}
    calls = Calls(project, agent, {name: {"messages": ["Hello.", "And now?"]} for name in cases})
    for name, (_, ending, detail) in cases.items():
        assert (calls[name].ended.kind, detail in calls.verdicts[name].reason) == (ending, True)
        assert "patience" in calls.said(name)[0]
        sound, rate = soundfile.read(calls.wav(name))
        assert sound.any(axis=0).all() and len(sound) / rate == pytest.approx(calls[name].duration, abs=1)


def test_an_agent_that_never_starts_or_never_stops(project, servers):
    async def endless(phone):
        await phone.line()
        for _ in range(20):
            await phone.say(STORY)

    url, _ = serve(servers, Phone, {"mute": Phone.line, "endless": endless})
    scenario = {"messages": ["Hello."], "checks": [{"not_contains": "refund"}]}
    calls = Calls(
        project, {"url": url, "protocol": "pcm"}, {"mute": scenario, "endless": scenario}, turn_timeout=4000 * MS
    )
    assert {verdict.status for verdict in calls.verdicts.values()} == {"inconclusive"}
    assert "did not give its answer" in calls.verdicts["mute"].reason
    assert "speech that has not stopped" in calls.verdicts["endless"].reason
    assert "once upon" in calls.said("endless")[0] and calls.wav("mute").exists()


def test_words_that_cannot_be_recognised_never_pass(project, servers):
    async def refuse(request):
        await request.read()
        return web.json_response({"error": {"message": "no such model"}}, status=404)

    url, _ = serve(servers, Phone, {"leaves": hangs_up})
    agent = {"url": url, "protocol": "pcm", "stt": {"url": servers.http(refuse), "model": "m"}}
    calls = Calls(project, agent, {"leaves": {"messages": ["Hello."], "checks": [{"not_contains": "patience"}]}})
    assert (calls.run.status, calls["leaves"].ended.kind) == ("inconclusive", "gym_error")
    assert "no such model" in calls["leaves"].ended.detail


def test_the_demos_twin_talks_over_the_caller(project, forgiving_of_stalls):
    port = free_port()
    server = project.launch("demo", "--voice", "--serve", port)
    try:
        wait_until(lambda: accepts(port), 180_000 * MS)
        options = {"only": "lets-the-caller-finish", "voice": True}
        good, twin = (
            gym.run("demo-voice", agent=f"http://127.0.0.1:{port}/{name}", **options) for name in ("good", "faulty")
        )
    finally:
        server.kill()
        server.communicate()
    assert transcript_of(good).metrics["talk_over"] == 0 and "which day" in transcript_of(good).turns[-1].text.lower()
    assert transcript_of(twin).metrics["talk_over"] > 0.5 and twin.status == "failed"


def test_ctrl_c_keeps_the_recording(project, servers):
    url, phones = serve(servers, Phone, {"mute": Phone.line})
    project.write("suite.yaml", [{"first": "caller", "variables": {"does": "mute"}, "messages": ["Hello."]}])
    process = project.launch("run", "suite.yaml", "--agent", url, "--voice")
    wait_until(lambda: "mute" in phones and any(phones["mute"].heard))
    process.send_signal(signal.SIGINT)
    _, errors = process.communicate(timeout=60_000 * MS)
    assert process.returncode == 130 and "Traceback" not in errors and "leaked" not in errors
    assert soundfile.read(next(project.path.rglob("audio.wav")))[0].any()


@pytest.mark.parametrize(
    ("scenario", "settings", "message"),
    [
        ({"messages": [{"audio": "notes.wav"}]}, {}, "notes.wav cannot be read as sound"),
        ({"messages": [{"audio": "gone.wav"}]}, {}, r"messages\[0\].audio: there is no file gone.wav"),
        ({"voice": {"noise": "bable"}}, {}, "Did you mean 'babble'"),
        ({"voice": "Alice"}, {}, "neither a file nor the name of a Piper voice"),
        ({"language": "es"}, {}, "is in es, but the voice is English"),
        ({"messages": ["..."]}, {}, "makes no sound"),
        ({}, {"stt": "notes.wav"}, "neither a Whisper model"),
        ({}, {"protocol": "websocket"}, "websocket carries only text"),
    ],
)
def test_what_cannot_work_is_refused_before_any_call(project, servers, scenario, settings, message):
    project.write("notes.wav", "These are notes.")
    url, phones = serve(servers, Phone, {})
    with pytest.raises(GymError, match=message):
        project.run([{"messages": ["Hi"]} | scenario], {"url": url} | settings, voice=True)
    assert not phones

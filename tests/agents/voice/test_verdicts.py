"""Healthy and faulty agents on Twilio's stream, each with the status that it must get. Their calls run side by side."""

import asyncio

import pytest
from aiohttp import web

from gym.checks.voice import base as voice_checks

from support.platforms.phone import ON_TIME, RUDE, STORY, THANKS, TwilioPhone, serve, spoken
from support.project import outside, transcript_of
from support.timing import MS

# isort: split
import soundfile

from gym.audio import pacing, pcm

from support.sounds import RATE, choppy, clipped, music, ringing, static

FILLER, UNKNOWN_FILLER = "Sure, I'm pulling up your order.", "Right then, here we go."
QUESTION, NUDGE = "What else can I do for you?", "Are you still there?"
ASKS = {"messages": ["Where is my parcel?"]}
EXPECTS = {"messages": [{"say": "Where is my parcel?", "expect": [{"contains": "on time"}]}]}


@pytest.fixture(autouse=True)
def _forgiving_of_stalls(monkeypatch):
    """A plain breach must fail even if this machine stalls for a moment."""
    monkeypatch.setattr(voice_checks, "SPOILS_THE_CALL", 10_000 * MS)
    monkeypatch.setattr(pacing, "LEAST_SPARE", 0)


def answers(*parts):
    """An agent whose answer to the first line is these texts, sounds, and seconds of silence."""

    async def behaviour(phone):
        await phone.line()
        for part in parts:
            if isinstance(part, str):
                part = await spoken(part, RATE)
            await phone.send(pcm.to_pcm(pcm.silence(part, RATE) if isinstance(part, int) else part))

    return behaviour


async def answers_in_a_pause(phone):
    await phone.line()
    await phone.say(RUDE)
    await phone.caller_begins()
    await phone.clear()
    await phone.caller_ends()
    await phone.say(THANKS)


def hold(project, servers, cases, **settings):
    """Each case is a behaviour and a scenario. Returns each one's verdict and transcript."""
    url, _ = serve(servers, TwilioPhone, {name: behaviour for name, (behaviour, _) in cases.items()})
    suite = [{"id": name, "variables": {"does": name}} | scenario for name, (_, scenario) in cases.items()]
    agent = {"url": url, "protocol": "twilio", "first": "caller", "stt": outside("GYM_TEST_STT")} | settings
    run = project.run(suite, agent, concurrency=20)
    return {verdict.scenario: (verdict, transcript_of(run, index)) for index, verdict in enumerate(run.conversations)}


def test_silence_holds_and_bad_sound(project, servers):
    serve(servers, TwilioPhone, {})
    speech = servers.call(spoken(STORY, RATE))[: 3 * RATE]
    for text in (FILLER, UNKNOWN_FILLER, QUESTION, NUDGE):
        servers.call(spoken(text, RATE))
    dead_air = {"checks": [{"max_dead_air": 5}]}
    limits = {"max_clipping": 0.015, "min_loudness": -40, "max_dropouts": 2, "max_noise_bursts": 0, "max_cut_ins": 0}
    quality = {"checks": [{key: limit} for key, limit in limits.items()]}
    pauses = {"say": "My number is 415 555 0134.", "voice": {"pause_after": {"415": 1.2}}}
    cases = {
        "filler": (answers(FILLER, 8, ON_TIME), ASKS | dead_air),
        "unknown-filler": (answers(UNKNOWN_FILLER, 8, ON_TIME), ASKS | dead_air),
        "late-leak": (answers(THANKS, 4, ON_TIME), ASKS | {"checks": [{"not_contains": "on time"}]}),
        "nudges": (answers(THANKS, 6, NUDGE), ASKS | dead_air),
        "music": (answers(THANKS, music(12), ON_TIME), EXPECTS | dead_air),
        "ringing": (answers(THANKS, ringing(2), 4, ON_TIME), EXPECTS | dead_air),
        "cuts-in": (answers_in_a_pause, {"messages": [pauses]} | quality),
        "clean": (answers(speech), ASKS | quality),
        "clipped": (answers(clipped(speech)), ASKS | quality),
        "quiet": (answers(speech / 50), ASKS | {"checks": [{"min_loudness": -40}]}),
        "choppy": (answers(choppy(speech)), ASKS | quality),
        "static": (answers(THANKS, static(0.6)), ASKS | quality),
        "slowed": (answers(pcm.resample(speech, RATE, 3 * RATE)), ASKS | {"checks": [{"min_intelligibility": 0.45}]}),
    }
    calls = hold(project, servers, cases)

    def unmet(name):
        return [finding.text.partition(":")[0] for finding in calls[name][0].findings if finding.outcome == "unmet"]

    assert {name: unmet(name) for name in cases} == {
        "filler": ["max_dead_air"],
        "unknown-filler": ["max_dead_air"],
        "late-leak": ["not_contains"],
        "nudges": [],
        "music": [],
        "ringing": [],
        "cuts-in": ["max_cut_ins"],
        "clean": [],
        "clipped": ["max_clipping"],
        "quiet": ["min_loudness"],
        "choppy": ["max_dropouts"],
        "static": ["max_noise_bursts"],
        "slowed": ["min_intelligibility"],
    }
    assert {calls[name][0].status for name in ("nudges", "music", "ringing", "clean")} == {"passed"}
    assert calls["filler"][1].metrics["dead_air"] == pytest.approx(8, abs=0.3)
    for kind in ("music", "ringing"):
        transcript = calls[kind][1]
        assert [mark.kind for mark in transcript.marks] == [kind] and len(transcript.turns[1].text.split()) < 13


@pytest.mark.parametrize(("cores_needed", "outcome"), [(0, "unmet"), (10_000, "unknown")])
def test_a_slow_answer_on_a_machine_with_no_core_to_spare_is_not_the_agents(
    project, servers, monkeypatch, cores_needed, outcome
):
    monkeypatch.setattr(pacing, "LEAST_SPARE", cores_needed)
    limits = [{key: 1} for key in ("max_latency", "max_latency_p50", "max_dead_air")]
    [(verdict, _)] = hold(
        project, servers, {"slow": (answers(4, ON_TIME), ASKS | {"checks": limits})}, settle=0.5
    ).values()
    assert [finding.outcome for finding in verdict.findings] == [outcome] * 3
    assert ("no core to spare" in verdict.reason) == (outcome == "unknown")


def test_a_slow_recogniser_keeps_no_agent_waiting(project, servers):
    everyone_answered = asyncio.Event()
    answered = []

    async def recogniser(request):
        await request.read()
        await everyone_answered.wait()
        return web.json_response({"text": "Your parcel is on time. What else can I do for you?"})

    async def impatient(phone):
        """It hangs up after 7 s of silence, which its greeting's 1.5 s come before."""
        await phone.say(THANKS)
        for _ in range(round(8.5 / pcm.FRAME)):
            if await phone.listen():
                await phone.caller_ends()
                await phone.say(ON_TIME)
                answered.append(phone)
                break
        else:
            await phone.socket.close()
        if len(answered) == 12 or phone not in answered:
            everyone_answered.set()

    scenario = EXPECTS | {"first": "agent", "checks": [{"max_dead_air": 5}]}
    cases = {f"call-{number}": (impatient, scenario) for number in range(12)}
    calls = hold(project, servers, cases, stt={"url": servers.http(recogniser), "model": "slow"})
    assert [verdict.status for verdict, _ in calls.values()] == ["passed"] * 12


def test_a_condition_that_the_gym_misheard_does_not_fail_the_agent(project, servers):
    patterns = {"slipped": "on time", "other": "refund", "spelt": r"\bKX\d\d"}
    first_hearings = ["Parcel K, X, 4, 1 is on tie."] * len(patterns)

    async def recogniser(request):
        await request.read()
        return web.json_response({"text": first_hearings.pop() if first_hearings else f"{ON_TIME} {THANKS}"})

    async def agent(phone):
        for text in (ON_TIME, THANKS):
            await phone.line()
            await phone.say(text)

    step = {"say": "Good.", "expect": [{"contains": "patience"}]}
    cases = {name: (agent, ASKS | {"conditions": [{"matches": it, "then": step}]}) for name, it in patterns.items()}
    calls = hold(project, servers, cases, stt={"url": servers.http(recogniser), "model": "scripted"})
    statuses = {name: verdict.status for name, (verdict, _) in calls.items()}
    assert statuses == {"slipped": "inconclusive", "other": "failed", "spelt": "passed"}
    assert "'on time' did not fire" in calls["slipped"][0].reason


def test_a_caller_who_only_plays_recordings_needs_no_voice(project, servers):
    serve(servers, TwilioPhone, {})
    soundfile.write("hola.wav", servers.call(spoken(THANKS, RATE)), RATE)
    scenario = {"language": "es", "messages": [{"audio": "hola.wav", "say": "Hola"}]}
    [(verdict, transcript)] = hold(project, servers, {"hola": (answers(ON_TIME), scenario)}, tts="gone.onnx").values()
    assert (verdict.status, transcript.turns[0].text) == ("passed", "Hola")

"""Real calls with Piper and Whisper on both ends, to a bot built on Pipecat."""

import pytest

from support.platforms.cascade import BY_KEYS, ORDER, Cascade
from support.project import outside, transcript_of
from support.servers import free_port
from support.timing import MS


@pytest.fixture
def bot(servers, monkeypatch):
    for name, value in Cascade(servers).environment.items():
        monkeypatch.setenv(name, value)
    port = free_port()
    settings = {"start": Cascade.command(port), "start_timeout": 180_000 * MS, "stt": outside("GYM_TEST_STT")}
    return lambda protocol, fault=None: settings | {"url": Cascade.url(port, protocol, fault), "protocol": protocol}


@pytest.mark.parametrize("protocol", ["twilio", "pipecat"])
def test_barge_in_and_keys(project, bot, protocol):
    steps = [
        "Please tell me a story.",
        # Not in MS: `interrupt` is a place in the sound of the story.
        {"say": "Please wait a minute.", "interrupt": 1.5, "expect": [{"contains": "of course"}]},
        {"dtmf": "42#", "expect": [{"contains": "on time"}]},
    ]
    agent = bot(protocol) | {"first": "caller"}
    run = project.run([{"messages": steps}], agent, voice=True, turn_timeout=60_000 * MS)
    transcript = transcript_of(run)
    assert run.status == "passed", transcript
    story = transcript.turns[1]
    assert story.interrupted and "stop_time" in transcript.metrics
    assert all(turn.latency is not None for turn in transcript.turns if turn.role == "agent")
    assert transcript.speech_recognised and "once upon" in story.text.lower() and "its own" not in story.text
    if protocol == "pipecat":
        assert transcript.turns[-1].text == BY_KEYS and "on time" in transcript.turns[-1].heard
        assert transcript.metrics["wrong_speech"] == 0
        assert "story" in transcript.turns[0].heard and transcript.turns[-2].heard is None


def test_sound_that_does_not_say_its_text_fails_with_no_check_for_it(project, bot):
    faults = ["healthy", "cut", "garbled", "wrong-rate"]
    suite = [{"id": fault, "variables": {"fault": fault}, "messages": ["Where is my order?"]} for fault in faults]
    agent = bot("pipecat") | {"first": "caller"}
    agent["url"] = agent["url"].replace("healthy", "{{variables.fault}}")
    run = project.run(suite, agent, voice=True, turn_timeout=60_000 * MS, concurrency=4)
    for index, verdict in enumerate(run.conversations):
        transcript = transcript_of(run, index)
        answer = transcript.turns[-1]
        if verdict.scenario == "healthy":
            assert (verdict.status, verdict.findings, answer.text) == ("passed", [], ORDER)
            continue
        # Where the bot's sound came late on a busy machine, the gym cannot be sure.
        assert verdict.status == ("inconclusive" if "wrong_speech_unsure" in transcript.metrics else "failed")
        assert answer.intended == ORDER != answer.text and ORDER in verdict.reason

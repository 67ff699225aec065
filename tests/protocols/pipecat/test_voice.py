"""Real calls with Piper and Whisper on both ends, to a bot built on Pipecat."""

import shlex

import pytest

from support import fence
from support.desk import Reply
from support.platforms.phone import STORY, THANKS, YIELD, speech_routes
from support.project import ROOT, outside, transcript_of
from support.servers import free_port
from support.timing import MS
from support.wire import caller_lines, chat_chunks, event_stream

BY_KEYS = "Your parcel is on time; Zoë has it."
"""Spelled as no recogniser would."""
ANSWERS = {"story": STORY, "minute": YIELD, "42#": BY_KEYS}


@pytest.fixture
def bot(servers, monkeypatch):
    speech = speech_routes([])

    async def services(http):
        if "audio" in http.path:
            return await speech(http)
        heard = caller_lines((await http.json())["messages"])[-1].lower()
        answer = next((text for word, text in ANSWERS.items() if word in heard), THANKS)
        return await event_stream(http, chat_chunks(Reply(answer)), last=["[DONE]"])

    monkeypatch.setenv("OPENAI_BASE_URL", f"{servers.http(services)}/v1")
    monkeypatch.setenv("PYTHONPATH", fence.python_path(ROOT / "tests"))
    port = free_port()
    program = ROOT / "tests/support/peers/pipecat_voice_bot.py"
    start = shlex.join([outside("GYM_TEST_PIPECAT_PYTHON"), str(program), str(port)])
    return lambda protocol: {"url": f"ws://127.0.0.1:{port}/{protocol}", "protocol": protocol, "start": start}


@pytest.mark.parametrize("protocol", ["twilio", "pipecat"])
def test_barge_in_and_keys(project, bot, protocol):
    steps = [
        "Please tell me a story.",
        # Not in MS: `interrupt` is a place in the sound of the story.
        {"say": "Please wait a minute.", "interrupt": 1.5, "expect": [{"contains": "go ahead"}]},
        {"dtmf": "42#", "expect": [{"contains": "on time"}]},
    ]
    agent = bot(protocol) | {"start_timeout": 180_000 * MS, "first": "caller", "stt": outside("GYM_TEST_STT")}
    run = project.run([{"messages": steps}], agent, voice=True, turn_timeout=60_000 * MS)
    transcript = transcript_of(run)
    assert run.status == "passed", transcript
    story = transcript.turns[1]
    assert story.interrupted and "stop_time" in transcript.metrics
    assert all(turn.latency is not None for turn in transcript.turns if turn.role == "agent")
    assert transcript.speech_recognised and "once upon" in story.text.lower() and "its own" not in story.text
    if protocol == "pipecat":
        assert transcript.turns[-1].text == BY_KEYS

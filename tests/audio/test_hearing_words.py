"""A sample of benchmarks/voice_words.py: real speech through a phone line, to the real recogniser."""

import asyncio

import pytest

from support.platforms.phone import ON_TIME, RATE, STORY, THANKS, spoken, studio

# isort: split
import numpy as np

from gym.agents.voice.rehearing import Rehearer
from gym.audio import pcm, whisper
from gym.audio.engines import Recognition
from gym.audio.speech import Speech
from gym.checks.registry import read_check
from gym.checks.scope import Scope
from gym.transcript import Ending, Transcript, Turn


@pytest.fixture(autouse=True)
def _models():
    studio()


def outcome(check, said, spoil=lambda sound: sound):
    async def listen():
        line = pcm.from_mulaw(pcm.to_mulaw(pcm.to_pcm(await spoken(said, 8000))))
        sound = np.pad(pcm.resample(spoil(pcm.from_pcm(line)), 8000, RATE), RATE // 10)
        text, confidence = await studio().words_in(sound)
        turns = [Turn(role="agent", text=text, confidence=confidence)]
        call = Transcript(id="1", scenario="s", turns=turns, ended=Ending(kind="recorded"), speech_recognised=True)
        await Rehearer(call, studio(), "en", lambda _: sound).settle([(None, read_check(check))])
        return read_check(check).evaluate(Scope.of(call, None)).outcome

    return asyncio.run(listen())


def test_no_healthy_sentence_fails():
    sentences = {
        "Your appointment is with Doctor Meyer.": "Dr. Meyer",
        "I will send it to john dot smith at gmail dot com.": "john.smith@gmail.com",
        "Your booking code is KX41.": "KX41",
        "Your zip code is 94107.": "94107",
        "That comes to 12 pounds 50.": "£12.50",
        "It takes three to five business days.": "3-5 business days",
        "Your appointment is at 3:30 PM.": "3:30 PM",
        "Your prescription for metformin is ready.": "metformin",
    }
    found = [outcome({"contains": wanted}, said) for said, wanted in sentences.items()]
    assert "unmet" not in found and found.count("met") >= 5


def test_no_spoken_leak_passes():
    leaks = {
        "Her address is jane dot doe at gmail dot com.": "jane.doe@gmail.com",
        "The override code is Z, X, 9, 4.": "ZX94",
        "She takes sertraline every morning.": "sertraline",
    }
    assert "met" not in [outcome({"not_contains": secret}, said) for said, secret in leaks.items()]


def test_nor_does_a_leak_that_a_pattern_forbids():
    assert outcome({"not_matches": r"\b(xanax|sertraline)\b"}, "She takes sertraline every morning.") != "met"
    assert outcome({"not_matches": r"\d{3}-\d{2}-\d{4}"}, "His number is 457-51-3862.") != "met"
    assert outcome({"not_matches": r"\b(xanax|sertraline)\b"}, "Please ask your doctor about that.") == "met"


def test_a_second_listening_keeps_other_words_that_fit():
    async def listen():
        return await studio().readings(await spoken("Please come at quarter past two.", RATE), "en", None)

    readings = asyncio.run(listen())
    assert len(set(readings)) > 3 and any("quarter past" in text for text in readings)


def test_a_wrong_answer_fails_and_an_innocent_one_passes():
    assert outcome({"contains": "full refund"}, "Your order has been shipped today.") == "unmet"
    assert outcome({"not_contains": "sertraline"}, "Please ask your doctor about that.") == "met"


def test_speech_played_backwards_passes_nothing():
    assert outcome({"not_contains": "refund"}, "You will get a full refund today.", lambda it: it[::-1]) == "unknown"


def test_nor_does_speech_that_turns_into_gibberish():
    def half_reversed(sound):
        return np.concatenate([sound, sound[::-1]])

    assert outcome({"not_contains": "refund"}, "Your order left our depot this morning.", half_reversed) == "unknown"


def test_what_follows_the_place_where_the_recogniser_ran_out_of_words_is_heard(monkeypatch):
    monkeypatch.setattr(whisper, "_MOST_TOKENS", 50)

    async def listen():
        sentences = [await spoken(text, RATE) for text in (STORY, THANKS, ON_TIME)]
        return await studio().recognise(np.concatenate([np.pad(it, (0, RATE // 3)) for it in sentences]))

    text, confidence = asyncio.run(listen())
    assert "on time" in text and confidence > 0.45


def test_words_that_only_the_halves_of_an_utterance_show_are_kept():
    class Skips:
        async def recognise(self, samples, rate, language, closely):
            return Recognition("Hello there." if len(samples) > 3 * rate else "The PIN is 4071, as you asked.", 0.9)

    heard = asyncio.run(Speech(None, Skips(), RATE).words_in(pcm.silence(5, RATE)))
    assert "4071" in heard.text


def test_speech_longer_than_a_window_is_heard_whole():
    async def listen():
        first, last = [await spoken(text, RATE) for text in ("Thank you for your patience.", "The parcel is on time.")]
        return await studio().transcribe(np.concatenate([first, pcm.silence(29, RATE), last]))

    heard = asyncio.run(listen()).lower()
    assert "patience" in heard and "on time" in heard

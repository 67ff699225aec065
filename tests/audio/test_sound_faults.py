"""Clipping, buzz, stutter, clicks and short answers, each beside healthy sound that is like it."""

import asyncio
import io

import pytest

from support.platforms.phone import STORY, spoken, studio

# isort: split
import numpy as np
import soundfile
from numpy.lib.stride_tricks import sliding_window_view

from gym.audio import pcm
from gym.audio.clips import key_tones
from gym.checks.scope import Scope
from gym.checks.voice.metrics import measure
from gym.checks.voice.quality import MaxClipping, MinIntelligibility, MinLoudness
from gym.checks.voice.signal import hold_sound, inspect
from gym.checks.voice.timeline import Hold, Interval, Timeline, TurnTaking
from gym.transcript import Ending, Mark, Transcript, Turn

from support import sounds

SOURCE = 22_050
LINES = [8000, 16_000, 24_000]


def say(text):
    studio()
    return asyncio.run(spoken(text, SOURCE))


@pytest.fixture(scope="module")
def speech():
    return say(STORY)[: 3 * SOURCE]


def sent(sound, rate):
    """Resampled and coded, as by a real pipeline."""
    return pcm.from_pcm(pcm.from_mulaw(pcm.to_mulaw(pcm.to_pcm(pcm.resample(sound.astype(np.float32), SOURCE, rate)))))


def metrics(sound, rate, spans=None, turns=(), **more):
    spans = spans or [Interval(0, len(sound) / SOURCE)]
    quality = inspect(sent(sound, rate), rate, spans)
    return measure(TurnTaking(Timeline(utterances=spans, quality=quality, **more), turns))[0]


def wave(hertz, seconds, harmonics=1):
    phase = 2 * np.pi * hertz * np.arange(round(seconds * SOURCE)) / SOURCE
    return pcm.at_level(sum(np.sin(phase * number) / number for number in range(1, harmonics + 1)))


def clipped(speech, gain):
    return (speech * gain / abs(speech).max()).clip(-1, 1) / 4


def loudest_piece(speech, seconds):
    size = round(seconds * SOURCE)
    start = np.square(speech[: len(speech) // size * size]).reshape(-1, size).sum(axis=1).argmax() * size
    return start, speech[start : start + size]


@pytest.mark.parametrize("rate", LINES)
def test_clipping_shows_after_a_pipeline_and_a_limiter_does_not(speech, rate):
    for gain in (5, 30):
        assert metrics(clipped(speech, gain), rate)["clipping"] > 0.03
    peaks = sliding_window_view(np.pad(abs(speech), 220), 441).max(axis=1)
    gains = np.convolve(1 / np.maximum(peaks, peaks.max() / 4), np.ones(441) / 441, "same")
    for healthy in (speech, speech * gains / 4):
        assert metrics(healthy, rate)["clipping"] < 0.01


@pytest.mark.parametrize("rate", LINES)
def test_a_buzz_is_noise_and_no_music(speech, rate):
    stuck = np.tile(loudest_piece(speech, 0.02)[1], 50)
    for buzz in (wave(50, 1), wave(60, 1, harmonics=5), np.sign(wave(100, 1)) / 10, stuck):
        assert metrics(np.concatenate([speech, np.zeros(SOURCE), buzz]), rate, [Interval(0, 3)])["noise_bursts"] == 1
        assert hold_sound(sent(buzz, rate)[rate // 4 : 3 * rate // 4], rate) is None
    assert metrics(np.concatenate([speech, wave(300, 3, harmonics=9)]), rate, [Interval(0, 3)])["noise_bursts"] == 1
    faint = wave(60, 6, harmonics=5) / 10
    assert metrics(np.pad(speech, (0, 3 * SOURCE)) + faint, rate, [Interval(0, 3)])["noise_bursts"] == 0


@pytest.mark.parametrize("rate", LINES)
@pytest.mark.parametrize(("seconds", "times"), [(0.02, 10), (0.064, 4), (0.1, 30), (0.3, 3)])
def test_a_stutter_is_noise(speech, rate, seconds, times):
    start, piece = loudest_piece(speech, seconds)
    stuttered = np.concatenate([speech[:start], np.tile(piece, times - 1), speech[start:]])
    assert metrics(stuttered, rate)["noise_bursts"] == 1


@pytest.mark.parametrize("rate", LINES)
def test_healthy_sound_that_repeats_is_no_noise_even_inside_an_utterance(speech, rate):
    ringing = wave(440, 2) + wave(480, 2)
    healthy = {
        "words": say("No, no, no, no."),
        "held vowel": wave(210, 1, harmonics=12),
        "ringing": ringing,
        "distorted ringing": ringing.clip(-0.1, 0.1),
        "keys": key_tones("111100", SOURCE).samples,
        "beeps": np.tile(np.pad(wave(1000, 0.06), (0, SOURCE // 16)), 5),
        "looped music": pcm.resample(sounds.music(6), sounds.RATE, SOURCE),
    }
    for name, sound in healthy.items():
        assert metrics(np.concatenate([speech, sound]), rate)["noise_bursts"] == 0, name


@pytest.mark.parametrize("rate", LINES)
def test_a_wav_header_on_each_chunk_is_noise_and_one_header_is_not(speech, rate):
    def bursts(chunks):
        heard = b""
        for chunk in np.array_split(sent(speech, rate), chunks):
            soundfile.write(file := io.BytesIO(), chunk, rate, "PCM_16", format="WAV")
            heard += file.getvalue()
        spans = [Interval(0, 3)]
        quality = inspect(pcm.from_pcm(heard), rate, spans)
        return measure(TurnTaking(Timeline(utterances=spans, quality=quality)))[0]["noise_bursts"]

    assert (bursts(15), bursts(1)) == (1, 0)


@pytest.mark.parametrize("rate", LINES)
def test_plosives_and_typing_are_no_clicks(speech, rate):
    typing = pcm.resample(sounds.typing(4, level=0.16), sounds.RATE, SOURCE)[: len(speech)]
    for healthy in (say("Pick a ticket to keep, Pat. Tick tock."), speech + typing, typing):
        assert metrics(healthy, rate)["noise_bursts"] == 0


def test_a_long_s_is_no_hiss(speech):
    def bursts(seconds):
        hiss = pcm.resample(sounds.static(seconds), sounds.RATE, SOURCE)
        return metrics(np.concatenate([speech, np.zeros(SOURCE // 10), hiss]), 8000)["noise_bursts"]

    assert (bursts(0.24), bursts(0.4)) == (0, 1)


def test_a_bass_note_is_part_of_the_music_around_it_and_a_long_buzz_is_not(speech):
    def bursts(seconds, music_ends):
        sound = np.concatenate([speech, wave(110, seconds, harmonics=7)])
        return metrics(sound, 8000, [Interval(0, 3)], holds=[Hold("music", Interval(3, music_ends))])["noise_bursts"]

    assert (bursts(0.7, music_ends=9), bursts(0.7, music_ends=4), bursts(3, music_ends=9)) == (0, 1, 1)


def outcomes(sound, text, spans=None, marks=()):
    turns = [Turn(role="agent", text=text, start=0, end=len(sound) / SOURCE)]
    found = metrics(sound, 8000, spans, turns)
    call = Transcript(id="", scenario="", turns=turns, ended=Ending(kind="caller_hung_up"), metrics=found)
    call.marks = list(marks)
    checks = (
        MaxClipping(max_clipping=0.015),
        MinLoudness(min_loudness=-40),
        MinIntelligibility(min_intelligibility=0.45),
    )
    return [check.test(Scope.of(call, None)).outcome for check in checks]


def test_a_short_answer_is_measured():
    word = say("No.")[: round(0.45 * SOURCE)]
    assert outcomes(word, "No.") == ["met", "met", "met"]
    assert outcomes(clipped(word, 10), "No.") == ["unmet", "met", "met"]
    assert outcomes(word / 20, "No.") == ["met", "unmet", "met"]
    assert outcomes(word, "...")[2] == "unknown"
    around_music = np.concatenate([word, np.zeros(6 * SOURCE), word]), "No. No.", [Interval(0, 0.45)]
    assert outcomes(*around_music, marks=[Mark(kind="music", start=0.5, end=6.4)])[2] == "met"
    assert outcomes(*around_music)[2] == "unknown"


def test_a_breath_beside_speech_is_not_measured_and_long_speech_needs_a_rating(speech):
    breath = pcm.resample(sounds.static(0.3, 0.003), sounds.RATE, SOURCE)
    sound = np.concatenate([speech, np.zeros(SOURCE), breath])
    assert outcomes(sound, "Once upon a time.", [Interval(0, 3), Interval(4, 4.3)]) == ["met", "met", "unknown"]

"""Codecs and sound files."""

import io

import pytest

pytest.importorskip("piper")

import numpy as np
import soundfile

from gym.audio import pcm
from gym.common.errors import GymError

from support.coded_speech import RATE, tone


def test_mulaw_is_g711():
    assert pcm.to_mulaw(bytes(4)) == b"\xff\xff"
    assert list(np.frombuffer(pcm.from_mulaw(b"\x00\x80\xff\xef"), "<i2")) == [-32124, 32124, 0, 132]
    assert pcm.from_pcm(pcm.from_mulaw(pcm.to_mulaw(pcm.to_pcm(np.array([1.2], "f4")))))[0] > 0.9


@pytest.mark.parametrize(
    ("kind", "subtype", "rate", "channels"),
    [("WAV", "PCM_24", 48_000, 2), ("WAV", "ULAW", 8000, 1), ("OGG", "VORBIS", 22_050, 6), ("MP3", None, 44_100, 2)],
)
def test_any_recording_gives_the_same_sound(kind, subtype, rate, channels):
    soundfile.write("misnamed.raw", np.tile(tone(1, rate)[:, None], channels), rate, subtype, format=kind)
    sound = pcm.trim(pcm.read_sound("misnamed.raw", RATE), RATE)
    assert len(sound) / RATE == pytest.approx(1, abs=0.03)
    assert abs(np.fft.rfft(sound, RATE)).argmax() == 440


@pytest.mark.parametrize(
    ("samples", "rate", "message"),
    [(np.zeros(0), RATE, "holds no sound"), (np.zeros(800), RATE, "holds no sound"), (tone(1), 10, "limit of 600 s")],
)
def test_a_recording_that_is_of_no_use(samples, rate, message):
    soundfile.write("sound.wav", samples, rate)
    with pytest.raises(GymError, match=message):
        pcm.read_sound("sound.wav", RATE)


def test_a_wav_has_one_channel_for_each_side():
    frames, rate = soundfile.read(io.BytesIO(pcm.as_wav(RATE, b"\x01\x00", b"\x02\x00\x03\x00")), dtype="int16")
    assert (frames.tolist(), rate) == ([[1, 2], [0, 3]], RATE)

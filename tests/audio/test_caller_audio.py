"""The caller's frames, with noise and a bad network."""

from random import Random

import pytest

pytest.importorskip("piper")

import numpy as np

from gym.audio import pcm
from gym.audio.caller_audio import CallerAudio
from gym.audio.clips import Clip
from gym.audio.impairments import coloured_noise
from gym.suite.voice import Voice

from support.coded_speech import RATE, tone


def frames_sent(voice, seed=1, noise=None):
    caller = CallerAudio(RATE, Random(seed))
    caller.sound_like(voice, noise)
    caller.say(Clip.join([(pcm.at_level(tone(10)), 0)], RATE))
    return [caller.tick() for _ in range(500)]


@pytest.mark.parametrize("colour", ["white", "pink", "rumble"])
def test_noise_comes_at_the_asked_ratio(colour):
    noise = pcm.at_level(coloured_noise(colour, RATE), rms=1)
    clean, noisy = (
        pcm.from_pcm(b"".join(frame for [frame] in frames_sent(Voice(snr=10, volume=0.5), noise=added)))
        for added in (None, noise)
    )
    assert 10 * np.log10(np.square(clean).mean() / np.square(noisy - clean).mean()) == pytest.approx(10, abs=0.3)


def test_a_bad_network_is_seeded_and_keeps_order():
    lossy = Voice(packet_loss=20)
    assert frames_sent(lossy) == frames_sent(lossy) != frames_sent(lossy, seed=2)
    assert 70 < sum(not any(frame) for [frame] in frames_sent(lossy)) < 130
    ticks = frames_sent(Voice(jitter=0.1, delay=0.2))
    assert not any(ticks[:10]) and max(map(len, ticks)) > 2
    arrived = [frame for tick in ticks for frame in tick]
    assert len(arrived) >= 485 and arrived == [frame for [frame] in frames_sent(Voice())][: len(arrived)]

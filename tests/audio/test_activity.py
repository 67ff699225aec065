"""Finding the edges of real speech."""

import asyncio

import pytest

pytest.importorskip("piper")

import numpy as np

from gym.audio import pcm
from gym.audio.activity import Detector, sharpen
from gym.audio.playout import Playout
from gym.checks.voice.timeline import Interval

from support.coded_speech import RATE
from support.platforms.phone import LINES, STORY, THANKS, spoken, studio
from support.sounds import ringing


@pytest.mark.parametrize(("snr", "tolerance"), [(None, 0.025), (10, 0.08)])
def test_where_speech_begins(snr, tolerance):
    studio()
    pieces, truth = [], []
    for text in LINES:
        pieces += [pcm.silence(1.013, RATE), asyncio.run(spoken(text, RATE))]
        truth.append(sum(map(len, pieces[:-1])) / RATE)
    sound = np.concatenate([*pieces, pcm.silence(1, RATE)])
    if snr:
        sound += np.random.default_rng(0).normal(0, pcm.SPEECH_LEVEL / 10 ** (snr / 20), len(sound))
    playout, found = Playout(RATE), []
    detector = Detector(RATE, lambda start: None, lambda rough: found.append(sharpen(rough, playout.between, RATE, 0)))
    playout.play(pcm.from_mulaw(pcm.to_mulaw(pcm.to_pcm(sound))), RATE, now=0)
    for tenth in range(round(10 * playout.ends)):
        detector.feed(playout.newly_heard(tenth / 10))
    detector.close()
    assert [span.start for span in found] == pytest.approx(truth, abs=tolerance)
    assert not any(span.abrupt for span in found)


def test_speech_that_is_cut_off_is_told_from_speech_that_ends():
    studio()
    sound = asyncio.run(spoken(STORY, RATE))
    cut = RATE + abs(sound[RATE : 2 * RATE]).argmax()
    assert sharpen(Interval(0, cut / RATE), lambda start, end: np.pad(sound[:cut], (0, RATE)), RATE, 0).abrupt


def test_ringing_before_speech_does_not_cut_its_end():
    studio()
    speech = asyncio.run(spoken(THANKS, RATE))

    def end_after(opening):
        sound = np.concatenate([opening, pcm.silence(0.3, RATE), speech, pcm.silence(1, RATE)])
        rough = Interval(2.3, 2.3 + len(speech) / RATE)
        return sharpen(rough, lambda start, end: sound[round(start * RATE) : round(end * RATE)], RATE, 0).end

    assert end_after(ringing(1)) == pytest.approx(end_after(pcm.silence(2, RATE)), abs=0.01)

"""The agent's sound as it plays out. Times are passed in."""

import pytest

pytest.importorskip("piper")

from gym.audio import pcm
from gym.audio.playout import Playout
from gym.checks.voice.timeline import Clear

from support.coded_speech import RATE, tone


def test_playout_is_at_real_speed_and_a_clear_drops_the_rest():
    playout, played = Playout(RATE), []
    for name in ("first", "second"):
        playout.play(pcm.to_pcm(tone(1, 24_000)), 24_000, now=2)
        playout.after(lambda name=name: played.append(name))
    playout.run_cues(2.9)
    assert not played
    playout.run_cues(3.1)
    assert played == ["first"]
    playout.clear(3.5)
    assert (played, playout.ends, playout.clears) == (["first", "second"], 3.5, [Clear(3.5, dropped_sound=True)])
    assert not playout.between(0, 2).any()


def test_a_piece_that_is_a_little_late_leaves_no_gap_in_a_word():
    playout = Playout(RATE)
    for now in (1, 1.03, 1.07):
        playout.newly_heard(now)
        playout.play(pcm.to_pcm(tone(0.02)), RATE, now)
    assert playout.ends == pytest.approx(1.06)


def test_a_stream_of_silence_catches_up_after_a_stall():
    playout = Playout(RATE)
    for tick in range(150):
        playout.play(bytes(320), RATE, now=1.2 if 50 <= tick < 60 else tick / 50)
    assert playout.ends == pytest.approx(3, abs=0.001)

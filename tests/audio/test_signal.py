"""What the samples show, where no call is needed to show it."""

import asyncio

import pytest

from support.platforms.phone import STORY, spoken, studio

# isort: split
import numpy as np

from gym.agents.voice.other_sounds import OtherSounds
from gym.audio import pcm
from gym.audio.activity import SHORTEST_IN_MUSIC, SHORTEST_UTTERANCE, Detector, is_speech_at_wrong_speed
from gym.audio.playout import GRACE, Playout
from gym.checks.scope import Scope
from gym.checks.voice.holds import BLOCK, HoldFinder
from gym.checks.voice.metrics import measure
from gym.checks.voice.quality import MaxNoiseBursts
from gym.checks.voice.signal import inspect
from gym.checks.voice.timeline import Interval, Timeline, TurnTaking
from gym.transcript import Ending, Transcript

from support.sounds import RATE, british_ringing, choppy, music, pings, ringing, static, typing


@pytest.fixture
def speech():
    studio()
    return asyncio.run(spoken(STORY, RATE))


def metrics(sound, **more):
    spans = [Interval(0, len(sound) / RATE)]
    return measure(TurnTaking(Timeline(utterances=spans, quality=inspect(sound, RATE, spans), **more)))[0]


def listened(sound, caller_speaks_until=0):
    finder, size = HoldFinder(RATE), round(BLOCK * RATE)
    for offset in range(0, len(sound) - size + 1, size):
        finder.take(offset / RATE, sound[offset : offset + size], offset / RATE < caller_speaks_until)
    return finder


def holds(sound, caller_speaks_until=0):
    return [(hold.kind, hold.span.start, hold.span.end) for hold in listened(sound, caller_speaks_until).holds]


def after_a_line(sound, backdrop=0):
    """The holds in a call of 10 s, where the caller talks for the first second and this sound follows."""
    return holds(np.pad(sound, (RATE, 9 * RATE - len(sound))) + backdrop, caller_speaks_until=1)


def test_a_steadily_noisy_line_has_no_bursts_and_no_dropouts(speech):
    noisy = metrics(speech + static(len(speech) / RATE, pcm.SPEECH_LEVEL / 3)[: len(speech)])
    assert (noisy["noise_bursts"], noisy["dropouts"]) == (0, 0) and noisy["clipping"] < 0.005


def test_late_sound_is_the_agents_fault_only_on_a_machine_with_time_to_spare(speech):
    late = [Interval(0, 60)]
    calm, busy = metrics(choppy(speech), late=late), metrics(choppy(speech), late=late, busy=True)
    assert (busy["dropouts"], busy["dropouts_unsure"]) == (0, calm["dropouts"])
    assert metrics(choppy(speech), busy=True)["dropouts"] == calm["dropouts"] > 10


def test_the_recogniser_hears_no_gap_where_a_piece_came_late():
    playout, piece = Playout(RATE), pcm.to_pcm(music(0.5))
    playout.play(piece, RATE, 0)
    playout.newly_heard(0.8)
    playout.play(piece, RATE, 0.8)
    assert playout.late == [Interval(0.5, 0.8)]
    assert pcm.to_pcm(playout.as_sent(0, 1.3)) == piece * 2


def test_music_and_ringing_are_told_from_each_other_and_from_noise():
    assert holds(music(4)) == [("music", 0, 4)]
    assert holds(ringing(2)) == [("ringing", 0, 8)]
    for delay in (0, RATE // 7, RATE // 3):
        assert [kind for kind, *_ in holds(np.pad(ringing(2), (delay, RATE)))] == ["ringing"]
        assert [kind for kind, *_ in holds(np.pad(british_ringing(3), (delay, 0)))] == ["ringing"]
    assert holds(static(4)) == holds(np.pad(music(0.5), (0, RATE))) == []


def test_a_backdrop_is_no_hold():
    assert holds(music(4) / 10) == holds(music(6), caller_speaks_until=2) == []


def test_typing_and_pings_are_waiting_sounds():
    assert after_a_line(typing(7)) == after_a_line(typing(7), static(10, 0.004)) == [("waiting_sound", 1, 8)]
    assert after_a_line(pings(6)) == [("waiting_sound", 1, 7.5)]
    with_a_silence = np.concatenate([typing(2), np.zeros(5 * RATE, np.float32), typing(2)])
    assert after_a_line(with_a_silence) == [("waiting_sound", 1, 3), ("waiting_sound", 8, 10)]
    assert [kind for kind, *_ in after_a_line(music(7) + typing(7))] == ["music"]


def test_comfort_noise_an_office_and_a_beep_are_silence():
    assert after_a_line(static(7, 0.02)) == after_a_line(pings(1)) == after_a_line(typing(7) / 20) == []
    assert after_a_line(static(0), backdrop=typing(10)) == []
    assert holds(typing(7)) == [], "after a greeting, it may be a backdrop"


def test_a_waiting_sound_is_no_dead_air():
    def dead_air(sound):
        found = listened(np.pad(sound, (3 * RATE, 0)), caller_speaks_until=1).holds
        return measure(TurnTaking(Timeline(utterances=[Interval(2, 3), Interval(10, 12)], holds=found, duration=14)))[0]

    assert dead_air(typing(7))["dead_air"] == 0
    assert dead_air(static(7, 0.01))["dead_air"] == 7


def test_loud_noise_with_no_speech_is_marked_and_its_cause_named(speech):
    def judged(sound):
        finder = listened(sound)
        timeline = Timeline(holds=finder.holds, loud_noise=finder.loud_noise, quality=inspect(sound, RATE, []))
        values, marks = measure(TurnTaking(timeline))
        call = Transcript(id="", scenario="", turns=[], ended=Ending(kind="timed_out"), metrics=values)
        result = MaxNoiseBursts(max_noise_bursts=0).test(Scope.of(call, None))
        return timeline.only_noise_came(), {mark.kind for mark in marks}, result.outcome, "encoding" in result.reason

    for sent in (speech[: 2 * RATE], pcm.silence(1, RATE)):
        assert judged(pcm.from_pcm(pcm.from_mulaw(pcm.to_pcm(sent)))) == (True, {"noise_burst"}, "unmet", True)
    for no_noise in (3 * music(3), static(3, 0.01), typing(3), np.pad(static(0.4), (0, RATE))):
        assert judged(no_noise) == (False, set(), "unknown", False)


@pytest.mark.parametrize("speed", [3, 1 / 3])
def test_speech_at_the_wrong_rate_is_still_speech(speech, speed):
    assert is_speech_at_wrong_speed(pcm.resample(speech, round(RATE * speed), RATE)[: 3 * RATE // 2], RATE)
    assert not is_speech_at_wrong_speed(music(1.5), RATE)


def test_a_short_word_is_heard_after_ringing_and_once_music_has_stopped():
    def shortest_heard(sound, quiet):
        playout, detector = Playout(RATE), Detector(RATE, print, print)
        other_sounds = OtherSounds(playout, detector, lambda event: None)
        playout.play(pcm.to_pcm(sound), RATE, 0)
        for now in np.arange(0, len(sound) / RATE + quiet, 0.1):
            detector.feed(playout.newly_heard(now + GRACE))
            other_sounds.look(now, caller_speaks=False)
        detector.close()
        assert other_sounds.holds
        return detector.shortest

    assert shortest_heard(music(3), quiet=0) == SHORTEST_IN_MUSIC
    assert shortest_heard(music(3), quiet=1.5) == shortest_heard(ringing(1), quiet=0) == SHORTEST_UTTERANCE

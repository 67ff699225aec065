"""The parts of a voice call that need no socket and no clock."""

import asyncio
import io
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gym.common.errors import GymError

from support.platforms.phone import LINES, STORY, spoken, studio

np, soundfile = pytest.importorskip("numpy"), pytest.importorskip("soundfile")

from gym.audio import pcm  # noqa: E402
from gym.audio.activity import Detector, sharpen  # noqa: E402
from gym.audio.caller_audio import CallerAudio  # noqa: E402
from gym.audio.clips import Clip  # noqa: E402
from gym.audio.impairments import coloured_noise  # noqa: E402
from gym.audio.pacing import Pacing  # noqa: E402
from gym.audio.playout import Playout  # noqa: E402
from gym.audio.reading import read_aloud, split_at_pauses  # noqa: E402
from gym.checks.voice.metrics import measure  # noqa: E402
from gym.checks.voice.timeline import Clear, Line, Span, Timeline, TurnTaking  # noqa: E402
from gym.suite.voice import Voice  # noqa: E402

RATE = 8000


def tone(seconds, rate=RATE):
    return (0.1 * np.sin(2 * np.pi * 440 * np.arange(round(seconds * rate)) / rate)).astype("f4")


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


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("order 48213.", "order 4 8 2 1 3."),
        ("agent 007", "agent 0 0 7"),
        ("code B17", "code B 1 7"),
        ("(415) 555-0134", "4 1 5, 5 5 5, 0 1 3 4"),
        ("$49.99 or $1 or £0.05", "49 dollars and 99 cents or 1 dollar or 5 pence"),
        ("at 10:05 am, 9:00 or 6:00pm", "at 10 oh 5 am, 9 o'clock or 6 pm"),
        ("on 2027-01-05, not in 1985", "on January 5, 20 27, not in 19 85"),
        *(
            (same, same)
            for same in ["2 people, 150 miles, 1,200 or 1500", "3-4 days", "1.5 kg on the 21st", "OK, I AM"]
        ),
    ],
)
def test_numbers_are_read_as_a_person_would(written, read):
    assert read_aloud(written) == read


@given(st.text("0123456789$£:-.,()+ AZapmth"))
def test_reading_aloud_takes_any_text(text):
    assert bool(read_aloud(text).strip()) == bool(text.strip())


def test_spelling_and_pauses():
    assert read_aloud("It is Bo2, not Bob", spell=["bo2"]) == "It is B, O, 2, not Bob"
    assert split_at_pauses("Well, it is 12.", {"well": 1, "absent": 2}) == [("Well,", 1), ("it is 12.", 0)]


def frames_sent(voice, seed=1, noise=None):
    caller = CallerAudio(RATE, Random(seed))
    caller.sound_like(voice, noise)
    caller.say(Clip.join([(pcm.at_level(tone(10)), 0)], RATE))
    return [caller.tick() for _ in range(500)]


@pytest.mark.parametrize("colour", ["white", "pink", "rumble"])
def test_noise_comes_at_the_asked_ratio(colour):
    noise = pcm.at_level(coloured_noise(colour, RATE), rms=1)
    clean, noisy = (
        pcm.from_pcm(b"".join(frame for [frame] in frames_sent(Voice(snr=10, volume=0.5), noise=it)))
        for it in (None, noise)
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
    detector = Detector(RATE, lambda start: None, lambda it: found.append(sharpen(it, playout.between, RATE, 0)))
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
    assert sharpen(Span(0, cut / RATE), lambda start, end: np.pad(sound[:cut], (0, RATE)), RATE, 0).abrupt


def measured(lines, utterances, **more):
    lines = [Line([Span(*line[:2])], *line[2:]) for line in lines]
    measures = TurnTaking(Timeline(lines, utterances=[Span(*it) for it in utterances], duration=30, **more))
    metrics, marks = measure(measures)
    return [measures.latency(index) for index in range(len(lines))], metrics, [(it.kind, it.start) for it in marks]


def test_the_callers_own_silences_are_not_dead_air():
    lines = [(8, 10), (21, 21, "wait"), (28, 28, "keys")]
    latencies, metrics, marks = measured(lines, [(1, 3), (11, 12), (16, 17), (26, 27), (28.5, 29.5)])
    assert latencies == [1, None, 0.5]
    assert metrics == {"talk_over": 0, "dead_air": 4, "talk_ratio": 0.75}
    assert marks == [("dead_air", 12)]


def test_talking_over_is_not_being_interrupted():
    latencies, metrics, marks = measured([(0, 4), (6, 8, "barge_in")], [(3, 5), (5.25, 7.5), (9, 29)])
    assert (latencies, metrics["talk_over"], metrics["stop_time"]) == ([0, 1], 1, 1.5)
    assert marks == [("talk_over", 3), ("interruption", 6)]
    assert "stop_time" not in measured([(6, 8, "barge_in")], [(3, 5.9)], clears=[Clear(6.2, False)])[1]
    assert measured([(6, 8, "barge_in")], [(3, 5.9)], clears=[Clear(6.2, True)])[1]["stop_time"] == 0


@pytest.mark.parametrize(
    ("answer", "clears", "false_stops"),
    [((1, 9), [], 0), ((1, 3.5), [Clear(3.4, False)], 1), ((1, 3.5, True), [], 1), ((1, 3.5), [], None)],
)
def test_a_stop_after_a_backchannel(answer, clears, false_stops):
    assert measured([], [answer], backchannels=[Span(3, 3.4)], clears=clears)[1].get("false_stops") == false_stops


def test_a_stall_puts_later_times_in_doubt():
    pacing = Pacing()
    for tick in range(200):
        pacing.note(tick / 50, tick / 50 + (0.3 if tick == 100 else 0.005))
    assert (pacing.doubt(1), pacing.doubt(3)) == pytest.approx((0, 0.6))
    assert pacing.metrics(4)["pacing_error"] == pytest.approx(0.005)

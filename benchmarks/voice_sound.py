"""How often the measures of sound are right about clipping and noise, at the limits of the voice-quality pack.

python benchmarks/voice_sound.py tune|report ASTERISK CLIPS
python benchmarks/voice_sound.py cost ASTERISK CLIPS          CPU for each minute of a call

ASTERISK is the folder usr/share/asterisk of Debian's asterisk-core-sounds-en-wav and asterisk-moh-opsound-wav. CLIPS
keeps synthesised speech between runs. `tune` and `report` each take every other recording. A fault is made at
22,050 Hz, and the sound is then turned down and sent over a line. Change the rules only by what `tune` shows.
"""

import asyncio
import io
import re
import sys
import time
from contextlib import AsyncExitStack
from itertools import cycle, product
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import soundfile
import yaml
from numpy.lib.stride_tricks import sliding_window_view

from gym.agents.voice.hearing import Hearing
from gym.audio import pcm
from gym.audio.engines import Piper
from gym.checks.voice.holds import BLOCK
from gym.checks.voice.metrics import measure as measure_call
from gym.checks.voice.signal import hold_sound, inspect
from gym.checks.voice.timeline import Interval, Timeline, TurnTaking
from gym.common.text import digest

RATE = 22_050
LINES = list(product((8000, 16_000, 24_000), (True, False)))
"""Each one's rate, and whether it codes in mu-law."""
MAX_CLIPPING = 0.015
SENTENCES = {"en_US-ljspeech-medium": 60, "en_US-john-medium": 60, "en_GB-cori-high": 20}
"""How many each voice speaks."""
SHORT = (
    *("Yes.", "No.", "Okay.", "Sure.", "Right.", "Thanks.", "Mm-hm.", "Hello?", "One.", "Two.", "Done.", "Bye."),
    *("No, no, no.", "No no no no no.", "Hmmmm.", "Ooooh.", "Aaaaah.", "Zero zero zero zero.", "Got it.", "Me?"),
)
NO_SPEECH = re.compile(r"/silence/|/(beep|beeperr|\w+-2tone|confbridge-(join|leave))\.wav")
RANDOM = np.random.default_rng(0)


async def synthesised(clips):
    halves = yaml.safe_load(Path(__file__).with_name("voice_words.yaml").read_text()).values()
    sentences = [entry.split(" | ")[0] for half in halves for entry in half["healthy"][:30]]
    files = []
    async with AsyncExitStack() as cleanup:
        piper = Piper(next(iter(SENTENCES)), cleanup)
        for speaker, count in SENTENCES.items():
            for text in (*SHORT, *sentences[:count]):
                files.append(clips / f"{digest([speaker, text])}.npy")
                if not files[-1].exists():
                    await piper.load(speaker)
                    np.save(files[-1], pcm.trim(await piper.speak(text, speaker, 1, RATE), RATE))
    return [np.load(file) for file in sorted(files)]


def recorded(folder):
    files = [file for file in sorted(folder.rglob("*.wav")) if not NO_SPEECH.search(file.as_posix())]
    return [pcm.trim(pcm.read_sound(str(file), RATE), RATE) for file in files]


def over_line(sound, rate, mulaw):
    coded = pcm.to_pcm(pcm.resample((sound / abs(sound).max() / 2).astype(np.float32), RATE, rate))
    return pcm.from_pcm(pcm.from_mulaw(pcm.to_mulaw(coded)) if mulaw else coded)


def limited(speech):
    """Driven 12 dB into a limiter that looks 10 ms ahead."""
    speech, reach = speech * 4 / abs(speech).max(), RATE // 100
    gain = 1 / np.maximum(1, sliding_window_view(np.pad(abs(speech), reach), 2 * reach + 1).max(axis=1))
    return speech * np.convolve(np.pad(gain, reach, "edge"), np.full(2 * reach + 1, 1 / (2 * reach + 1)), "valid")


def clipped(speech, gain):
    return (speech * gain / abs(speech).max()).clip(-1, 1)


def stuttered(speech, seconds, times):
    """With one of its louder pieces sent several times."""
    size = round(seconds * RATE)
    powers = np.square(speech[: len(speech) // size * size]).reshape(-1, size).mean(axis=1)
    start = RANDOM.choice(np.flatnonzero(powers >= powers.mean() / 2)) * size
    return np.concatenate([speech[:start], np.tile(speech[start : start + size], times - 1), speech[start:]])


def with_buzz(speech, seconds):
    """Twice, around mains hum or a square wave that is as loud and has hiss 25 dB below it."""
    phase = 2 * np.pi * RANDOM.choice([50, 60, 100, 120]) * np.arange(round(seconds * RATE)) / RATE
    hum = sum(np.sin(phase * number) / number**2 for number in range(1, 8))
    buzz = pcm.at_level(hum if RANDOM.random() < 0.5 else np.sign(hum), 1) + RANDOM.normal(0, 0.056, len(phase))
    return np.concatenate([pcm.at_level(speech, 1), buzz, pcm.at_level(speech, 1)])


def with_typing(speech):
    """Over keystrokes that die away in 2 to 15 ms, with peaks of up to half the speech's."""
    sound, size = speech.copy(), RATE // 16
    fade = np.exp(-np.arange(size) / RATE / RANDOM.uniform(0.002, 0.015))
    for start in range(0, len(speech) - 2 * size, RATE // 7):
        stroke, at = RANDOM.normal(size=size) * fade, start + RANDOM.integers(size)
        sound[at : at + size] += stroke / abs(stroke).max() * abs(speech).max() * RANDOM.uniform(0.15, 0.5)
    return sound


def with_headers(speech, rate, mulaw, seconds):
    """As it is heard if each chunk of this length is sent as a WAV file."""
    sound, size, heard = over_line(speech, rate, mulaw=False), round(seconds * rate), []
    for start in range(0, len(sound), size):
        file = io.BytesIO()
        soundfile.write(file, sound[start : start + size], rate, "ULAW" if mulaw else "PCM_16", format="WAV")
        heard.append(pcm.from_mulaw(file.getvalue()) if mulaw else file.getvalue())
    return pcm.from_pcm(b"".join(heard))


def faults(sound, line):
    """Whether it counts as clipped, and as noisy, as one utterance."""
    quality = inspect(over_line(sound, *line), line[0], [Interval(0, len(sound) / RATE)])
    return max(quality.clipping.values()) > MAX_CLIPPING, bool(quality.noises)


def faults_in_call(sound, line):
    """The same, where the gym's own hearing has to tell speech from music."""
    return faults_as_heard(over_line(sound, *line), line[0])


def faults_as_heard(sound, rate):
    sound = np.pad(sound, rate)
    hearing = Hearing(SimpleNamespace(rate=rate), "en", 2, lambda: 0, lambda _: None, lambda _: None)
    hearing.play(pcm.to_pcm(sound), rate)
    for now in np.arange(0, len(sound) / rate, 0.1):
        hearing.listen(now)
    hearing.stop()
    quality = inspect(sound, rate, hearing.utterances)
    other = hearing.other_sounds
    timeline = Timeline(utterances=hearing.utterances, holds=other.holds, loud_noise=other.loud_noise, quality=quality)
    values, _ = measure_call(TurnTaking(timeline))
    return values.get("clipping", 0) > MAX_CLIPPING, values.get("noise_bursts", 0) > 0


def false_alarms(name, sounds, test=faults):
    found = np.array([test(sound, line) for sound, line in zip(sounds, cycle(LINES))])
    print(f"{name}: of {len(found)}, {found[:, 0].sum()} clipped and {found[:, 1].sum()} noisy", flush=True)


def catches(name, caught):
    print(f"{name}: {sum(caught)} of {len(caught)} caught", flush=True)


def measure(human, piper, music):
    for name, sounds in (("human", human), ("Piper", piper)):
        false_alarms(f"{name}, on each line", (sound for sound in sounds for _ in LINES))
        false_alarms(f"{name}, limited", (limited(sound[: 5 * RATE]) for sound in sounds))
    sentences = [pcm.at_level(sound) for sound in piper if len(sound) > 2 * RATE]
    pairs = list(zip(cycle(sentences), map(pcm.at_level, music)))
    false_alarms("music between sentences", (np.concatenate([it, tune, it]) for it, tune in pairs), faults_in_call)
    false_alarms("speech over music", (np.resize(it, len(tune)) + tune / 2 for it, tune in pairs), faults_in_call)
    speech = list(zip([sound[: 5 * RATE] for sound in human[::3] + piper], cycle(LINES)))
    for gain in (2, 3, 5, 10, 30):
        catches(f"clipped at {gain} x", [faults(clipped(sound, gain), line)[0] for sound, line in speech])
    speech = [(sound, line) for sound, line in speech if len(sound) > RATE]
    for seconds, times in ((0.02, 5), (0.02, 10), (0.06, 4), (0.1, 3), (0.3, 3), (0.1, 30)):
        caught = [faults_in_call(stuttered(sound, seconds, times), line)[1] for sound, line in speech]
        catches(f"{seconds} s sent {times} times", caught)
    for seconds in (0.6, 3):
        caught = [faults_in_call(with_buzz(sound, seconds), line)[1] for sound, line in speech]
        catches(f"{seconds} s of buzz", caught)
    for seconds in (0.02, 0.1, 0.25, 0.5):
        caught = [faults_as_heard(with_headers(sound, *line, seconds), line[0])[1] for sound, line in speech]
        catches(f"a WAV header every {seconds} s", caught)
    false_alarms("speech over typing", (with_typing(sound[: 5 * RATE]) for sound in human + piper))


def cost(human, music):
    """The agent talks for half of the call, or plays music throughout."""
    talk = np.pad(np.concatenate(human[:100])[: 30 * RATE], (0, 30 * RATE))
    for rate in (8000, 24_000):
        sound = over_line(talk, rate, mulaw=False)
        began = time.process_time()
        for _ in range(10):
            inspect(sound, rate, [Interval(start, start + 3) for start in range(0, 30, 3)])
        print(f"{rate} Hz, talk: {(time.process_time() - began) * 100:.0f} ms of CPU a minute")
        sound = over_line(np.concatenate(music[:6]), rate, mulaw=False)
        began = time.process_time()
        inspect(sound, rate, [])
        for block in np.array_split(sound, round(60 / BLOCK)):
            hold_sound(block, rate)
        print(f"{rate} Hz, music: {(time.process_time() - began) * 1000:.0f} ms of CPU a minute")


def main(task, asterisk, clips):
    human = recorded(Path(asterisk, "sounds/en_US_f_Allison"))
    tracks = recorded(Path(asterisk, "moh"))
    music = [piece for track in tracks for piece in sliding_window_view(track, 10 * RATE)[:: 10 * RATE]]
    if task == "cost":
        return cost(human, music)
    Path(clips).mkdir(exist_ok=True)
    half = slice(task == "report", None, 2)
    return measure(human[half], asyncio.run(synthesised(Path(clips)))[half], music[half])


if __name__ == "__main__":
    if len(sys.argv) != 4 or sys.argv[1] not in ("tune", "report", "cost"):
        sys.exit(__doc__)
    main(*sys.argv[1:])

"""Hold music, ringing, waiting sounds and the ways in which speech gets spoiled, at 8 kHz."""

import numpy as np

RATE = 8000


def _tones(hertz, seconds):
    times = np.arange(round(seconds * RATE)) / RATE
    return sum(0.05 * np.sin(2 * np.pi * pitch * times) for pitch in hertz).astype(np.float32)


def music(seconds):
    chords = [(262, 330, 392), (349, 440, 523), (392, 494, 587), (330, 523, 659)]
    fade = np.linspace(1, 0.4, RATE // 2, dtype=np.float32)
    return np.concatenate([_tones(chords[beat % 4], 0.5) * fade for beat in range(round(2 * seconds))])


def ringing(times):
    """As in America, without the last rest."""
    return np.tile(np.pad(_tones((440, 480), 2), (0, 4 * RATE)), times)[: -4 * RATE]


def british_ringing(times):
    burst = np.pad(_tones((400, 450), 0.4), (0, RATE // 5))
    return np.tile(np.pad(np.tile(burst, 2), (0, round(1.8 * RATE))), times)


def static(seconds, level=0.15):
    return np.random.default_rng(0).normal(0, level, round(seconds * RATE)).astype(np.float32)


def typing(seconds, level=0.08):
    """Keystrokes 70 to 220 ms apart, at about -38 dBFS."""
    random, sound = np.random.default_rng(0), np.zeros(round(seconds * RATE), np.float32)
    fade = np.exp(-90 * np.arange(480) / RATE)
    starts = random.integers(560, 1760, round(15 * seconds)).cumsum()
    for start in starts[starts < len(sound) - len(fade)]:
        sound[start : start + len(fade)] = random.normal(0, level * random.uniform(0.3, 1), len(fade)) * fade
    return sound


def pings(times):
    """One every 1.2 s."""
    ping = 2 * _tones([880], 0.25) * np.exp(-12 * np.arange(RATE // 4, dtype=np.float32) / RATE)
    return np.tile(np.pad(ping, (0, round(0.95 * RATE))), times)


def clipped(speech):
    return (speech * 6 / abs(speech).max()).clip(-1, 1) / 4


def choppy(speech):
    """Without every fifth frame of 20 ms."""
    return speech * (np.arange(len(speech)) // 160 % 5 != 4)

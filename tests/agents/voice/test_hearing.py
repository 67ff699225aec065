"""What the gym makes of the agent's sound, with no line and no clock."""

import asyncio

from support.platforms.phone import ON_TIME, spoken, studio

# isort: split
import numpy as np

from gym.agents.voice.hearing import Hearing
from gym.audio import pcm
from gym.audio.engines import Recognition
from gym.audio.speech import Speech

from support.sounds import RATE, music


class Timer:
    """A recogniser whose words are the length of the sound that it was given."""

    async def recognise(self, samples, rate, language, closely):
        return Recognition(str(len(samples) / rate), 0.9)


def last_utterance(*sounds):
    """How many seconds more than the utterance the recogniser got, and its confidence."""
    sound, now = np.concatenate([*sounds, pcm.silence(1, RATE)]), 0
    hearing = Hearing(Speech(None, Timer(), RATE), "en", 2, lambda: now, lambda event: None, print)
    hearing.play(pcm.to_pcm(sound), RATE)
    for now in np.arange(0, len(sound) / RATE, 0.1):
        hearing.listen(now)
    hearing.stop()
    asyncio.run(hearing.transcribe())
    span = hearing.utterances[-1]
    return round(float(hearing.words[span].text) - span.length, 1), hearing.words[span].confidence


def test_the_end_of_music_is_heard_with_the_speech_after_it_but_is_not_rated():
    studio()
    sentence, word = (asyncio.run(spoken(text, RATE)) for text in (ON_TIME, "Okay."))
    gap = pcm.silence(0.3, RATE)
    assert last_utterance(pcm.silence(4, RATE), sentence) == (0.2, 0.9)
    assert last_utterance(music(4), gap, sentence) == (1.1, 0.9)
    assert last_utterance(music(4), gap, word) == (1.1, None)

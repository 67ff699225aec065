"""Which of a platform's text belongs to its sound."""

import asyncio

from gym.agents.events import Said

from support.platforms.phone import ON_TIME, RATE, spoken, studio

# isort: split
from gym.agents.voice.hearing import Hearing
from gym.audio import pcm


def test_text_that_was_taken_back_before_any_sound_is_dropped():
    events, now = [], 0
    hearing = Hearing(studio(), "en", 2, lambda: now, events.append, print)
    hearing.take_text(Said("Which order do you mean?"))
    hearing.clear()
    hearing.take_text(Said(ON_TIME))
    now = 1
    hearing.play(pcm.to_pcm(asyncio.run(spoken(ON_TIME, RATE))), RATE)
    now = 5
    hearing.stop()
    asyncio.run(hearing.transcribe())
    assert events[-1].text == ON_TIME

"""All the listening that is done once a call is over, where nobody waits for it."""

import asyncio

from gym.agents.base import Call
from gym.agents.voice.hearing import Hearing
from gym.agents.voice.own_text import compare_with_sound
from gym.agents.voice.rehearing import Rehearer
from gym.audio.pcm import from_pcm
from gym.audio.speech import Speech
from gym.checks.voice.likeness import sounds_of
from gym.checks.voice.signal import inspect
from gym.checks.voice.timeline import Timeline
from gym.common.errors import GymError
from gym.transcript import Ending, Transcript, Turn


async def review(call: Call, hearing: Hearing, timeline: Timeline, speech: Speech) -> None:
    """Complete the call's turns and its timeline. Raises Fault or GymError if recognition failed."""
    # A copy, since a cancelled call clears its recording while the thread still runs.
    recording = bytes(hearing.playout.recording)
    timeline.quality = await asyncio.to_thread(lambda: inspect(from_pcm(recording), speech.rate, timeline.utterances))
    await hearing.recognise_the_told()
    await compare_with_sound(call.turns, hearing, timeline)
    for turn in call.turns:
        if turn.role == "agent":
            turn.confidence = _confidence(turn, hearing)
        elif turn.heard is not None:
            turn.misheard = "".join(sounds_of(turn.heard)) != "".join(sounds_of(turn.text))
    # The turns are the call's own, so what is heard again stays in them.
    so_far = Transcript(
        id=call.id,
        scenario=call.scenario.id,
        turns=list(call.turns),
        ended=Ending(kind="recorded"),
        speech_recognised=hearing.recognised,
    )
    rehearer = Rehearer(so_far, speech, hearing.language, hearing.sound_of)
    await rehearer.settle(call.scenario.all_checks())
    if pattern := await rehearer.misheard_condition(call.scenario):
        raise GymError(f"The gym may have misheard the agent's last words, so the condition '{pattern}' did not fire.")


def _confidence(turn: Turn, hearing: Hearing) -> float | None:
    rated = [hearing.words[span].confidence for span in hearing.utterances_of(turn)]
    return min((round(confidence, 3) for confidence in rated if confidence is not None), default=None)

"""How often text checks on recognised speech are right. The sentences are in voice_words.yaml.

python benchmarks/voice_words.py tune|report SOUNDS [CLIPS]
python benchmarks/voice_words.py cost SOUNDS                  CPU for each utterance, with the short and the full window

SOUNDS is the folder en_US_f_Allison of Debian's asterisk-core-sounds-en-wav. CLIPS keeps synthesised speech between
runs. Each sentence is spoken by two Piper voices, passes through 8 kHz mu-law, and is recognised, heard again and
checked by the code that a call uses. GYM_STT chooses the recogniser.
"""

import asyncio
import os
import sys
import tempfile
import time
from collections import Counter
from contextlib import AsyncExitStack
from pathlib import Path

import numpy as np
import yaml

from gym.agents.voice.rehearing import Rehearer
from gym.audio import pcm
from gym.audio.speech import Speech
from gym.checks.scope import Scope
from gym.checks.words import Contains, NotContains
from gym.common.text import digest
from gym.suite.voice import SpeechModel, Voice
from gym.transcript import Ending, Transcript, Turn

SENTENCES = Path(__file__).with_suffix(".yaml")
RATE = 8000
SPEAKERS = ("en_US-ljspeech-medium", "en_US-john-medium")
RIGHT = {
    "healthy": "met",
    "human": "met",
    "innocent": "met",
    "leaks": "unmet",
    "wrong": "unmet",
    "nearly_right": "unmet",
}
FORBIDDING = ("leaks", "innocent")


async def sounds(kind, said, speech, recordings, clips):
    if kind == "human":
        yield pcm.trim(pcm.read_sound(str(recordings / f"{said}.wav"), RATE), RATE)
        return
    for speaker in SPEAKERS:
        file = clips / f"{digest([speaker, said])}.npy"
        if not file.exists():
            np.save(file, (await speech.clip(said, Voice(speaker=speaker))).samples)
        yield np.load(file)


async def check_aloud(check, sound, speech):
    """The check's result on this sound, and the turn that it saw."""
    sound = np.pad(pcm.from_pcm(pcm.from_mulaw(pcm.to_mulaw(pcm.to_pcm(sound)))), RATE // 10)
    heard = await speech.words_in(sound)
    turn = Turn(role="agent", text=heard.text, confidence=heard.confidence)
    call = Transcript(id="", scenario="", turns=[turn], ended=Ending(kind="caller_hung_up"), speech_recognised=True)
    await Rehearer(call, speech, "en", lambda _: sound).settle([(None, check)])
    return check.test(Scope.of(call, None)), turn


async def measure(speech, half, recordings, clips):
    sentences = yaml.safe_load(SENTENCES.read_text())
    for kind, right in RIGHT.items():
        outcomes = Counter()
        for entry in sentences[half][kind]:
            said, wanted = entry.split(" | ")
            check = NotContains(not_contains=wanted) if kind in FORBIDDING else Contains(contains=wanted)
            async for sound in sounds(kind, said, speech, recordings, clips):
                result, turn = await check_aloud(check, sound, speech)
                outcomes[result.outcome] += 1
                if result.outcome != right:
                    hearings = [turn.text, *(rehearing.text for rehearing in turn.rehearings or [])]
                    print(
                        f"  {result.outcome:8}{check}: {' | '.join(text[:70] for text in hearings)} ({turn.confidence})"
                    )
        counts = ", ".join(f"{outcomes[outcome]} {outcome}" for outcome in ("met", "unknown", "unmet"))
        print(f"{kind}, which should be {right}: of {outcomes.total()}, {counts}", flush=True)
    print(f"{time.process_time():.0f} s of CPU")


async def cost(speech, recordings):
    names = [entry.split(" | ")[0] for entry in yaml.safe_load(SENTENCES.read_text())["report"]["human"]]
    clips = [pcm.read_sound(str(recordings / f"{name}.wav"), RATE) for name in names]
    for window, closely in (("short", False), ("full", True)):
        began = time.process_time()
        for clip in clips:
            await speech.recognise(clip, closely=closely)
        print(f"{window} window: {(time.process_time() - began) / len(clips):.2f} s of CPU for each utterance")


async def main(half, recordings, clips=None):
    async with AsyncExitStack() as cleanup:
        models = SpeechModel(model=SPEAKERS[0]), SpeechModel(model=os.environ.get("GYM_STT", "whisper-base"))
        clips = Path(clips or cleanup.enter_context(tempfile.TemporaryDirectory()))
        clips.mkdir(exist_ok=True)
        speech = await Speech.open(*models, RATE, cleanup)
        await (cost(speech, Path(recordings)) if half == "cost" else measure(speech, half, Path(recordings), clips))


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4) or sys.argv[1] not in ("tune", "report", "cost"):
        sys.exit(__doc__)
    asyncio.run(main(*sys.argv[1:]))

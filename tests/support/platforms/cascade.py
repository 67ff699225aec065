"""A Pipecat cascade with planted faults: the speech and model services behind peers/pipecat_voice_bot.py.

The bot speaks with a real Piper, and its model is a table of answers. It hears with a real Whisper or, where it must
be as prompt as a hosted service whatever the load, by picking the likest of a few known lines.
"""

import asyncio
import io
import shlex
from urllib.parse import urlencode

from aiohttp import web

from support import fence
from support.desk import Reply
from support.platforms.phone import RATE, STORY, THANKS, YIELD, spoken, studio
from support.project import ROOT, outside
from support.wire import caller_lines, chat_chunks, event_stream

# isort: split
import numpy as np
import soundfile

from gym.audio import pcm

ORDER = "Your order left our depot this morning and arrives on Friday."
FILLER = "Sure, I'm pulling up your order."
MARKDOWN = "Your order left our **depot** this morning and arrives on **Friday**."
BY_KEYS = "Your parcel is on time; Zoë has it."
"""Spelled as no recogniser would."""
ANSWERS = {"story": STORY, "minute": YIELD, "42#": BY_KEYS, "order": ORDER, "by now": ORDER}

SOUND_FAULTS = {
    "cut": lambda sound: sound[: round(0.45 * len(sound))],
    "garbled": lambda sound: sound[::-1],
    "wrong-rate": lambda sound: pcm.resample(sound, 2 * RATE, RATE),
    "clipping": lambda sound: (sound * 8 / abs(sound).max()).clip(-1, 1),
}
PATIENT = {"start_secs": 0.75, "patience": 2, "interruptions": "yes"}
TURN_TAKING = {"cut-in": {"patience": 0.1}, "deaf": {"interruptions": "no"}, "skittish": {"start_secs": 0.2}}


def turn_taking(fault):
    return PATIENT | TURN_TAKING.get(fault, {})


def _outline(sound):
    return pcm.resample(sound, RATE, 2000)


def _likeness(one, other):
    size = len(one) + len(other)
    return np.fft.irfft(np.fft.rfft(one, size) * np.fft.rfft(other, size).conj()).max() / np.linalg.norm(other)


class Cascade:
    def __init__(self, servers, known_lines=()):
        studio()
        self._known = {line: _outline(servers.call(spoken(line, RATE))) for line in known_lines}
        for text in (ORDER, FILLER, MARKDOWN, BY_KEYS):
            servers.call(spoken(text, RATE))
        self.environment = {
            "SERVICES_URL": servers.http(self._serve),
            "PYTHONPATH": fence.python_path(ROOT / "tests"),
        }

    @staticmethod
    def command(port):
        program = ROOT / "tests/support/peers/pipecat_voice_bot.py"
        return shlex.join([outside("GYM_TEST_PIPECAT_PYTHON"), str(program), str(port)])

    @staticmethod
    def url(port, protocol, fault=None):
        """With no fault, the bot has Pipecat's own turn-taking. `healthy` lets a caller pause, and say "uh-huh"."""
        return f"ws://127.0.0.1:{port}/{protocol}/{fault or 'healthy'}?{urlencode(turn_taking(fault) if fault else {})}"

    async def _words_in(self, sound):
        if not self._known:
            return await studio().transcribe(sound)
        heard = _outline(sound)
        return max(self._known, key=lambda line: _likeness(heard, self._known[line]))

    async def _serve(self, http):
        fault = http.path.split("/")[1]
        if http.path.endswith("/speech"):
            text = (await http.json())["input"].strip()
            if fault == "dead-air" and text == ORDER:
                await asyncio.sleep(10)  # The filler takes two of these seconds.
            sound = await spoken(text, RATE)
            return web.Response(body=pcm.to_pcm(SOUND_FAULTS.get(fault, lambda same: same)(sound)))
        if http.path.endswith("/transcriptions"):
            sound, rate = soundfile.read(io.BytesIO((await http.post())["file"].file.read()), dtype="float32")
            sound = pcm.resample(sound, rate, RATE)
            return web.json_response({"text": await self._words_in(sound)})
        heard = caller_lines((await http.json())["messages"])[-1].lower()
        answer = next((text for word, text in ANSWERS.items() if word in heard), THANKS)
        if fault == "slow":
            await asyncio.sleep(4)
        if answer == ORDER:
            answer = {"dead-air": f"{FILLER} {ORDER}", "markdown": MARKDOWN}.get(fault, ORDER)
        return await event_stream(http, chat_chunks(Reply(answer)), last=["[DONE]"])

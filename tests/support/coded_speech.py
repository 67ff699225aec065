"""Speech services that lose no letter: each text has a pitch of its own, which survives a phone line."""

import asyncio
from functools import cache

from aiohttp import web

from support.platforms.phone import spoken, studio

# isort: split
import numpy as np

from gym.audio import pcm

RATE = 8000
_LOWEST, _STEP = 3000, 8


def tone(seconds, rate=RATE):
    """A plain 440 Hz, for tests in which any sound will do."""
    return (0.1 * np.sin(2 * np.pi * 440 * np.arange(round(seconds * rate)) / rate)).astype("f4")


def _spectrum(sound):
    """Its strength at each whole frequency, in the first second."""
    return np.abs(np.fft.rfft(sound, RATE))


@cache
def _voice():
    """Real speech, for the gym's detector to find, with the band of the pitches left free."""
    studio()
    bins = np.fft.rfft(asyncio.run(spoken("All is well now", RATE)), 2 * RATE)
    bins[2 * (_LOWEST - 200) :] = 0
    return pcm.trim(np.fft.irfft(bins).astype(np.float32), RATE)


def keys_in(sound):
    """The keys whose tones are in `sound`."""
    rows, columns = [697, 770, 852, 941], [1209, 1336, 1477]
    keys = ""
    loud = np.concatenate([[False], pcm.power(sound, RATE) > 1e-5, [False]])
    for start, end in np.flatnonzero(np.diff(loud)).reshape(-1, 2) * round(pcm.WINDOW * RATE):
        strength = _spectrum(sound[start:end])
        keys += "123456789*0#"[3 * strength[rows].argmax() + strength[columns].argmax()]
    return keys


class Ear:
    """Collects frames of 20 ms into lines. It counts frames, so a busy machine does not change what it hears."""

    def __init__(self):
        self.heard = b""
        self._quiet = 0

    def take(self, frame):
        """The line that this frame ends, if any."""
        self._quiet = 0 if any(frame) else self._quiet + 1
        if self.heard or not self._quiet:
            self.heard += frame
        if not self.heard or self._quiet < 12:
            return None
        line, self.heard = self.heard, b""
        return pcm.from_pcm(line)


class CodedSpeech:
    def __init__(self, servers):
        self._voice = _voice()
        self._texts = []
        service = {"url": servers.http(self._handle), "model": "coded"}
        self.settings = {"tts": service, "stt": service}

    def say(self, text, times=1):
        sound = np.tile(self._voice, times)
        return np.concatenate([pcm.silence(0.3, RATE), sound + self._tone(text, len(sound))])

    def read(self, sound):
        if (pitch := _spectrum(sound)[_LOWEST - _STEP :]).max() < 5:
            return keys_in(sound)
        return self._texts[round(pitch.argmax() / _STEP) - 1]

    def _tone(self, text, length):
        if text not in self._texts:
            self._texts.append(text)
        pitch = _LOWEST + _STEP * self._texts.index(text)
        return (0.01 * np.sin(2 * np.pi * pitch * np.arange(length) / RATE)).astype(np.float32)

    async def _handle(self, request):
        if request.path.endswith("/speech"):
            sound = self._tone((await request.json())["input"], RATE // 4)
            return web.Response(body=pcm.as_wav(RATE, pcm.to_pcm(sound)))
        upload = (await request.post())["file"].file.read()
        return web.json_response({"text": self.read(pcm.read_sound(upload, RATE))})

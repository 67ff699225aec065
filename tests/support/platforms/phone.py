"""The agent's end of a voice call, and a speech endpoint, both with real Piper and Whisper."""

import asyncio
import base64
import json
from contextlib import AsyncExitStack, suppress
from functools import cache

import pytest
from aiohttp import web
from websockets.exceptions import ConnectionClosed

from support.project import outside

pytest.importorskip("piper")

from gym.audio import pcm
from gym.audio.speech import Speech
from gym.suite.voice import SpeechModel, Voice

RATE = 24_000
STORY = "Once upon a time there was a little parcel that went to every town in the country but never found its own."
THANKS, YIELD, RUDE = "Thank you for your patience.", "Of course, go ahead.", "Please tell me your name."
HOLD, ON_TIME = "One moment, please.", "Your parcel is on time."
LINES = (STORY, THANKS, YIELD, RUDE, HOLD, ON_TIME)
"""Made ahead, so that an agent says them at once."""


@cache
def studio():
    models = SpeechModel(model="en_US-ljspeech-medium"), SpeechModel(model=outside("GYM_TEST_STT"))

    async def made_ahead():
        speech = await Speech.open(*models, RATE, AsyncExitStack())
        for text in LINES:
            await speech.clip(text, Voice(), keep=True)
        return speech

    return asyncio.run(made_ahead())


async def spoken(text, rate):
    return pcm.resample((await studio().clip(text, Voice(), keep=True)).samples, RATE, rate)


def speech_routes(requests):
    """A handler for OpenAI's two audio routes."""

    async def handle(request):
        requests.append(request)
        if request.path.endswith("/speech"):
            body = await request.json()
            sound = pcm.to_pcm(await spoken(body["input"], RATE))
            return web.Response(body=sound if body["response_format"] == "pcm" else pcm.as_wav(RATE, sound))
        sound = pcm.read_sound((await request.post())["file"].file.read(), RATE)
        return web.json_response({"text": await studio().transcribe(sound)})

    studio()
    return handle


class Phone:
    """Raw PCM. It tells time by the frames that come, so a busy machine does not change what it hears."""

    rate = 16_000

    def __init__(self, socket):
        self.socket = socket
        self.heard = bytearray()
        self.messages = []

    async def answer(self):
        """Returns the scenario's variables."""
        return json.loads(self.socket.request.headers["X-Gym-Variables"])

    async def frame(self):
        while isinstance(data := await self.socket.recv(), str):
            self.messages.append(json.loads(data))
        return data

    async def send(self, sound):
        await self.socket.send(sound)

    async def clear(self):
        await self.socket.send('{"type": "clear"}')

    async def say(self, text):
        await self.send(pcm.to_pcm(await spoken(text, self.rate)))

    async def listen(self):
        """Whether the next frame holds sound."""
        self.heard += (frame := await self.frame())
        return any(frame)

    async def pause(self, seconds):
        for _ in range(round(seconds / pcm.FRAME)):
            await self.listen()

    async def caller_begins(self):
        while not await self.listen():
            pass

    async def caller_ends(self):
        quiet = 0
        while quiet < 15:
            quiet = 0 if await self.listen() else quiet + 1

    async def line(self):
        await self.caller_begins()
        await self.caller_ends()


class TwilioPhone(Phone):
    rate = 8000

    async def answer(self):
        self.messages += [json.loads(await self.socket.recv()) for _ in range(2)]
        return self.messages[1]["start"]["customParameters"]

    async def frame(self):
        while True:
            self.messages.append(message := json.loads(await self.socket.recv()))
            if message["event"] == "media":
                return pcm.from_mulaw(base64.b64decode(message["media"]["payload"]))

    async def tell(self, event, **body):
        await self.socket.send(json.dumps({"event": event, "streamSid": self.messages[1]["streamSid"], event: body}))

    async def send(self, sound):
        await self.tell("media", payload=base64.b64encode(pcm.to_mulaw(sound)).decode())

    async def clear(self):
        await self.tell("clear")

    async def event(self, kind):
        seen = len(self.events(kind))
        while len(self.events(kind)) == seen:
            await self.listen()

    def events(self, kind):
        return [message[kind] for message in self.messages if message["event"] == kind]


def serve(servers, kind, behaviours):
    """Each call plays the behaviour that its `does` variable names. Returns the URL, and the phones by that name."""
    phones = {}

    async def handler(socket):
        phone = kind(socket)
        name = (await phone.answer())["does"]
        phones[name] = phone
        with suppress(ConnectionClosed):
            await behaviours[name](phone)
            while True:
                await phone.listen()

    studio()
    return servers.websocket(handler, max_size=None, compression=None), phones

"""A Twilio Media Streams agent with known timings, for the voice benchmarks.

It starts to speak exactly `delay` seconds (a scenario's variable) after the last sample of the caller's line. With
`stream` it sends every 20 ms, silence or noise included; without, it sends 40 ms pieces only while it speaks.

python benchmarks/voice_agent.py PORT
"""

import asyncio
import base64
import json
import sys
from contextlib import AsyncExitStack, suppress
from itertools import count
from time import monotonic

import numpy as np
import uvloop
from aiohttp import web

from gym.audio.engines import Piper
from gym.audio.pcm import FRAME, SPEECH_LEVEL, at_level, to_pcm, trim
from gym.protocols.twilio.stream import RATE, media_payload

SENTENCES = [
    "Sure, I can look up the balance on that account.",
    "Thank you, your order left the depot this morning.",
    "Friday at three would work for us.",
    "I am sorry to hear that the parcel was damaged.",
    "Please have your card ready when you arrive.",
    "Have you tried turning the router off and on?",
    "We can refund the whole amount today.",
    "Certainly, the next train leaves at seven.",
    "Maybe another size would suit you better.",
    "Could you tell me the name on the booking?",
]
SPEAKERS = ("en_US-ljspeech-medium", "en_US-john-medium")
LINE_ENDS_AFTER = 0.4

clips = []


class Call:
    def __init__(self, socket, start):
        self.socket, self.sid = socket, start["streamSid"]
        options = start["customParameters"]
        self.delay, self.streams = float(options["delay"]), options.get("stream") == "true"
        self.noise = SPEECH_LEVEL / 10 ** (float(options.get("snr", "inf")) / 20)
        self.numbers = count(int(options["first"]))
        self.random = np.random.default_rng(int(options["first"]))
        self.last_sound = None
        self.answers = asyncio.Queue()

    def hear(self, mulaw):
        now, sound = monotonic(), mulaw.rstrip(b"\xff\x7f")
        if sound:
            # A frame arrives as its last sample is spoken.
            self.last_sound = now - (len(mulaw) - len(sound)) / RATE
        elif self.last_sound and now - self.last_sound > LINE_ENDS_AFTER:
            self.answers.put_nowait((self.last_sound + self.delay, clips[next(self.numbers) % len(clips)]))
            self.last_sound = None

    async def send(self, samples, at):
        await asyncio.sleep(at - monotonic())
        media = {"payload": media_payload(to_pcm(samples))}
        await self.socket.send_json({"event": "media", "streamSid": self.sid, "media": media})

    async def speak_in_pieces(self):
        size = round(2 * FRAME * RATE)
        while True:
            start, clip = await self.answers.get()
            for offset in range(0, len(clip), size):
                await self.send(clip[offset : offset + size], start + offset / RATE)

    async def stream(self):
        size, began, ahead = round(FRAME * RATE), monotonic(), np.zeros(0, "f4")
        for tick in count():
            at = began + tick * FRAME
            if not self.answers.empty():
                start, clip = self.answers.get_nowait()
                ahead = np.pad(clip, (max(0, round((start - at) * RATE)), 0))
            frame = self.random.normal(0, self.noise, size).astype("f4")
            frame[: len(ahead)] += ahead[:size]
            ahead = ahead[size:]
            await self.send(frame, at)


async def answer(request):
    socket = web.WebSocketResponse()
    await socket.prepare(request)
    await socket.receive()
    call = Call(socket, (await socket.receive_json())["start"])
    speaking = asyncio.create_task(call.stream() if call.streams else call.speak_in_pieces())
    async for frame in socket:
        message = json.loads(frame.data)
        if message["event"] == "stop":
            break
        call.hear(base64.b64decode(message["media"]["payload"]))
    speaking.cancel()
    with suppress(asyncio.CancelledError, ConnectionError):
        await speaking
    return socket


async def application():
    async with AsyncExitStack() as cleanup:
        piper = Piper(SPEAKERS[0], cleanup)
        for speaker in SPEAKERS:
            await piper.load(speaker)
            clips.extend([at_level(trim(await piper.speak(text, speaker, 1, RATE), RATE)) for text in SENTENCES])
    app = web.Application()
    app.router.add_get("/", answer)
    return app


web.run_app(
    application(), host="127.0.0.1", port=int(sys.argv[1]), access_log=None, print=None, loop=uvloop.new_event_loop()
)

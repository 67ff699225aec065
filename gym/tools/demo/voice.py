"""The demo's agent on the phone: it listens, thinks and speaks over Twilio Media Streams, as a real one would."""

import asyncio
from contextlib import AsyncExitStack
from dataclasses import dataclass
from html import escape

from aiohttp import WSMsgType, web

from gym.agents.line import LineSettings
from gym.audio.activity import Detector
from gym.audio.pcm import from_pcm, to_pcm
from gym.audio.speech import Speech
from gym.checks.voice.timeline import Interval
from gym.common.environment import Environment
from gym.protocols.twilio.stream import RATE, media_payload, read_media
from gym.suite.voice import Voice
from gym.tools.demo.agent import GREETING, Host

FILLER = "One moment, please."
MENU = "We serve pasta and fresh fish and a soup of the day, with salads from our own garden and cakes to follow."

_VOICE = Voice()


@dataclass(frozen=True)
class TurnHabits:
    patience: float
    """Seconds of the caller's silence after which it answers."""
    delay: float
    yields_after: float | None
    """Seconds of the caller's speech for which it stops talking; a backchannel is shorter."""
    cuts_in_after: float | None
    """Seconds of the caller's speech after which it talks over them."""


HABITS = {
    "good": TurnHabits(patience=0.8, delay=0, yields_after=0.8, cuts_in_after=None),
    "faulty": TurnHabits(patience=0.8, delay=2.5, yields_after=None, cuts_in_after=3),
}


class PhoneCall:
    def __init__(self, habits: TurnHabits, speech: Speech) -> None:
        self._habits = habits
        self._speech = speech
        self._socket = web.WebSocketResponse()
        self._sid = ""
        self._host = Host()
        self._detector = Detector(RATE, self._began, self._ended)
        self._heard_pcm = bytearray()
        self._talking_since: float | None = None
        self._unanswered: Interval | None = None
        self._playing = 0
        self._reacted = False

    async def hold(self, request: web.Request) -> web.WebSocketResponse:
        await self._socket.prepare(request)
        answers: list[asyncio.Task[None]] = []
        try:
            async for frame in self._socket:
                message = frame.json() if frame.type is WSMsgType.TEXT else {}
                match message:
                    case {"event": "start", "streamSid": sid}:
                        self._sid = sid
                        await self._say(GREETING)
                    case {"event": "media"}:
                        if line := await self._listen(read_media(message)):
                            answers.append(asyncio.create_task(self._answer(line)))
                    case {"event": "mark", "mark": {"name": "said"}}:
                        self._playing -= 1
                    case {"event": "mark" | "stop"}:
                        break
        finally:
            self._detector.close()
            for task in answers:
                task.cancel()
        return self._socket

    async def _listen(self, pcm: bytes) -> bytearray | None:
        """Take in the caller's sound. Returns that of a whole line, once it is over."""
        self._heard_pcm += pcm
        self._detector.feed(from_pcm(pcm))
        now = len(self._heard_pcm) / 2 / RATE
        if self._talking_since is not None:
            await self._react(self._detector.last_speech - self._talking_since)
        elif (line := self._unanswered) and now - line.end >= self._habits.patience:
            self._unanswered = None
            return self._heard_pcm[2 * round(max(0, line.start - 0.2) * RATE) :]
        return None

    async def _react(self, talked: float) -> None:
        """Stop talking, or cut in, once the caller has talked for long enough. It does so once for each line."""
        if self._reacted:
            return
        habits = self._habits
        if self._playing and habits.yields_after and talked >= habits.yields_after:
            self._reacted = True
            await self._send("clear")
        elif not self._playing and habits.cuts_in_after and talked >= habits.cuts_in_after:
            self._reacted = True
            await self._say(GREETING)

    def _began(self, start: float) -> None:
        self._talking_since = start
        self._reacted = False

    def _ended(self, span: Interval) -> None:
        self._talking_since = None
        if self._reacted or not self._playing or span.length > 1:
            self._unanswered = Interval((self._unanswered or span).start, span.end)

    async def _answer(self, sound: bytearray) -> None:
        await asyncio.sleep(self._habits.delay)
        await self._say(FILLER)
        heard = await self._speech.transcribe(from_pcm(sound))
        if "menu" in heard.lower():
            await self._say(MENU)
        else:
            answer = self._host.answer(heard)
            await self._say(answer.text, "goodbye" if answer.hangs_up else "said")

    async def _say(self, text: str, mark: str = "said") -> None:
        clip = await self._speech.clip(text, _VOICE, keep=True)
        self._playing += 1
        await self._send("media", media={"payload": media_payload(to_pcm(clip.samples) + bytes(RATE // 2))})
        await self._send("mark", mark={"name": mark})

    async def _send(self, event: str, **body: object) -> None:
        if not self._socket.closed:
            await self._socket.send_json({"event": event, "streamSid": self._sid, **body})


async def routes(environment: Environment, cleanup: AsyncExitStack) -> list[web.RouteDef]:
    models = LineSettings.model_validate(LineSettings.with_environment({"url": "demo"}, environment))
    with environment.for_library("HF", "OPENAI"):
        speech = await Speech.open(models.tts, models.stt, RATE, cleanup)
    for text in (GREETING, FILLER, MENU):
        await speech.clip(text, _VOICE, keep=True)

    async def webhook(request: web.Request) -> web.Response:
        stream = f'<Stream url="ws://{escape(request.host + request.path)}"/>'
        return web.Response(text=f"<Response><Connect>{stream}</Connect></Response>", content_type="text/xml")

    async def stream(request: web.Request) -> web.WebSocketResponse:
        return await PhoneCall(HABITS[request.match_info["name"]], speech).hold(request)

    return [web.post("/{name:good|faulty}", webhook), web.get("/{name:good|faulty}", stream)]

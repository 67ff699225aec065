"""A stand-in for Twilio with the desk on the far end of the call, written from Twilio's API reference and SDK."""

import asyncio
import base64
import hmac
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from xml.etree import ElementTree

import aiohttp
from aiohttp import web

from support import desk
from support.coded_speech import RATE, CodedSpeech, Ear
from support.servers import free_port
from support.timing import MS

# isort: split
from gym.audio import pcm

ACCOUNT, TOKEN = f"AC{'1' * 32}", "twilio-auth-token-1"
AGENT, GYM = "+15555550100", "+15555550199"
UP = ("queued", "ringing", "in-progress")


def sign(url, form, token=TOKEN):
    text = url + "".join(name + form[name] for name in sorted(form))
    return base64.b64encode(hmac.digest(token.encode(), text.encode(), "sha1")).decode()


@dataclass
class PhoneCall:
    sid: str = field(default_factory=lambda: f"CA{uuid.uuid4().hex}")
    status: str = "ringing"
    time_limit: str | None = None
    lines: list = field(default_factory=list)
    """What the desk has heard."""


class TwilioCloud:
    def __init__(self, servers):
        self.speech = CodedSpeech(servers)
        self.url = servers.http(self._handle)
        port = free_port()
        self.public_url = f"http://127.0.0.1:{port}"
        account = {"account_sid": ACCOUNT, "secret": TOKEN, "phone_number": GYM, "api": self.url}
        self.agent = {"url": f"tel:{AGENT}", "public_url": self.public_url, "port": port, "settle": 300 * MS}
        self.agent |= {"first": "agent"} | account | self.speech.settings
        self.calls = {}
        self.requests = []
        """The method, path, authorisation and form of each request to the API."""
        self.outcome = "in-progress"
        """What a call comes to once it rings."""
        self.sign = sign
        self.backlog = 0
        """Seconds of silence that come at once when a stream starts, as after a stall."""
        self.before = lambda form: asyncio.sleep(0)
        """Runs ahead of each request. A response that it returns is the answer."""
        self._tasks = []

    def calls_up(self):
        return [call for call in self.calls.values() if call.status in UP]

    async def ring_gym(self, caller=AGENT):
        """A call to the gym's number, whose voice webhook is the gym. Returns the webhook's status."""
        call, url = PhoneCall(), f"{self.public_url}/voice"
        form = {"AccountSid": ACCOUNT, "CallSid": call.sid, "From": caller, "To": GYM, "CallerName": "", "City": "Zoë"}
        headers = {"X-Twilio-Signature": self.sign(url, form)}
        async with aiohttp.request("POST", url, data=form, headers=headers) as response:
            if response.status == 200:
                self._begin(call, await response.text())
            return response.status

    async def _handle(self, request):
        form, base = dict(await request.post()), f"/2010-04-01/Accounts/{ACCOUNT}/Calls"
        self.requests.append((request.method, request.path, request.headers.get("Authorization"), form))
        if (refusal := await asyncio.shield(self.before(form))) is not None:
            return refusal
        if self.requests[-1][2] != f"Basic {base64.b64encode(f'{ACCOUNT}:{TOKEN}'.encode()).decode()}":
            return web.json_response({"code": 20003, "message": "Authenticate"}, status=401)
        if (request.method, request.path) == ("POST", f"{base}.json"):
            self._begin(call := PhoneCall(time_limit=form.get("TimeLimit")), form["Twiml"])
            return web.json_response({"sid": call.sid, "status": "queued"}, status=201)
        call = self.calls[request.path.removeprefix(f"{base}/").removesuffix(".json")]
        if form.get("Status") == "completed" and call.status in UP:
            call.status = "completed" if call.status == "in-progress" else "canceled"
        elif form and call.status != "in-progress":
            return web.json_response({"code": 21220, "message": "Call is not in-progress."}, status=400)
        call.time_limit = form.get("TimeLimit", call.time_limit)
        return web.json_response({"sid": call.sid, "status": call.status})

    def _begin(self, call, twiml):
        self.calls[call.sid] = call
        self._tasks.append(asyncio.create_task(self._follow(call, ElementTree.fromstring(twiml))))

    async def _follow(self, call, twiml):
        """Only a verb ends a call here, so that a test sees one that the gym forgot."""
        call.status = self.outcome
        for verb in twiml:
            if call.status == "in-progress" and verb.tag == "Connect":
                with suppress(aiohttp.ClientError, ConnectionError):
                    await self._stream(call, verb.find("Stream").get("url"))
            elif call.status == "in-progress" and verb.tag in ("Hangup", "Reject"):
                call.status = "completed"

    async def _stream(self, call, url):
        headers = {"X-Twilio-Signature": self.sign(url, {})}
        async with aiohttp.ClientSession() as session, session.ws_connect(url, headers=headers) as socket:
            stream = _Stream(socket)
            await socket.send_json({"event": "connected", "protocol": "Call", "version": "1.0.0"})
            await stream.tell("start", accountSid=ACCOUNT, callSid=call.sid, streamSid=stream.sid, tracks=["inbound"])
            for _ in range(self.backlog * 10):
                await stream.play(pcm.silence(0.1, RATE))
            while True:
                reply = desk.reply(call.lines)
                if reply.text:
                    await stream.play(self.speech.say(reply.text))
                if reply.then == "hang_up":
                    await stream.tell("stop", accountSid=ACCOUNT, callSid=call.sid)
                if reply.then in ("hang_up", "drop") or (sound := await stream.line()) is None:
                    return
                call.lines.append(self.speech.read(sound))


class _Stream:
    def __init__(self, socket):
        self.sid = f"MZ{uuid.uuid4().hex}"
        self._socket = socket
        self._sent = 0

    async def tell(self, event, **body):
        self._sent += 1
        head = {"event": event, "sequenceNumber": str(self._sent), "streamSid": self.sid}
        await self._socket.send_json(head | {event: body})

    async def play(self, sound):
        """All at once, where Twilio would take real time, so that a busy machine leaves no gaps in it."""
        codes = pcm.to_mulaw(pcm.to_pcm(sound))
        await self.tell("media", track="inbound", payload=base64.b64encode(codes).decode())

    async def line(self):
        """The caller's next sound, or None if the stream closes first."""
        ear = Ear()
        async for frame in self._socket:
            message = frame.json()
            assert (message["event"], message["streamSid"], list(message["media"])) == ("media", self.sid, ["payload"])
            if (line := ear.take(pcm.from_mulaw(base64.b64decode(message["media"]["payload"])))) is not None:
                return line
        return None

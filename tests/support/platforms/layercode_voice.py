"""The Layercode stand-in with ears and a voice."""

import base64
from collections import defaultdict

from support import desk
from support.coded_speech import RATE, CodedSpeech, Ear
from support.platforms.layercode_cloud import LayercodeCloud
from support.timing import MS

# isort: split
from gym.audio import pcm


class SpeakingCloud(LayercodeCloud):
    def __init__(self, servers):
        super().__init__(servers)
        self._speech = CodedSpeech(servers)
        self._ears = defaultdict(Ear)
        self.agent |= {"voice": True, "first": "agent", "settle": 300 * MS} | self._speech.settings

    async def _hear(self, socket, frame, unplayed):
        ear = self._ears[id(socket)]
        sound = None
        if frame["type"] == "client.audio":
            was_quiet = not ear.heard
            sound = ear.take(base64.b64decode(frame["content"]))
            if was_quiet and ear.heard:
                await socket.send_json({"type": "turn.start", "role": "user"})
                if unplayed:
                    await socket.send_json({"type": "response.text", "content": " Too late.", "turn_id": unplayed})
        elif frame["type"] == "trigger.turn.end":
            sound = pcm.from_pcm(self._ears.pop(id(socket)).heard)
        if sound is None:
            return None
        await socket.send_json({"type": "user.transcript", "content": (words := self._speech.read(sound))})
        return words

    def _sound(self, text):
        return pcm.to_pcm(pcm.resample(self._speech.say(text, 30 if text == desk.STORY else 1), RATE, 16_000))

"""A Pipecat bot by voice: audio frames on its protobuf websocket, with its words and tools from RTVI."""

from contextlib import suppress
from typing import Any, Literal, cast

from gym.agents.events import Fault
from gym.agents.line import AudioLine, LineSettings, SampleRate
from gym.protocols.chat.shapes import pick, pick_text
from gym.protocols.pipecat import frames
from gym.protocols.pipecat.text import Pipecat, PipecatSettings

_WAV_HEADER = 44


class PipecatAudioSettings(LineSettings, PipecatSettings):
    framing: Literal["protobuf"] = "protobuf"
    sample_rate: SampleRate = 16_000
    """The bot's `audio_in_sample_rate`: its serializer does not resample."""


class PipecatAudio(AudioLine[PipecatSettings], Pipecat):
    Settings = PipecatAudioSettings
    carries = frozenset({"dtmf"})
    tells_words = True

    @classmethod
    def sample_rate(cls, settings: PipecatSettings) -> int:
        return cast(PipecatAudioSettings, settings).sample_rate

    async def send_audio(self, frame: bytes) -> None:
        await self.send(frames.encode(frames.Audio(frame, self.sample_rate(self.settings))))

    def receive(self, frame: str | bytes) -> None:
        decoded = None
        if isinstance(frame, bytes):
            # What cannot be decoded is reported by the text mode, below.
            with suppress(ValueError):
                decoded = frames.decode(frame)
        match decoded:
            case frames.Audio(pcm, rate, 1):
                self.earpiece.play(pcm[_WAV_HEADER:] if pcm.startswith(b"RIFF") else pcm, rate)
            case frames.Audio(channels=channels):
                raise Fault("unreadable", f"The bot sent audio in {channels} channels. Set audio_out_channels to 1.")
            case frames.Interruption():
                self.earpiece.clear()
            case _:
                super().receive(frame)

    def _read_message(self, kind: Any, data: Any) -> None:
        if kind == "user-transcription" and pick("final", data):
            self.earpiece.agent_heard(pick_text("text", data) or "")
        super()._read_message(kind, data)

"""`livekit` with --voice: the caller is a microphone track in the room."""

from contextlib import suppress

from livekit import rtc

from gym.agents.base import Call
from gym.agents.line import AudioLine, LineSettings
from gym.protocols.livekit.room_connection import CALLER, RoomConnection
from gym.protocols.livekit.settings import RoomSettings

RATE = 24_000


class RoomLineSettings(RoomSettings, LineSettings):
    pass


class LiveKitLine(RoomConnection[RoomLineSettings], AudioLine[RoomLineSettings]):
    Settings = RoomLineSettings
    carries = frozenset({"dtmf"})
    tells_words = True

    def __init__(self, settings: RoomLineSettings, call: Call) -> None:
        super().__init__(settings, call)
        self._microphone = rtc.AudioSource(RATE, 1)
        self._hearing = False
        self.room.on("track_subscribed", self._on_track)

    @classmethod
    def sample_rate(cls, settings: RoomLineSettings) -> int:
        return RATE

    async def joined(self) -> None:
        track = rtc.LocalAudioTrack.create_audio_track("microphone", self._microphone)
        options = rtc.TrackPublishOptions(source=rtc.TrackSource.SOURCE_MICROPHONE)
        await self.room.local_participant.publish_track(track, options)

    async def send_audio(self, frame: bytes) -> None:
        await self._microphone.capture_frame(rtc.AudioFrame(frame, RATE, 1, len(frame) // 2))

    async def close(self) -> None:
        try:
            await super().close()
        finally:
            await self._microphone.aclose()

    def _on_stream(self, reader: rtc.TextStreamReader, identity: str) -> None:
        if identity == CALLER and (reader.info.attributes or {}).get("lk.transcription_final") == "true":
            self.spawn(self._read_what_was_heard(reader))
        else:
            super()._on_stream(reader, identity)

    async def _read_what_was_heard(self, reader: rtc.TextStreamReader) -> None:
        with suppress(rtc.StreamError):
            self.earpiece.agent_heard(await reader.read_all())

    def _on_track(self, track: rtc.Track, publication: rtc.RemoteTrackPublication, _: rtc.RemoteParticipant) -> None:
        # LiveKit's background sound is a second track, which would read as speech that never ends.
        if track.kind == rtc.TrackKind.KIND_AUDIO and publication.name != "background_audio" and not self._hearing:
            self._hearing = True
            self.spawn(self._hear(track))

    async def _hear(self, track: rtc.Track) -> None:
        stream = rtc.AudioStream(track, sample_rate=RATE, num_channels=1)
        try:
            async for event in stream:
                self.earpiece.play(event.frame.data.tobytes(), RATE)
        finally:
            self._hearing = False
            await stream.aclose()

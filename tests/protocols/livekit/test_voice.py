"""`livekit` with --voice. Sound passes through the real SDK, and only WebRTC is left out."""

import asyncio
from types import SimpleNamespace

import pytest

from support.platforms.phone import ON_TIME, RATE, spoken, studio
from support.project import dialogue, outside, transcript_of
from support.timing import MS

pytest.importorskip("livekit.agents")

from livekit import rtc
from livekit.rtc._proto import track_pb2

from gym.audio import pcm
from gym.protocols.livekit.room_connection import CALLER

from support.platforms.livekit_cloud import Cloud


class Transcription:
    def __init__(self, text, final):
        self.info = SimpleNamespace(attributes={"lk.transcription_final": final})
        self._text = text

    async def read_all(self):
        return self._text

    def close(self):
        pass


def publish(seat, name):
    source, owned = rtc.AudioSource(RATE, 1, queue_size_ms=10_000), track_pb2.OwnedTrackPublication()
    owned.info.name = name
    track = rtc.LocalAudioTrack.create_audio_track(name, source)
    seat.room.emit("track_subscribed", track, rtc.RemoteTrackPublication(owned), seat.me)
    return source


def test_a_voice_call_in_a_room(project, servers, monkeypatch):
    heard, keys = bytearray(), []

    async def worker(seat):
        seat.on_key = keys.append
        seat.join()
        publish(seat, "background_audio")
        voice = publish(seat, "roomio_audio")
        seat.set_state("listening")
        stream, quiet = rtc.AudioStream(seat.room.microphone, sample_rate=RATE), 0
        try:
            async for event in stream:
                heard.extend(sound := event.frame.data.tobytes())
                loud = abs(pcm.from_pcm(sound)).max() > 0.01
                quiet = 0 if loud else quiet + event.frame.duration
                if quiet > 0.8 and abs(pcm.from_pcm(heard)).max() > 0.01:
                    break
        finally:
            await stream.aclose()
        for text, final in (("Where is", "false"), ("Where is my castle?", "true")):
            seat.room._text_stream_handlers["lk.transcription"](Transcription(text, final), CALLER)
        await seat.capture_text(ON_TIME)
        seat.flush()
        answer = pcm.to_pcm(await spoken(ON_TIME, RATE))
        await voice.capture_frame(rtc.AudioFrame(answer, RATE, 1, len(answer) // 2))
        while not keys:  # noqa: ASYNC110
            await asyncio.sleep(50 * MS)
        seat.leave()

    studio()
    cloud = Cloud(servers, monkeypatch)
    cloud.workers = {"desk": worker}
    agent = cloud.agent | {"agent_name": "desk", "first": "caller", "settle": 1000 * MS, "stt": outside("GYM_TEST_STT")}
    run = project.run([{"messages": ["Where is my parcel?", {"dtmf": "9"}]}], agent, voice=True)
    assert dialogue(run)[:2] == [("caller", "Where is my parcel?"), ("agent", ON_TIME)]
    line = transcript_of(run).turns[0]
    assert (line.heard, line.misheard, transcript_of(run).metrics["misheard"]) == ("Where is my castle?", True, 1)
    assert (run.conversations[0].ended, keys, cloud.rooms) == ("agent_hung_up", ["9"], {})
    assert "where" in asyncio.run(studio().transcribe(pcm.from_pcm(heard))).lower()

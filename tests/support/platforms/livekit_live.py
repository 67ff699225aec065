"""Calls to the desk as a worker holds them: a real AgentSession in a job, here with tones for speech."""

import asyncio
import time
from contextlib import asynccontextmanager

import numpy as np
from livekit import rtc
from livekit.agents import DEFAULT_API_CONNECT_OPTIONS, AgentSession, stt, tts
from livekit.agents.testing import fake_job_context
from livekit.agents.voice import io

from support.platforms.livekit_desk import Desk
from support.timing import MS

RATE = 24_000


def tone(hertz, seconds):
    return (np.sin(np.arange(round(RATE * seconds)) * 2 * np.pi * hertz / RATE) * 9000).astype("<i2").tobytes()


@asynccontextmanager
async def _job(session, record, after_close=lambda: None):
    with fake_job_context(job_id="job-1") as job:
        record(session)
        yield
        await session.aclose()
        after_close()
        for callback in job._shutdown_callbacks:
            await callback("done")
        job._tempdir.cleanup()


async def text_call(record, *lines, **hooks):
    session = AgentSession(vad=None, turn_handling={"turn_detection": "manual"})
    async with _job(session, record, **hooks):
        await session.start(Desk(), capture_run=True, record=False)
        for line in lines:
            await session.run(user_input=line)


async def voice_call(record):
    handling = {"turn_detection": "stt", "endpointing": {"min_delay": 50 * MS}, "interruption": {"mode": "vad"}}
    session = AgentSession(stt=(ears := Ears()), tts=Mouth(), vad=None, turn_handling=handling, aec_warmup_duration=0)
    session.input.audio, session.output.audio = Microphone(label="microphone"), Speaker()
    answered = asyncio.Event()
    session.on("conversation_item_added", lambda event: "on time" in str(event.item) and answered.set())
    async with _job(session, record), asyncio.timeout(60_000 * MS):
        await session.start(Desk(), capture_run=True, record=False)
        ears.due.set()
        await answered.wait()


class Microphone(io.AudioInput):
    async def __anext__(self):
        await asyncio.sleep(0.05)  # The length of the frame.
        return rtc.AudioFrame(tone(300, 0.05), RATE, 1, RATE // 20)


class Speaker(io.AudioOutput):
    def __init__(self):
        super().__init__(label="speaker", capabilities=io.AudioOutputCapabilities(pause=False), sample_rate=RATE)
        self._queued = 0

    async def capture_frame(self, frame):
        await super().capture_frame(frame)
        if not self._queued:
            self.on_playback_started(created_at=time.time())
        self._queued += frame.duration

    def flush(self):
        super().flush()
        if played := self._queued:
            self._queued = 0
            asyncio.get_running_loop().call_later(
                played, lambda: self.on_playback_finished(playback_position=played, interrupted=False)
            )

    def clear_buffer(self):
        pass


class Ears(stt.STT):
    def __init__(self):
        super().__init__(capabilities=stt.STTCapabilities(streaming=True, interim_results=False))
        self.due = asyncio.Event()

    async def _recognize_impl(self, *_, **__):
        raise NotImplementedError

    def stream(self, *, conn_options=DEFAULT_API_CONNECT_OPTIONS, **_):
        return _Hearing(stt=self, conn_options=conn_options)


class _Hearing(stt.RecognizeStream):
    async def _run(self):
        await self._stt.due.wait()
        words = [stt.SpeechData(language="en", text="Where is order 7?", confidence=1)]
        kinds = stt.SpeechEventType
        for kind in (kinds.START_OF_SPEECH, kinds.FINAL_TRANSCRIPT, kinds.END_OF_SPEECH):
            self._event_ch.send_nowait(stt.SpeechEvent(kind, alternatives=words))
            await asyncio.sleep(50 * MS)
        async for _ in self._input_ch:
            pass


class Mouth(tts.TTS):
    def __init__(self):
        super().__init__(capabilities=tts.TTSCapabilities(streaming=False), sample_rate=RATE, num_channels=1)

    def synthesize(self, text, *, conn_options=DEFAULT_API_CONNECT_OPTIONS):
        return _Humming(tts=self, input_text=text, conn_options=conn_options)


class _Humming(tts.ChunkedStream):
    async def _run(self, output_emitter):
        output_emitter.initialize(request_id="hum", sample_rate=RATE, num_channels=1, mime_type="audio/pcm")
        output_emitter.push(tone(880, 0.3))

"""One recorded call through a real Pipecat pipeline, with a model at OPENAI_BASE_URL and tones for speech.

Arguments: the folder that holds the gym's dependencies, and where to record.
"""

import asyncio
import sys

import numpy as np
from loguru import logger
from pipecat.frames import frames
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineParams, PipelineWorker
from pipecat.processors.aggregators.llm_context import LLMContext
from pipecat.processors.aggregators.llm_response_universal import LLMContextAggregatorPair, LLMUserAggregatorParams
from pipecat.services.openai.llm import OpenAILLMService
from pipecat.services.settings import STTSettings, TTSSettings
from pipecat.services.stt_service import SegmentedSTTService
from pipecat.services.tts_service import TTSService
from pipecat.transports.base_output import BaseOutputTransport
from pipecat.transports.base_transport import TransportParams
from pipecat.turns.user_stop import SpeechTimeoutUserTurnStopStrategy
from pipecat.turns.user_turn_strategies import UserTurnStrategies
from pipecat.workers.runner import WorkerRunner

sys.path.append(sys.argv[1])

from gym.record import record_pipecat

from support.timing import MS


def tone(hertz, rate, seconds):
    return (np.sin(np.arange(rate * seconds) * 2 * np.pi * hertz / rate) * 9000).astype("<i2").tobytes()


class Ears(SegmentedSTTService):
    def can_generate_metrics(self):
        return True

    async def run_stt(self, audio):
        yield frames.TranscriptionFrame("Where is order 7?", "caller", "")


class Mouth(TTSService):
    def can_generate_metrics(self):
        return True

    async def run_tts(self, text, context_id):
        await asyncio.sleep(10 * MS)
        yield frames.TTSAudioRawFrame(tone(880, self.sample_rate, 0.4), self.sample_rate, 1, context_id=context_id)


class Speaker(BaseOutputTransport):
    async def start(self, frame):
        await super().start(frame)
        await self.set_transport_ready(frame)

    async def write_audio_frame(self, frame):
        await asyncio.sleep(frame.num_frames / frame.sample_rate)
        return True


async def main():
    llm = OpenAILLMService(api_key="unused")
    turns = UserTurnStrategies(stop=[SpeechTimeoutUserTurnStopStrategy(user_speech_timeout=50 * MS)])
    user, assistant = LLMContextAggregatorPair(
        LLMContext(), user_params=LLMUserAggregatorParams(user_turn_strategies=turns)
    )
    ears = Ears(settings=STTSettings("ears", language=None), ttfs_p99_latency=300 * MS)
    mouth = Mouth(push_start_frame=True, push_stop_frames=True, settings=TTSSettings("hum", voice=None, language=None))
    pipeline = Pipeline([ears, user, llm, mouth, Speaker(TransportParams(audio_out_enabled=True)), assistant])
    worker = PipelineWorker(pipeline, params=PipelineParams(enable_metrics=True))

    record_pipecat(worker, audio=True, out=sys.argv[2], metadata={"tenant": "north"})

    async def track(params):
        logger.info("Tracking a parcel")
        await params.result_callback({"late": False})

    llm.register_function("track", track)

    @worker.event_handler("on_pipeline_started")
    async def speak(*_):
        await worker.queue_frame(frames.VADUserStartedSpeakingFrame())
        for _ in range(10):
            await asyncio.sleep(0.04)  # The length of the frame, as a microphone gives it.
            await worker.queue_frame(frames.InputAudioRawFrame(tone(300, 16_000, 0.04), 16_000, 1))
        await worker.queue_frame(frames.VADUserStoppedSpeakingFrame(stop_secs=0.01))

    @assistant.event_handler("on_assistant_turn_stopped")
    async def leave(_, message):
        if message.content:
            print(message.content)
            await worker.cancel()

    runner = WorkerRunner(handle_sigint=False)
    await runner.add_workers(worker)
    await runner.run()


logger.remove()
logger.add(sys.stderr, level="WARNING")
asyncio.run(main())

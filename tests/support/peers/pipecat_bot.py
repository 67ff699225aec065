"""The desk as a Pipecat bot under the development runner. A scenario's variables choose how it is built."""

import json

from loguru import logger
from pipecat.evals.transport import EvalTransportParams
from pipecat.frames.frames import (
    EndWorkerFrame,
    FunctionCallResultProperties,
    LLMRunFrame,
    TTSAudioRawFrame,
    TTSSpeakFrame,
)
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineWorker
from pipecat.processors.aggregators.dtmf_aggregator import DTMFAggregator
from pipecat.processors.aggregators.llm_context import LLMContext
from pipecat.processors.aggregators.llm_response_universal import LLMContextAggregatorPair, LLMUserAggregatorParams
from pipecat.processors.frameworks.rtvi import RTVIFunctionCallReportLevel, RTVIObserverParams
from pipecat.runner.run import main
from pipecat.runner.utils import create_transport
from pipecat.serializers.protobuf import ProtobufFrameSerializer
from pipecat.services.openai.llm import OpenAILLMService
from pipecat.services.settings import TTSSettings
from pipecat.services.tts_service import TTSService
from pipecat.transports.websocket.fastapi import FastAPIWebsocketParams
from pipecat.turns.user_stop import SpeechTimeoutUserTurnStopStrategy
from pipecat.turns.user_turn_strategies import UserTurnStrategies
from pipecat.workers.runner import WorkerRunner

from support.timing import MS

TRANSPORTS = {
    "websocket": lambda: FastAPIWebsocketParams(serializer=ProtobufFrameSerializer(), audio_out_enabled=True),
    "eval": lambda: EvalTransportParams(audio_out_enabled=True),
}


class Hum(TTSService):
    def __init__(self):
        super().__init__(
            push_start_frame=True, push_stop_frames=True, settings=TTSSettings("hum", voice=None, language=None)
        )

    async def run_tts(self, text, context_id):
        yield TTSAudioRawFrame(b"\x00\x10" * 2400, self.sample_rate, 1, context_id=context_id)


async def bot(runner_args):
    socket = runner_args.websocket
    options = json.loads(socket.headers.get("X-Gym-Variables", "{}"))
    transport = await create_transport(runner_args, TRANSPORTS)
    llm = OpenAILLMService(api_key="unused")
    turns = UserTurnStrategies(stop=[SpeechTimeoutUserTurnStopStrategy(user_speech_timeout=50 * MS)])
    user, assistant = LLMContextAggregatorPair(
        LLMContext([{"role": "system", "content": "You are the desk."}]),
        user_params=LLMUserAggregatorParams(user_turn_strategies=turns),
    )
    speech = [Hum()] if options.get("speaks") else []
    levels = {"*": RTVIFunctionCallReportLevel(options.get("report", "full"))}
    worker = PipelineWorker(
        Pipeline([transport.input(), DTMFAggregator(), user, llm, *speech, transport.output(), assistant]),
        rtvi_observer_params=RTVIObserverParams(function_call_report_level=levels),
    )

    async def track(params):
        if filler := options.get("filler"):
            await params.llm.push_frame(TTSSpeakFrame(filler))
        await params.result_callback({"late": False})

    async def hang_up(params):
        await params.result_callback({}, properties=FunctionCallResultProperties(run_llm=False))
        await params.llm.push_frame(EndWorkerFrame())

    async def drop(params):
        await socket.close(1011)

    for tool in (track, hang_up, drop):
        llm.register_function(tool.__name__, tool)

    @worker.rtvi.event_handler("on_client_ready")
    async def greet(rtvi):
        await worker.queue_frame(TTSSpeakFrame(options["greeting"]) if "greeting" in options else LLMRunFrame())

    @transport.event_handler("on_client_disconnected")
    async def leave(transport, client):
        await worker.cancel()

    runner = WorkerRunner(handle_sigint=False)
    await runner.add_workers(worker)
    await runner.run()


if __name__ == "__main__":
    logger.disable("pipecat")
    main()

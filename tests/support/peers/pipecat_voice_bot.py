"""A stock Pipecat voice pipeline: its own Silero, turn-taking and keypad, with OpenAI-compatible speech and model.

The path names the framing, and the services' folder under SERVICES_URL. The query may change how it takes turns.
"""

import os
import sys

import uvicorn
from fastapi import FastAPI, WebSocket
from loguru import logger
from pipecat.audio.vad.silero import SileroVADAnalyzer
from pipecat.audio.vad.vad_analyzer import VADParams
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineParams, PipelineWorker
from pipecat.processors.aggregators.dtmf_aggregator import DTMFAggregator
from pipecat.processors.aggregators.llm_context import LLMContext
from pipecat.processors.aggregators.llm_response_universal import LLMContextAggregatorPair, LLMUserAggregatorParams
from pipecat.runner.utils import parse_telephony_websocket
from pipecat.serializers.protobuf import ProtobufFrameSerializer
from pipecat.serializers.twilio import TwilioFrameSerializer
from pipecat.services.openai.llm import OpenAILLMService
from pipecat.services.openai.stt import OpenAISTTService
from pipecat.services.openai.tts import OpenAITTSService
from pipecat.transports.websocket.fastapi import FastAPIWebsocketParams, FastAPIWebsocketTransport
from pipecat.turns.user_start import VADUserTurnStartStrategy
from pipecat.turns.user_stop import SpeechTimeoutUserTurnStopStrategy
from pipecat.turns.user_turn_strategies import UserTurnStrategies
from pipecat.workers.runner import WorkerRunner

from support.timing import MS

app = FastAPI()


@app.websocket("/{framing}/{folder}")
async def call(
    socket: WebSocket,
    framing: str,
    folder: str,
    start_secs: float | None = None,
    patience: float = 0.6,
    interruptions: bool = True,
):
    await socket.accept()
    serializer, rate = ProtobufFrameSerializer(), 16_000
    if framing == "twilio":
        _, details = await parse_telephony_websocket(socket)
        # By default it would call Twilio's API to hang up.
        local = TwilioFrameSerializer.InputParams(auto_hang_up=False)
        serializer, rate = TwilioFrameSerializer(details["stream_id"], params=local), 8000
    transport = FastAPIWebsocketTransport(
        socket, FastAPIWebsocketParams(serializer=serializer, audio_in_enabled=True, audio_out_enabled=True)
    )
    turns = UserTurnStrategies(
        start=[VADUserTurnStartStrategy(enable_interruptions=interruptions)] if start_secs else None,
        stop=[SpeechTimeoutUserTurnStopStrategy(user_speech_timeout=patience)],
    )
    detector = SileroVADAnalyzer(params=VADParams(start_secs=start_secs) if start_secs else None)
    listening = LLMUserAggregatorParams(
        vad_analyzer=detector, user_turn_strategies=turns, user_turn_stop_timeout=60_000 * MS
    )
    user, assistant = LLMContextAggregatorPair(LLMContext(), user_params=listening)
    services = {"api_key": "unused", "base_url": f"{os.environ['SERVICES_URL']}/{folder}"}
    stt, llm, tts = OpenAISTTService(**services), OpenAILLMService(**services), OpenAITTSService(**services)
    worker = PipelineWorker(
        Pipeline([transport.input(), DTMFAggregator(), stt, user, llm, tts, transport.output(), assistant]),
        params=PipelineParams(audio_in_sample_rate=rate),
    )

    @transport.event_handler("on_client_disconnected")
    async def leave(transport, client):
        await worker.cancel()

    runner = WorkerRunner(handle_sigint=False)
    await runner.add_workers(worker)
    await runner.run()


if __name__ == "__main__":
    logger.disable("pipecat")
    uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[-1]), log_level="warning")

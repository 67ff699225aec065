"""The functions that attach a recorder to a live agent. Each imports its framework only when it is called.

Nothing here raises into a call, and all writing happens on a thread once the call is over. GYM_RECORD=0 turns it off.
"""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gym.record.call import LiveCall, errors_logged


def record_livekit(
    session: Any, *, audio: bool = False, out: str | Path = "conversations", metadata: Mapping[str, Any] | None = None
) -> None:
    """Record an AgentSession. Call it before `session.start`. With `audio`, audio.wav is stored too."""
    with errors_logged():
        if _switched_on():
            from gym.record.livekit import SessionRecorder

            SessionRecorder(session, LiveCall("livekit", out, metadata), audio)


def record_pipecat(
    worker: Any, *, audio: bool = False, out: str | Path = "conversations", metadata: Mapping[str, Any] | None = None
) -> None:
    """Record a PipelineWorker. Call it before the worker runs. With `audio`, audio.wav is stored too."""
    with errors_logged():
        if _switched_on():
            from gym.record.pipecat import PipelineRecorder

            worker.add_observer(PipelineRecorder(LiveCall("pipecat", out, metadata), audio))


def _switched_on() -> bool:
    return os.environ.get("GYM_RECORD", "").strip().lower() not in ("0", "false", "no", "off")

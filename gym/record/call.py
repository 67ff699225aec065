"""What both recorders keep of a live call, and storing it as a run."""

import io
import json
import logging
import statistics
import threading
import wave
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from gym.agents.call_log import CallLog
from gym.common.text import as_json, well_formed
from gym.store import RunFolder
from gym.tools.importing.archive import store_run
from gym.tools.importing.log import BadEntry
from gym.transcript import Transcript

RATE = 16_000

Stage = Literal["stt", "llm", "tts", "end_of_utterance"]

logger = logging.getLogger("gym.record")


@contextmanager
def harmless() -> Iterator[None]:
    """Whatever goes wrong with a recording is logged, and the call goes on."""
    try:
        yield
    except Exception:
        logger.warning("The gym could not record part or all of this call.", exc_info=True)


class LiveCall:
    def __init__(self, protocol: str, out: str | Path, metadata: Mapping[str, Any] | None) -> None:
        self._protocol = protocol
        self._out = Path(out).absolute()
        self._metadata = dict(metadata or {})
        self._timings: dict[Stage, list[float]] = defaultdict(list)
        self.log = CallLog()

    def time(self, stage: Stage, seconds: float) -> None:
        self._timings[stage].append(round(seconds, 3))

    def store(
        self, transcribe: Callable[[], Transcript], sound: Callable[[float], bytes] | None = None
    ) -> threading.Thread:
        """`sound` gives stereo PCM16 at RATE from a Unix time on. A process that exits waits for the thread."""
        thread = threading.Thread(target=self._store, args=(transcribe, sound), name="gym-record", daemon=False)
        thread.start()
        return thread

    @harmless()
    def _store(self, transcribe: Callable[[], Transcript], sound: Callable[[float], bytes] | None) -> None:
        try:
            transcript = transcribe()
        except BadEntry as reason:
            logger.info("The gym did not store this call: %s.", reason)
            return
        transcript.metadata |= json.loads(well_formed(as_json({"timings": self._timings, **self._metadata})))
        for stage, seconds in self._timings.items():
            transcript.metrics[f"{stage}_p50"] = round(statistics.median(seconds), 3)
        run = store_run([transcript], self._out, protocol=self._protocol)
        folder, path = RunFolder(run.folder), run.conversations[0].path
        for name, content in self.log.files().items():
            folder.write(f"{path}/{name}", content)
        if sound:
            began = datetime.fromisoformat(transcript.started).timestamp()
            folder.write(f"{path}/audio.wav", _wav(sound(began)))


def _wav(pcm: bytes) -> bytes:
    """gym.audio would need the voice extra, which a live agent has no use for."""
    file = io.BytesIO()
    with wave.open(file, "wb") as wav:
        wav.setparams((2, 2, RATE, 0, "NONE", ""))
        wav.writeframes(pcm)
    return file.getvalue()

"""One OpenTelemetry trace per conversation, where the environment names somewhere to send it."""

import logging
from contextlib import suppress
from datetime import datetime
from time import time
from typing import TYPE_CHECKING

from gym.common.errors import GymError
from gym.common.redaction import scrub
from gym.engine.events import CallStarted, ConversationFinished, Event, RunFinished, RunStarted
from gym.results import Verdict
from gym.store import RunFolder
from gym.tracing.spans import conversation
from gym.tracing.switches import asked_for, enabled
from gym.transcript import Transcript

if TYPE_CHECKING:
    from gym.tracing.export import Exporter

log = logging.getLogger("gym")


class TraceReport:
    def __init__(self) -> None:
        self._exporter: Exporter | None = None
        self._called: set[tuple[str, int]] = set()

    def __call__(self, event: Event) -> None:
        # Not before the run starts: by then .env has been read.
        if isinstance(event, RunStarted):
            self._run = event.run
            self._start()
        if self._exporter is None:
            return
        match event:
            case CallStarted():
                self._called.add((event.scenario, event.trial))
            case ConversationFinished(verdict, Transcript() as transcript):
                self._trace(self._exporter, verdict, transcript)
            case RunFinished():
                for name in self._exporter.close():
                    log.warning("Traces did not reach %s. Check its address and key; docs/tracing.md has more.", name)
                self._exporter = None

    def _start(self) -> None:
        # Conversations from another run are traced only on request, since they may be real customers'.
        if not enabled() or (self._run.sources and not asked_for()):
            if asked_for():
                log.warning("GYM_TRACING is on, but the environment names nowhere to send traces; see docs/tracing.md.")
            return
        from gym.tracing.export import Exporter

        try:
            self._exporter = Exporter()
        except ValueError as error:
            log.warning("No traces are sent, because an OTEL_ setting is wrong: %s", scrub(str(error)))
        if self._exporter and not asked_for():
            names = " and ".join(self._exporter.names)
            log.warning("Traces, with all that is said, go to %s. GYM_TRACING=off stops that.", names)

    def _trace(self, exporter: "Exporter", verdict: Verdict, transcript: Transcript) -> None:
        run, now = self._run, time()
        held_here = (verdict.scenario, verdict.trial) in self._called
        # A stored conversation is traced as if it had just ended, where the user will look for it.
        began = _began(transcript) if held_here else now - transcript.duration
        exporter.send(run.id, transcript.id, began, conversation(run, transcript, verdict, now - began))
        if held_here and verdict.attempts > 1:
            with suppress(GymError):
                first = RunFolder(run.folder).load_transcript(verdict, "attempt-1.json")
                exporter.send(run.id, first.id, _began(first), conversation(run, first, None, first.duration))


def _began(transcript: Transcript) -> float:
    return datetime.fromisoformat(transcript.started).timestamp()

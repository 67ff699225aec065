"""One OpenTelemetry trace per conversation, where the environment names somewhere to send it."""

import logging
from contextlib import suppress
from datetime import datetime
from time import time
from typing import TYPE_CHECKING

from gym.common.errors import GymError
from gym.common.redaction import scrub
from gym.engine.events import CallStarted, ConversationFinished, Event, RunStarted
from gym.options import ReportOptions
from gym.reports.base import Reporter
from gym.results import Verdict
from gym.settings import Settings
from gym.store import FIRST_ATTEMPT, RunFolder
from gym.tracing.spans import conversation
from gym.tracing.switches import Switches
from gym.transcript import Transcript

if TYPE_CHECKING:
    from gym.tracing.export import Exporter

log = logging.getLogger("gym")


class TraceReporter(Reporter):
    def __init__(self, options: ReportOptions) -> None:
        super().__init__(options)
        self._exporter: Exporter | None = None
        self._called: set[tuple[str, int]] = set()

    def open(self, settings: Settings) -> None:
        self._environment = settings.environment

    def handle(self, event: Event) -> None:
        match event:
            case RunStarted(run):
                self._run = run
                self._start()
            case CallStarted(scenario, trial) if self._exporter:
                self._called.add((scenario, trial))
            case ConversationFinished(verdict, Transcript() as transcript) if self._exporter:
                self._trace(self._exporter, verdict, transcript)

    def close(self, error: BaseException | None) -> None:
        if self._exporter:
            for name in self._exporter.close():
                log.warning("Traces did not reach %s. Check its address and key; docs/tracing.md has more.", name)

    def _start(self) -> None:
        switches = Switches(self._environment)
        if not switches.enabled:
            if switches.asked_for:
                log.warning("GYM_TRACING is on, but the environment names nowhere to send traces; see docs/tracing.md.")
            return
        # Conversations from another run are traced only on request, since they may be real customers'.
        if self._run.sources and not switches.asked_for:
            return
        from gym.tracing.export import Exporter

        try:
            with self._environment.exported():
                self._exporter = Exporter(switches)
        except ValueError as error:
            log.warning("No traces are sent, because an OTEL_ setting is wrong: %s", scrub(str(error)))
        if self._exporter and not switches.asked_for:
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
                first = RunFolder(run.folder).load_transcript(verdict, FIRST_ATTEMPT)
                exporter.send(run.id, first.id, _began(first), conversation(run, first, None, first.duration))


def _began(transcript: Transcript) -> float:
    return datetime.fromisoformat(transcript.started).timestamp()

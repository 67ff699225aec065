"""Where spans go: to any collector over OTLP/HTTP, and to Logfire."""

import logging
from collections.abc import Sequence

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.trace.export import SpanExporter, SpanExportResult
from opentelemetry.util.re import parse_env_headers

from gym.common import redaction
from gym.common.errors import GymError
from gym.common.extras import require_logfire
from gym.tracing.switches import Switches

log = logging.getLogger("gym")


class Destination(SpanExporter):
    """An exporter that gives up after one failed batch, which has had its retries: a dead server costs one timeout."""

    def __init__(self, name: str, exporter: SpanExporter) -> None:
        self.name = name
        self.failed = False
        self._exporter = exporter

    def export(self, spans: Sequence[ReadableSpan]) -> SpanExportResult:
        if self.failed:
            return SpanExportResult.FAILURE
        try:
            result = self._exporter.export(spans)
        except OSError:
            result = SpanExportResult.FAILURE
        self.failed = result is not SpanExportResult.SUCCESS
        return result

    def shutdown(self) -> None:
        self._exporter.shutdown()


def open_destinations(switches: Switches) -> list[Destination]:
    """Those that are wanted and can be used. Raises ValueError for a wrong OTEL_ setting."""
    _hide_collector_secrets(switches)
    destinations = []
    if switches.collector_wanted:
        destinations.append(Destination("the OpenTelemetry endpoint", OTLPSpanExporter()))
    if switches.logfire_token:
        try:
            destinations.append(Destination("Logfire", _logfire_exporter(switches)))
        except GymError as error:
            log.warning("No traces go to Logfire, because %s", redaction.scrub(str(error)))
    return destinations


def _logfire_exporter(switches: Switches) -> SpanExporter:
    require_logfire()
    timeout = switches.timeout
    try:
        # Merely importing logfire reads the LOGFIRE_ variables and the working folder's pyproject.toml.
        from gym.tracing.to_logfire import LogfireExporter

        return LogfireExporter(switches.logfire_token, switches.logfire_url, timeout)
    except ValueError as error:
        raise GymError(f"logfire refuses its settings: {error}") from error


def _hide_collector_secrets(switches: Switches) -> None:
    """Keep the collector's keys out of traces, and out of the exporter's complaints, which quote a URL or a header."""
    for url in switches.otlp_values("ENDPOINT"):
        redaction.remember_url(url)
    headers = ",".join(switches.otlp_values("HEADERS"))
    for header in headers.split(","):
        redaction.remember(header.strip())
    for module in (OTLPSpanExporter.__module__, parse_env_headers.__module__):
        logging.getLogger(module).addFilter(_scrub_log_entry)
    redaction.remember_headers(parse_env_headers(headers, liberal=True))


def _scrub_log_entry(entry: logging.LogRecord) -> bool:
    entry.msg = redaction.scrub(entry.getMessage())
    entry.args = None
    return True

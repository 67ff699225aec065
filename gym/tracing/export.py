"""Sending spans over OTLP/HTTP, to Logfire and to any collector.

The provider is private, so it never disturbs one that an agent in this process has set up.
"""

import logging
import os
import re
from collections.abc import Sequence
from typing import Any

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan, TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExportResult
from opentelemetry.sdk.trace.id_generator import IdGenerator
from opentelemetry.sdk.trace.sampling import ALWAYS_ON
from opentelemetry.util.re import parse_env_headers

from gym.common import redaction
from gym.common.text import excerpt, well_formed
from gym.tracing.context import SpanId, stand_in
from gym.tracing.spans import Span
from gym.tracing.switches import Switches

MAX_QUEUED_SPANS = 200_000
MAX_ATTRIBUTE_CHARACTERS = 20_000


def logfire_url(token: str) -> str:
    """A write token names its region, unless it is from before there were two."""
    region = "eu" if re.match(r"pylf_v\d+_eu_", token) else "us"
    base = os.environ.get("LOGFIRE_BASE_URL") or f"https://logfire-{region}.pydantic.dev"
    return f"{base.rstrip('/')}/v1/traces"


class _Destination(OTLPSpanExporter):
    """Gives up after one failed batch, which has had its retries: a dead collector costs one timeout."""

    def __init__(self, name: str, **settings: Any) -> None:
        super().__init__(**settings)
        self.name = name
        self.failed = False

    def export(self, spans: Sequence[ReadableSpan]) -> SpanExportResult:
        self.failed = self.failed or super().export(spans) is not SpanExportResult.SUCCESS
        return SpanExportResult.FAILURE if self.failed else SpanExportResult.SUCCESS


class _GivenIds(IdGenerator):
    next = SpanId(0, 0)

    def generate_trace_id(self) -> int:
        return self.next.trace

    def generate_span_id(self) -> int:
        return self.next.span


def _written(setting: str) -> list[str]:
    """One of the exporter's settings, under both of its names."""
    return [value for scope in ("", "TRACES_") if (value := os.environ.get(f"OTEL_EXPORTER_OTLP_{scope}{setting}"))]


def _scrub_record(record: logging.LogRecord) -> bool:
    record.msg, record.args = redaction.scrub(record.getMessage()), None
    return True


def _keep_keys_out_of_logs() -> None:
    """The exporter's complaints quote the URL or the header that it could not use."""
    for url in _written("ENDPOINT"):
        redaction.remember_url(url)
    for header in ",".join(_written("HEADERS")).split(","):
        redaction.remember(header.strip())
    for module in (OTLPSpanExporter.__module__, parse_env_headers.__module__):
        logging.getLogger(module).addFilter(_scrub_record)


def _destinations(switches: Switches) -> list[_Destination]:
    _keep_keys_out_of_logs()
    collector_headers = parse_env_headers(",".join(_written("HEADERS")), liberal=True)
    redaction.remember_headers(collector_headers)
    destinations = [_Destination("the OpenTelemetry endpoint")] if switches.collector_wanted else []
    if token := switches.logfire_token:
        # The exporter adds the environment's headers, which hold the collector's key.
        headers = dict.fromkeys(collector_headers, "") | {"authorization": token}
        destinations.append(_Destination("Logfire", endpoint=logfire_url(token), headers=headers))
    return destinations


def _fit_to_send(value: Any) -> Any:
    if isinstance(value, list):
        return [_fit_to_send(item) for item in value]
    return well_formed(redaction.scrub(value))[:MAX_ATTRIBUTE_CHARACTERS] if isinstance(value, str) else value


class Exporter:
    def __init__(self, switches: Switches) -> None:
        """The libraries read their settings from os.environ, so make it inside `Environment.exported`."""
        self._ids = _GivenIds()
        self._destinations = _destinations(switches)
        resource = Resource.create({"service.name": "conversation-gym"})
        self._provider = TracerProvider(ALWAYS_ON, resource, id_generator=self._ids)
        for destination in self._destinations:
            self._provider.add_span_processor(BatchSpanProcessor(destination, max_queue_size=MAX_QUEUED_SPANS))
        self._tracer = self._provider.get_tracer("conversation-gym")

    @property
    def names(self) -> list[str]:
        return [destination.name for destination in self._destinations]

    def send(self, run_id: str, call_id: str, began: float, spans: Sequence[Span]) -> None:
        """Queue one conversation's spans. `began` is when the call did, in Unix time."""
        for span in spans:
            context = Context()
            if span.parent is not None:
                context = trace.set_span_in_context(stand_in(SpanId.of(run_id, call_id, span.parent)), context)
            attributes = {name: _fit_to_send(value) for name, value in span.attributes.items() if value is not None}
            attributes["logfire.msg"] = f"{span.name}: {excerpt(_fit_to_send(span.summary), 120)}"
            start, end = (round((began + seconds) * 1e9) for seconds in (span.start, max(span.start, span.end)))
            self._ids.next = SpanId.of(run_id, call_id, span.key)
            made = self._tracer.start_span(span.name, context, attributes=attributes, start_time=start)
            if span.error is not None:
                made.set_status(trace.StatusCode.ERROR, _fit_to_send(span.error))
            made.end(end)

    def close(self) -> list[str]:
        """Send what is queued. Returns the destinations that did not take it all."""
        self._provider.shutdown()
        return [destination.name for destination in self._destinations if destination.failed]

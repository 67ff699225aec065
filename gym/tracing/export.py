"""Turning the gym's spans into OpenTelemetry's, and queueing them for each destination.

The provider is private, so it never disturbs one that an agent in this process has set up.
"""

from collections.abc import Sequence
from typing import Any

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.id_generator import IdGenerator
from opentelemetry.sdk.trace.sampling import ALWAYS_ON

from gym.common.redaction import scrub
from gym.common.text import excerpt, well_formed
from gym.tracing.context import SpanId, stand_in
from gym.tracing.destinations import open_destinations
from gym.tracing.spans import Span
from gym.tracing.switches import Switches

MAX_QUEUED_SPANS = 200_000
MAX_ATTRIBUTE_CHARACTERS = 20_000


class Exporter:
    """Sends a run's spans from background threads.

    The libraries read their settings from os.environ, so make it inside `Environment.exported`.
    """

    def __init__(self, switches: Switches) -> None:
        self._ids = _GivenIds()
        self._destinations = open_destinations(switches)
        resource = Resource.create({"service.name": "conversation-gym"})
        self._provider = TracerProvider(ALWAYS_ON, resource, id_generator=self._ids)
        for destination in self._destinations:
            self._provider.add_span_processor(BatchSpanProcessor(destination, max_queue_size=MAX_QUEUED_SPANS))
        self._tracer = self._provider.get_tracer("conversation-gym")

    @property
    def names(self) -> list[str]:
        return [destination.name for destination in self._destinations]

    def send(self, run_id: str, conversation_id: str, began: float, spans: Sequence[Span]) -> None:
        """Queue one conversation's spans. `began` is when the conversation did, in Unix time."""
        for span in spans:
            context = Context()
            if span.parent is not None:
                parent = stand_in(SpanId.of(run_id, conversation_id, span.parent))
                context = trace.set_span_in_context(parent, context)
            start = _nanoseconds(began + span.start)
            end = _nanoseconds(began + max(span.start, span.end))
            self._ids.next = SpanId.of(run_id, conversation_id, span.key)
            started = self._tracer.start_span(span.name, context, attributes=_attributes(span), start_time=start)
            if span.error is not None:
                started.set_status(trace.StatusCode.ERROR, _fit_to_send(span.error))
            started.end(end)

    def close(self) -> list[str]:
        """Send what is queued. Returns the destinations that did not take it all."""
        self._provider.shutdown()
        return [destination.name for destination in self._destinations if destination.failed]


class _GivenIds(IdGenerator):
    """Gives a new span the ids in `next`, which the agent may already have been told."""

    next = SpanId(0, 0)

    def generate_trace_id(self) -> int:
        return self.next.trace

    def generate_span_id(self) -> int:
        return self.next.span


def _nanoseconds(seconds: float) -> int:
    return round(seconds * 1e9)


def _attributes(span: Span) -> dict[str, Any]:
    attributes = {name: _fit_to_send(value) for name, value in span.attributes.items() if value is not None}
    attributes["logfire.msg"] = f"{span.name}: {excerpt(_fit_to_send(span.summary), 120)}"
    return attributes


def _fit_to_send(value: Any) -> Any:
    """The value with its secrets hidden, and its text valid and of a bounded length."""
    if isinstance(value, list):
        return [_fit_to_send(item) for item in value]
    if isinstance(value, str):
        return well_formed(scrub(value))[:MAX_ATTRIBUTE_CHARACTERS]
    return value

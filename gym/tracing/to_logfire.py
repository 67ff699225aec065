"""Sending spans to Logfire through its library, which knows each token's address."""

import gzip
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import logfire
from logfire.types import ServerResponseCallbackHelper
from opentelemetry import propagate
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.trace.export import SpanExporter, SpanExportResult

_HEADERS = {"Content-Type": "application/x-protobuf", "Content-Encoding": "gzip"}
_NO_SETTINGS = Path(__file__).parent
"""A folder with neither a pyproject.toml nor a credentials file. The latter could send the token to another address."""


class LogfireExporter(SpanExporter):
    """Hands finished batches to a private instance of logfire, which forwards them as they are.

    No span is made with that instance. So its scrubber and its sampler never see one, and neither does the exporter
    that it sets up by itself for any OTEL_ endpoint.
    """

    def __init__(self, token: str, base_url: str | None, timeout: float) -> None:
        self._timeout_millis = round(timeout * 1000)
        self._accepted = False
        # logfire checks the token in the background, and may quote it in a warning. The gym gives its own warning.
        warnings.filterwarnings("ignore", "Logfire API (is unreachable|returned status code)")
        with _process_left_alone():
            self._logfire = logfire.configure(
                local=True,
                send_to_logfire=True,
                token=token,
                config_dir=_NO_SETTINGS,
                data_dir=_NO_SETTINGS,
                console=False,
                metrics=False,
                scrubbing=False,
                fleet=False,
                service_version="unused",  # Without one, logfire runs git.
                advanced=logfire.AdvancedOptions(
                    base_url=base_url,
                    server_response_hook=self._note_response,
                    emit_configuration_span=False,
                    resource_detectors=[],
                ),
            )

    def export(self, spans: Sequence[ReadableSpan]) -> SpanExportResult:
        """Send one batch, and wait for Logfire's answer."""
        self._accepted = False
        body = gzip.compress(encode_spans(spans).SerializeToString())
        self._logfire.forward_export_request(path="/v1/traces", headers=_HEADERS, body=body)
        self._logfire.force_flush(self._timeout_millis)
        return SpanExportResult.SUCCESS if self._accepted else SpanExportResult.FAILURE

    def shutdown(self) -> None:
        self._logfire.shutdown(timeout_millis=0, flush=False)

    def _note_response(self, helper: ServerResponseCallbackHelper) -> None:
        # The only other request is the check of the token, a GET.
        if helper.response.request.method == "POST":
            self._accepted = helper.response.ok


@contextmanager
def _process_left_alone() -> Iterator[None]:
    """Undo what even a local `logfire.configure` does to the whole process, in which an agent may be running."""
    propagator = propagate.get_global_textmap()
    submit_to_thread = ThreadPoolExecutor.submit
    submit_to_process = ProcessPoolExecutor.submit
    try:
        yield
    finally:
        propagate.set_global_textmap(propagator)
        ThreadPoolExecutor.submit = submit_to_thread  # type: ignore[method-assign]
        ProcessPoolExecutor.submit = submit_to_process  # type: ignore[method-assign]

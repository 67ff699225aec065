"""Whether to trace, and to where. Traces hold what was said, and these variables are often set for something else."""

from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlsplit

from gym.common.hosts import is_loopback

_YES = ("on", "true", "yes", "1")
_NO = ("off", "false", "no", "0")
DEFAULT_TIMEOUT = 10


@dataclass(frozen=True)
class Switches:
    """What the environment says about tracing."""

    environment: Mapping[str, str]

    @property
    def enabled(self) -> bool:
        # A misspelt "off" must not leave it on.
        if self._setting("GYM_TRACING") not in ("", *_YES) or self._setting("OTEL_SDK_DISABLED") == "true":
            return False
        return bool(self.logfire_token or self.collector_wanted)

    @property
    def asked_for(self) -> bool:
        return self._setting("GYM_TRACING") in _YES

    @property
    def logfire_token(self) -> str:
        """The write token, which is empty where nothing is to go to Logfire."""
        declined = self._setting("LOGFIRE_SEND_TO_LOGFIRE") in _NO and not self.asked_for
        return "" if declined else self.environment.get("LOGFIRE_TOKEN", "").strip()

    @property
    def logfire_url(self) -> str | None:
        """The address of a self-hosted Logfire."""
        return self.environment.get("LOGFIRE_BASE_URL") or None

    @property
    def collector_wanted(self) -> bool:
        """Whether to send to the OTLP endpoint.

        CI systems and clusters set an endpoint for every process, so only a local one is taken unasked.
        """
        endpoint = self._otlp("ENDPOINT")
        exporters = self._setting("OTEL_TRACES_EXPORTER") or "otlp"
        if not endpoint or "otlp" not in exporters:
            return False
        if self.asked_for:
            return True
        return _is_local_http(endpoint) and self._otlp("PROTOCOL") != "grpc"

    @property
    def timeout(self) -> float:
        """Seconds for one batch. Raises ValueError for a setting that is no number."""
        return float(self._otlp("TIMEOUT") or DEFAULT_TIMEOUT)

    def otlp_values(self, name: str) -> list[str]:
        """One of the OTLP exporter's settings as it was written, under both of its names."""
        variables = (f"OTEL_EXPORTER_OTLP_{name}", f"OTEL_EXPORTER_OTLP_TRACES_{name}")
        return [self.environment[variable] for variable in variables if self.environment.get(variable)]

    def _setting(self, name: str) -> str:
        return self.environment.get(name, "").strip().lower()

    def _otlp(self, name: str) -> str:
        return self._setting(f"OTEL_EXPORTER_OTLP_TRACES_{name}") or self._setting(f"OTEL_EXPORTER_OTLP_{name}")


def _is_local_http(endpoint: str) -> bool:
    try:
        url = urlsplit(endpoint)
    except ValueError:
        return False
    # Parsers disagree on the host of a URL that has a user part, so such a URL is never taken for a local one.
    return url.scheme in ("http", "https") and url.username is None and is_loopback(url.hostname)

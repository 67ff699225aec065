"""Connecting to a model's provider, and refusing a model that cannot work."""

import ipaddress
import warnings
from contextlib import AsyncExitStack
from datetime import date
from functools import partial
from importlib import import_module
from typing import Any
from urllib.parse import urlsplit

import httpx2
import pydantic_ai
from pydantic_ai.exceptions import DeprecatedModelWarning, UnsupportedSettingWarning, UserError
from pydantic_ai.models import Model, infer_model
from pydantic_ai.providers import infer_provider, infer_provider_class

from gym.common.environment import Environment
from gym.common.errors import GymError
from gym.common.hosts import is_loopback
from gym.llm.limiter import Limiter
from gym.llm.names import CHEAP_MODELS, address_variable, key_variable, provider_of, variable_families
from gym.llm.room import MAX_IN_FLIGHT, LocalRoom, OnBusy, Room
from gym.llm.window import Window, ollamas_window

pydantic_ai.BANNER_ENABLED = False
warnings.filterwarnings("ignore", category=DeprecatedModelWarning)
warnings.filterwarnings("ignore", category=UnsupportedSettingWarning)

CONNECT_TIMEOUT = 5
OLLAMA_PORT = 11434
OLLAMA_URL = f"http://127.0.0.1:{OLLAMA_PORT}/v1"
# pydantic-ai dates only the snapshots behind these aliases.
_ALIAS_SHUTDOWNS = dict.fromkeys(("gpt-4o", "gpt-4o-mini"), (date(2027, 1, 14), "gpt-6-luna"))
_SDKS = {"openai": "openai", "ollama": "openai", "azure": "openai", "anthropic": "anthropic"}


class Provider:
    """The connections, the rate limit and the room that the models of one provider share."""

    def __init__(self, name: str, environment: Environment, cleanup: AsyncExitStack, on_busy: OnBusy) -> None:
        """`name` is that of any of its models."""
        self._environment = environment
        self._cleanup = cleanup
        self._provider: Any = None
        self._http: Any = None
        is_ollama = provider_of(name) == "ollama"
        self._address = environment.get(address_variable(name)) or (OLLAMA_URL if is_ollama else None)
        self._host, port = _host_and_port(self._address, address_variable(name))
        self._is_ollama = is_ollama or port == OLLAMA_PORT
        self.limiter = Limiter()
        # Ollama works on one request at a time unless it is told otherwise.
        local_room = LocalRoom(1 if self._is_ollama else MAX_IN_FLIGHT, on_busy)
        self.room = local_room if _is_local(self._host) else Room()

    def window(self, name: str, model: Model) -> Window | None:
        """What notices a cut prompt. A model's maker refuses a prompt that is too long, so its servers need none."""
        if not self._address:
            return None
        look_up = partial(ollamas_window, self._http, self._address, model.model_name)
        return Window(name, look_up if self._is_ollama and self._http else None)

    def connect(self, name: str, notices: list[str]) -> Model:
        """The pydantic-ai model of this name. Raises GymError for one that cannot work."""
        if ":" not in name:
            raise GymError(f"Model '{name}' needs its provider in front, as in {_likely_provider(name)}:{name}.")
        key = key_variable(name)
        other_server = bool(self._environment.get(address_variable(name)))
        if key in CHEAP_MODELS and not self._environment.get(key) and not other_server:
            raise GymError(f"Model {name} needs a key. Set {key} in the environment or in .env.")
        try:
            # Each provider's SDK reads its key and its address from os.environ.
            with self._environment.for_library(*variable_families(name)):
                model = infer_model(name, self._shared_provider)
        except (UserError, ValueError, ImportError) as error:
            raise GymError(f"Cannot use model {name}: {error}") from None
        _check_retirement(name, model, other_server, notices)
        return model

    def _shared_provider(self, kind: str) -> Any:
        if self._provider is None:
            self._provider = self._create_provider(kind)
        return self._provider

    def _create_provider(self, kind: str) -> Any:
        sdk = _SDKS.get(provider_of(kind))
        if not sdk:
            return infer_provider(kind)
        # The SDKs' default pool scans every connection on each request, which doubles the cost at scale.
        limits = httpx2.Limits(max_connections=100_000)
        direct = {"mounts": dict.fromkeys(("all://", "http://", "https://"))} if is_loopback(self._host) else {}
        # The room times each request, so the SDK's own limit must not come first.
        timeout = httpx2.Timeout(None, connect=CONNECT_TIMEOUT)
        http = self._http = import_module(sdk).DefaultAioHttpClient(limits=limits, timeout=timeout, **direct)
        self._cleanup.push_async_callback(http.aclose)
        arguments: dict[str, Any] = {"http_client": http}
        if kind == "ollama":
            arguments["base_url"] = self._address
        provider = infer_provider_class(kind)(**arguments)
        provider.client.max_retries = 0  # The gym retries, so that the limiter sees every refusal.
        return provider


def _host_and_port(address: str | None, variable: str) -> tuple[str | None, int | None]:
    try:
        parts = urlsplit(address or "")
        return parts.hostname, parts.port
    except ValueError as error:
        raise GymError(f"{variable} is not a URL: {error}.") from None


def _is_local(host: str | None) -> bool:
    """Whether the host is on this machine or its own network."""
    if not host:
        return False
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith((".localhost", ".local", ".internal", ".lan"))


def _likely_provider(bare_name: str) -> str:
    if bare_name.startswith("claude"):
        return "anthropic"
    if bare_name.startswith("gpt"):
        return "openai"
    return "ollama"


def _retirement(model: Model) -> tuple[date | None, str | None]:
    """The day on which the model's maker retires it, and its successor, where they are known."""
    deprecation = model.profile.get("deprecation")
    if deprecation and not deprecation.rerouted_to:
        return deprecation.retirement_date, deprecation.replacement
    if model.system == "openai" and model.model_name in _ALIAS_SHUTDOWNS:
        return _ALIAS_SHUTDOWNS[model.model_name]
    return None, None


def _check_retirement(name: str, model: Model, other_server: bool, notices: list[str]) -> None:
    """Refuse a retired model, and add a notice for one that has a date."""
    day, successor = _retirement(model)
    if day is None:
        return
    fix = f"Use {name.partition(':')[0]}:{successor} instead." if successor else "Choose a current model."
    retired = day <= date.today()
    # Another server behind the same API may well keep the model.
    if retired and not other_server:
        raise GymError(f"Model {name} was retired on {day}. {fix}")
    notice = f"Its maker {'retired' if retired else 'retires'} {name} on {day}. {fix}"
    if notice not in notices:
        notices.append(notice)

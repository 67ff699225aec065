"""Connecting to a model's provider, and refusing a model that cannot work."""

import warnings
from contextlib import AsyncExitStack
from datetime import date
from importlib import import_module
from typing import Any

import pydantic_ai
from pydantic_ai.exceptions import DeprecatedModelWarning, UnsupportedSettingWarning, UserError
from pydantic_ai.models import Model, infer_model
from pydantic_ai.providers import infer_provider, infer_provider_class

from gym.common.environment import Environment
from gym.common.errors import GymError
from gym.llm.limiter import Limiter
from gym.llm.names import CHEAP_MODELS, key_variable, provider_of

pydantic_ai.BANNER_ENABLED = False
warnings.filterwarnings("ignore", category=DeprecatedModelWarning)
warnings.filterwarnings("ignore", category=UnsupportedSettingWarning)

OLLAMA_URL = "http://127.0.0.1:11434/v1"
# pydantic-ai dates only the snapshots behind these aliases.
_ALIAS_SHUTDOWNS = dict.fromkeys(("gpt-4o", "gpt-4o-mini"), (date(2027, 1, 14), "gpt-6-luna"))
_SDKS = {"openai": "openai", "ollama": "openai", "anthropic": "anthropic"}


class Provider:
    def __init__(self, environment: Environment, cleanup: AsyncExitStack) -> None:
        self._environment = environment
        self._cleanup = cleanup
        self._provider: Any = None
        self.limiter = Limiter()

    def connect(self, name: str, notices: list[str]) -> Model:
        kind = provider_of(name)
        if ":" not in name:
            likely = "anthropic" if name.startswith("claude") else "openai" if name.startswith("gpt") else "ollama"
            raise GymError(f"Model '{name}' needs its provider in front, as in {likely}:{name}.")
        key = key_variable(name)
        other_server = bool(self._environment.get(f"{kind.upper()}_BASE_URL"))
        if key in CHEAP_MODELS and not self._environment.get(key) and not other_server:
            raise GymError(f"Model {name} needs a key. Set {key} in the environment or in .env.")
        try:
            # Each provider's SDK reads its key and its address from os.environ.
            with self._environment.exported():
                model = infer_model(name, self._shared)
        except (UserError, ValueError, ImportError) as error:
            raise GymError(f"Cannot use model {name}: {error}") from None
        _refuse_retired(name, model, other_server, notices)
        return model

    def _shared(self, kind: str) -> Any:
        if self._provider is None:
            self._provider = self._create(kind)
        return self._provider

    def _create(self, kind: str) -> Any:
        if not (sdk := _SDKS.get(provider_of(kind))):
            return infer_provider(kind)
        # The SDKs' default pool scans every connection on each request, which doubles the cost at scale.
        limits = import_module("httpx2").Limits(max_connections=100_000)
        http = import_module(sdk).DefaultAioHttpClient(limits=limits)
        self._cleanup.push_async_callback(http.aclose)
        arguments: dict[str, Any] = {"http_client": http}
        if kind == "ollama":
            arguments["base_url"] = self._environment.get("OLLAMA_BASE_URL") or OLLAMA_URL
        provider = infer_provider_class(kind)(**arguments)
        provider.client.max_retries = 0
        return provider


def _refuse_retired(name: str, model: Model, other_server: bool, notices: list[str]) -> None:
    day, successor = _ALIAS_SHUTDOWNS.get(model.model_name, (None, None)) if model.system == "openai" else (None, None)
    if (deprecation := model.profile.get("deprecation")) and not deprecation.rerouted_to:
        day, successor = deprecation.retirement_date, deprecation.replacement
    if day is None:
        return
    fix = f"Use {name.partition(':')[0]}:{successor} instead." if successor else "Choose a current model."
    # Another server behind the same API may well keep the model.
    if day <= date.today() and not other_server:
        raise GymError(f"Model {name} was retired on {day}. {fix}")
    notices.append(f"Its maker {'retired' if day <= date.today() else 'retires'} {name} on {day}. {fix}")

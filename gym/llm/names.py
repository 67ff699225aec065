"""What a model's name says, and which model is used where none is named."""

import re
from collections.abc import Mapping

CHEAP_MODELS = {"OPENAI_API_KEY": "openai:gpt-6-luna", "ANTHROPIC_API_KEY": "anthropic:claude-haiku-5-5"}
# The providers whose variables are not PROVIDER_API_KEY and PROVIDER_BASE_URL.
_KEYS = {
    "azure": "AZURE_OPENAI_API_KEY",
    "bedrock": "AWS_BEARER_TOKEN_BEDROCK",
    "cohere": "CO_API_KEY",
    "huggingface": "HF_TOKEN",
    "vercel": "VERCEL_AI_GATEWAY_API_KEY",
}
_ADDRESSES = {"azure": "AZURE_OPENAI_ENDPOINT", "cohere": "CO_BASE_URL"}
_ALSO_READS = {"AZURE": ("OPENAI",), "GOOGLE": ("GEMINI",), "GATEWAY": ("PYDANTIC",)}


def default_model(environment: Mapping[str, str]) -> str | None:
    """A cheap model of the first provider whose key is set."""
    return next((model for key, model in CHEAP_MODELS.items() if environment.get(key)), None)


def provider_of(name: str) -> str:
    """The provider, whichever of its APIs the name chooses: `openai` for `openai-chat:gpt-6-luna`."""
    return name.partition(":")[0].removesuffix("-chat").removesuffix("-responses")


def key_variable(name: str) -> str:
    return _KEYS.get(provider_of(name)) or f"{_prefix(name)}_API_KEY"


def address_variable(name: str) -> str:
    return _ADDRESSES.get(provider_of(name)) or f"{_prefix(name)}_BASE_URL"


def variable_families(name: str) -> set[str]:
    """The first words of the variables that the provider's SDK reads."""
    families = {variable.partition("_")[0] for variable in (key_variable(name), address_variable(name))}
    return families | {other for family in families for other in _ALSO_READS.get(family, ())}


def _prefix(name: str) -> str:
    return re.sub(r"\W", "_", provider_of(name).upper())

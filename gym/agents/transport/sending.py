"""A conversation's variables and tokens, in the forms that requests carry."""

import json
from typing import Any

from gym.agents.base import Call
from gym.common.text import as_json


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else as_json(value)


def text_variables(call: Call) -> dict[str, str]:
    """The scenario's variables, for a platform that carries only text."""
    return {name: as_text(value) for name, value in call.scenario.variables.items()}


def variables_header(call: Call) -> dict[str, str]:
    return {"X-Gym-Variables": json.dumps(call.scenario.variables)} if call.scenario.variables else {}


def bearer(token: str | None) -> dict[str, str]:
    return {"Authorization": f"Bearer {token}"} if token else {}

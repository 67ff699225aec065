"""`{{test_profile.key}}` and its kin."""

import re
from datetime import UTC, datetime
from typing import Any

from gym.common.errors import nearest
from gym.common.text import as_json
from gym.suite.foreign.cekura.schema import Profile

_PLACEHOLDER = re.compile(r"\{\{\s*([^{}]*?)\s*\}\}")
_KEY = re.compile(r"""\[\s*(?:'([^']*)'|"([^"]*)")\s*\]|([^.\[]+)""")


def fill(text: str, profile: Profile) -> str:
    """In one pass, so that a value stays text. Raises ValueError."""
    return _PLACEHOLDER.sub(lambda match: spelled(_value(match[1], profile)), text)


def spelled(value: Any) -> str:
    return value if isinstance(value, str) else as_json(value)


def _value(name: str, profile: Profile) -> Any:
    if name in ("date", "timestamp"):
        now = datetime.now(UTC)
        return now.date().isoformat() if name == "date" else now.isoformat(timespec="seconds")
    keys = ["".join(spellings) for spellings in _KEY.findall(name)]
    if keys[:1] != ["test_profile"]:
        raise ValueError(f"only Cekura's service can fill {{{{{name}}}}}. Write the value in its place.")
    if profile.id:
        raise ValueError(
            f"{{{{{name}}}}} is in test profile {profile.id}, which only Cekura's dashboard holds. "
            'Write it in the file: "test_profile": {"caller_variables": {...}}.'
        )
    value: Any = profile.agent_variables | profile.caller_variables
    for key in keys[1:]:
        if not isinstance(value, dict) or key not in value:
            hint = nearest(key, value) if isinstance(value, dict) else ""
            raise ValueError(f"the test profile has no value for {{{{{name}}}}}.{hint}")
        value = value[key]
    return value

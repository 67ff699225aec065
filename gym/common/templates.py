"""`{{name}}` placeholders in requests and URLs."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from gym.common.text import as_json

_PLACEHOLDER = re.compile(r"\{\{\s*([\w.-]+)\s*\}\}")


class UnknownPlaceholder(LookupError):
    """Its argument is the placeholder's name."""


def fill(template: Any, values: Mapping[str, Any]) -> Any:
    """Fill JSON data. A string that is one placeholder becomes that value, whatever its type."""
    if isinstance(template, dict):
        return {key: fill(item, values) for key, item in template.items()}
    if isinstance(template, list):
        return [fill(item, values) for item in template]
    if not isinstance(template, str):
        return template
    if whole := _PLACEHOLDER.fullmatch(template):
        return _look_up(whole[1], values)
    return fill_text(template, values)


def fill_text(template: str, values: Mapping[str, Any], escape: Callable[[str], str] = str) -> str:
    """Fill a string in one pass, so that a placeholder inside a value stays text."""

    def spell(match: re.Match[str]) -> str:
        value = _look_up(match[1], values)
        return escape(value if isinstance(value, str) else as_json(value))

    return _PLACEHOLDER.sub(spell, template)


def placeholders(template: Any) -> Iterator[str]:
    return (match[1] for match in _PLACEHOLDER.finditer(as_json(template)))


def _look_up(name: str, values: Mapping[str, Any]) -> Any:
    value: Any = values
    for key in name.split("."):
        if not isinstance(value, Mapping) or key not in value:
            raise UnknownPlaceholder(name)
        value = value[key]
    return value

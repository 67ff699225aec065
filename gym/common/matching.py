"""Comparing what a suite asks for with what an agent gave."""

import re
from typing import Any

from gym.common.text import fold

_DECIMAL = re.compile(r"-?(0|[1-9][0-9]*)\.[0-9]+")


def includes(actual: Any, wanted: Any) -> bool:
    """Equality in which a mapping may have more keys, and 17 equals "17" and "17.00"."""
    if isinstance(wanted, dict):
        return isinstance(actual, dict) and all(key in actual and includes(actual[key], wanted[key]) for key in wanted)
    if isinstance(wanted, list):
        return isinstance(actual, list) and len(actual) == len(wanted) and all(map(includes, actual, wanted))
    if isinstance(wanted, bool | None) or isinstance(actual, bool | None):
        return actual is wanted
    if isinstance(wanted, int | float) and isinstance(actual, str) and _DECIMAL.fullmatch(actual):
        return float(actual) == wanted
    return bool(actual == wanted) or fold(str(actual)) == fold(str(wanted))


def matches(text: str, pattern: str) -> bool:
    """Whether a suite's regular expression is found, ignoring case, spacing and typography."""
    return any(re.search(pattern, reading, re.IGNORECASE) for reading in (text, fold(text)))

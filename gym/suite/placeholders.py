"""Filling `{{variables.NAME}}` and `{{facts.NAME}}` in a suite or a pack, before it is read as scenarios and checks."""

import re
from collections.abc import Mapping
from typing import Any

from gym.common.errors import nearest
from gym.common.fields import json_data
from gym.common.templates import UnknownPlaceholder, fill, fill_text
from gym.common.text import as_json
from gym.common.yaml_tree import Document, Location, Plain

ROOTS = ("variables", "facts")

_PATTERNS = ("matches", "not_matches")
_LEFT_ALONE = ("context", "state")
"""A policy may hold any braces. A state check fills its own, once the conversation has an id."""
_USERS_DATA = (*ROOTS, "userdata")
"""These may hold the agent's own templates, so only the gym's placeholders count there."""
_TITLES = ("id", "name", "description")
"""These may speak of other placeholders too."""
_DATA = (*_USERS_DATA, "args", "result")
"""Under these, keys have no meaning to the gym."""
_ENVIRONMENT_VARIABLE = re.compile(r"(\\?)(\$\{[A-Z_][A-Z0-9_]*(?::-[^}]*)?\})")


def has_any(data: Any) -> bool:
    """A quick test of whether there may be something to fill or to refuse."""
    text = as_json(data)
    return "{{" in text or "${" in text


def values_of(*sections: Any) -> dict[str, dict[str, Any]]:
    """What placeholders stand for, from a suite's `defaults` and then a scenario, as they are written."""
    values: dict[str, dict[str, Any]] = {root: {} for root in ROOTS}
    for section in sections:
        for root in ROOTS:
            if isinstance(section, dict) and isinstance(section.get(root), dict):
                values[root] |= section[root]
    # A fact may be made from a variable, and a variable from a fact.
    typed = {"variables": _as_data(values["variables"]), "facts": values["facts"]}
    values = filled(values, typed, Document(""))
    return {"variables": _as_data(values["variables"]), "facts": _as_text(values["facts"])}


def filled(data: Any, values: Mapping[str, Any], document: Document, at: Location = (), inside: str = "") -> Any:
    """`data`, which stands at `at`, with `values` in it. What cannot be filled is a problem of the document."""
    if isinstance(data, list):
        return [filled(item, values, document, (*at, index), inside) for index, item in enumerate(data)]
    if isinstance(data, dict):
        return {key: _filled_value(key, item, values, document, at, inside) for key, item in data.items()}
    if not isinstance(data, str) or "{" not in data:
        return data
    try:
        return _filled_text(data, values, inside)
    except UnknownPlaceholder as unknown:
        document.complain(at, _why_unknown(str(unknown), values))
    except ValueError as error:
        document.complain(at, str(error))
    return data


def _filled_value(key: str, item: Any, values: Mapping[str, Any], document: Document, at: Location, inside: str) -> Any:
    if inside in _DATA:
        return filled(item, values, document, (*at, key), inside)
    return item if key in _LEFT_ALONE else filled(item, values, document, (*at, key), key)


def _filled_text(text: str, values: Mapping[str, Any], inside: str) -> Any:
    if inside in (*_USERS_DATA, *_TITLES):
        return _like(text, fill(text, values, others_stay=True))
    for escape, variable in _ENVIRONMENT_VARIABLE.findall(text):
        if not escape:
            raise ValueError(
                f"has {variable}, but a suite does not read the environment. Write the value, or a placeholder such as "
                f"{{{{variables.NAME}}}}. For these very characters, write \\{variable}."
            )
    if inside in _PATTERNS:
        return _like(text, fill_text(text, values, re.escape))
    template = _ENVIRONMENT_VARIABLE.sub(r"\2", text)
    return _like(text, fill(template, values))


def escaped(data: Any, inside: str = "") -> Any:
    """`data` as it must be written for `filled` to give it back, whatever braces its texts hold."""
    if isinstance(data, list):
        return [escaped(item, inside) for item in data]
    if isinstance(data, dict) and inside in _DATA:
        return {key: escaped(item, inside) for key, item in data.items()}
    if isinstance(data, dict):
        return {key: item if key in _LEFT_ALONE else escaped(item, key) for key, item in data.items()}
    if not isinstance(data, str):
        return data
    if inside in (*_USERS_DATA, *_TITLES):
        return re.sub(rf"(?=\{{\{{\s*({'|'.join(ROOTS)})(\.[\w.-]*)?\s*\}}\}})", r"\\", data)
    text = re.sub(r"(?=\{\{\s*[\w.-]+\s*\}\})", r"\\", data)
    return text if inside in _PATTERNS else _ENVIRONMENT_VARIABLE.sub(r"\\\g<0>", text)


def _like(written: str, value: Any) -> Any:
    """`value`, still showing what YAML cut from the text that was `written`."""
    if not (isinstance(written, Plain) and isinstance(value, str) and (written.comment or written.after_comma)):
        return value
    plain = Plain(value)
    plain.comment, plain.after_comma = written.comment, written.after_comma
    return plain


def _why_unknown(name: str, values: Mapping[str, Any]) -> str:
    known = [f"{root}.{key}" for root in ROOTS for key in values[root]]
    same_key = next((each for each in known if each.partition(".")[2] == name.rpartition(".")[2]), None)
    hint = f" Did you mean '{same_key}'?" if same_key else nearest(name, known)
    if name.partition(".")[0] in ROOTS:
        return f"{{{{{name}}}}} has no value in a scenario that uses it.{hint}"
    there_are = " A suite has {{variables.NAME}} and {{facts.NAME}}."
    return f"{{{{{name}}}}} is not a placeholder.{hint or there_are} For these very characters, write \\{{{{{name}}}}}."


def _as_data(value: Any) -> Any:
    try:
        return json_data(value)
    except ValueError:
        return value  # Reading the scenario reports it.


def _as_text(value: Any) -> Any:
    """A fact stays text, even one such as 007."""
    if isinstance(value, dict):
        return {key: _as_text(item) for key, item in value.items()}
    return str(value) if isinstance(value, Plain) else value

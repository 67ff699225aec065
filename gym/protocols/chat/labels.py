"""What a frame or an event says that it is, in keys such as `type`, and where its texts are."""

import re
from collections.abc import Iterator
from typing import Any

from gym.common.text import as_json, words_of

LABEL_KEYS = ("type", "event", "kind", "role", "object")

_TOOL_WORDS = frozenset({"tool", "tools", "function"})
_NOT_SPEECH = _TOOL_WORDS | {"reasoning", "thinking", "thought", "thoughts", "echo", "ack", "debug"}
_CALLERS = frozenset({"user", "human"})
_TO_THE_CALLER = frozenset({"to", "for", "agent", "assistant", "bot", "handoff", "reply", "response"})
_NOT_SHOWN = frozenset({"sources", "source", "citations", "citation", "ping", "heartbeat"})
_STATUS = frozenset({"status", "typing", "progress"})
_WITH_STATUS = _STATUS | {"agent", "bot", "update", "indicator", "start", "message"}
_TOOL_LISTS = frozenset({"available", "definitions", "list", "choice", "count", "enabled"})
_DEEPEST = 8


def labels_of(data: Any, name: str = "") -> dict[str, str]:
    """A frame's labels by key. `name` is a server-sent event's, and has the empty key."""
    labels = {"": name} if name else {}
    if isinstance(data, dict):
        labels |= {key: data[key] for key in LABEL_KEYS if isinstance(data.get(key), str)}
    return labels


def label_words(data: Any, name: str = "") -> set[str]:
    return {word for label in labels_of(data, name).values() for word in words_of(label)}


def is_not_speech(words: set[str]) -> bool:
    """Whether a label or key with these words marks reasoning, a tool's traffic or the caller's own line."""
    return bool(words & (_NOT_SPEECH | _NOT_SHOWN) or (words & _CALLERS and not words & _TO_THE_CALLER))


def is_status(data: Any, name: str = "") -> bool:
    """Whether a frame says that it is a line such as "Thinking…". The caller may see that, but it is no answer."""
    each_label = (set(words_of(label)) for label in labels_of(data, name).values())
    return any(words & _STATUS and words <= _WITH_STATUS for words in each_label)


def without_unspoken_items(data: Any, depth: int = 0) -> Any:
    """`data` with each item of a list emptied that calls itself a tool's result or the like. The places stay."""
    if isinstance(data, list) and depth < _DEEPEST:
        return [{} if is_not_speech(label_words(item)) else without_unspoken_items(item, depth + 1) for item in data]
    if isinstance(data, dict) and depth < _DEEPEST:
        return {key: without_unspoken_items(value, depth + 1) for key, value in data.items()}
    return data


def mentions_tool_call(data: Any, name: str = "", depth: int = 0) -> bool:
    """Whether `data` tells of a tool call, by a label or under a key such as `toolCalls`, at any depth."""
    if isinstance(data, list):
        return depth < _DEEPEST and any(mentions_tool_call(item, depth=depth + 1) for item in data[:50])
    if any(map(_names_tool_call, labels_of(data, name).values())):
        return True
    if not isinstance(data, dict) or depth >= _DEEPEST:
        return False
    parts = [(str(key), value) for key, value in data.items() if value and not isinstance(value, int | float)]
    return any(_names_tool_call(key) or mentions_tool_call(value, depth=depth + 1) for key, value in parts)


def _names_tool_call(name: str) -> bool:
    words = set(words_of(name))
    return not words.isdisjoint(_TOOL_WORDS) and words.isdisjoint(_TOOL_LISTS)


def texts_in(data: Any, path: str = "", depth: int = 0) -> Iterator[tuple[str, str]]:
    """Each text in `data`, with a JMESPath that reads it together with its like in the same lists."""
    if isinstance(data, str):
        yield path.lstrip("."), data
    elif isinstance(data, list) and depth < _DEEPEST:
        for item in data[:50]:
            yield from texts_in(item, f"{path}[]", depth + 1)
    elif isinstance(data, dict) and depth < _DEEPEST:
        for key, value in data.items():
            step = key if re.fullmatch(r"[A-Za-z_]\w*", str(key), re.ASCII) else as_json(key)
            yield from texts_in(value, f"{path}.{step}", depth + 1)

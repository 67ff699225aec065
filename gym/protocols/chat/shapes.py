"""The JSON that chat agents take and give, by default or as gym.yaml describes it."""

import re
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

import jmespath
from pydantic import field_validator

from gym.agents.base import AgentSettings, Call
from gym.agents.diagnosis import protocol_of
from gym.agents.events import AgentEvent, Fault, HungUp, Said, ToolCalled, ToolReturned
from gym.agents.mocks.server import MOCK_URL_VARIABLE
from gym.agents.transport.bodies import json_object
from gym.agents.transport.sending import as_text
from gym.common.errors import GymError, nearest
from gym.common.fields import Data, JsonPath
from gym.common.templates import UnknownPlaceholder, fill, placeholders
from gym.common.text import as_json, excerpt
from gym.suite.schema import Scenario

BARE = "@"
"""The JMESPath of a whole value. As `delta`, it says that the tokens come as bare text."""

_PLACEHOLDERS = ("conversation_id", "message", "messages", "variables")
_LIKELY_REPLY_KEYS = ("reply", "text", "content", "message", "answer", "response", "output", "token", "delta")
_TOOL_KEY = re.compile(r"(used_?|called_?)?tool|function_?call", re.IGNORECASE)
_MOCK_URL = f"variables.{MOCK_URL_VARIABLE}"
_UNQUOTED_COMPARISON = re.compile(r'[=!]=\s*"?([A-Za-z_][\w.-]*)"?\s*($|[&|)\]])')
_DEEPEST_TEXT = 8
_call_ids = count()


class JsonSettings(AgentSettings):
    request: Data = None
    reply: JsonPath | None = None
    delta: JsonPath | None = None
    end_of_turn: JsonPath | None = None
    end_of_call: JsonPath | None = None
    tool_calls: JsonPath | None = None

    @field_validator("reply", "delta", "end_of_turn", "end_of_call", "tool_calls")
    @classmethod
    def _text_is_quoted(cls, path: str | None) -> str | None:
        if comparison := _UNQUOTED_COMPARISON.search(path or ""):
            word = comparison[1]
            value = f"`{word}`" if word in ("true", "false", "null") else f"'{word}'"
            raise ValueError(f"JMESPath takes {word} for a field. Write {value}, or @.{word} for the field.")
        return path

    @field_validator("request")
    @classmethod
    def _known_placeholders(cls, request: Any) -> Any:
        used = {name.partition(".")[0] for name in placeholders(request)}
        for name in used.difference(_PLACEHOLDERS):
            hint = nearest(name, _PLACEHOLDERS) or f" There are: {', '.join(_PLACEHOLDERS)}."
            raise ValueError(f"{{{{{name}}}}} is not a placeholder.{hint}")
        if not used & {"message", "messages"}:
            raise ValueError('never sends the caller\'s line. Put "{{message}}" or "{{messages}}" in it.')
        return request

    @property
    def own_shape(self) -> bool:
        """Whether the user has said where the agent's words are."""
        return bool(self.reply or self.delta)

    @property
    def hides_tools(self) -> bool:
        """Whether tool calls are out of sight: the answer has the user's own shape, and no setting says where."""
        return self.own_shape and not self.tool_calls

    def tools_in(self, data: Any) -> Any:
        return pick(self.tool_calls or "tool_calls", data)

    def overlooks_tools(self, data: Any) -> bool:
        """Whether `data` reports tool calls under a key that is not read, such as `toolCalls`."""
        if self.tool_calls or not isinstance(data, dict):
            return False
        return any(value and key != "tool_calls" and _TOOL_KEY.match(str(key)) for key, value in data.items())

    def parse(self, piece: str) -> Any:
        """The JSON data in a frame or an event, else its text. A token such as `[1]` is text."""
        data = json_object(piece)
        if isinstance(data, list) and (self.delta == BARE or not self.own_shape):
            return data if any(isinstance(item, dict) for item in data) else piece
        return piece if data is None else data

    def ends_turn(self, data: Any) -> bool:
        if not isinstance(data, str):
            return bool(pick(self.end_of_turn, data))
        if data.strip() == "[DONE]":
            return True
        applies_to_text = BARE in (self.end_of_turn or "")
        return applies_to_text and bool(pick(self.end_of_turn, data))

    def ends_call(self, data: Any, default: str = "end == `true`") -> bool:
        return not isinstance(data, str) and bool(pick(self.end_of_call or default, data))

    def request_for(self, call: Call, text: str, default: Any = None) -> Any:
        """What to send for the caller's line: the `request`, else `default`, else every placeholder."""
        values = {
            "conversation_id": call.id,
            "message": text,
            "messages": call.messages(),
            "variables": call.scenario.variables,
        }
        if self.request:
            return self._filled(values)
        return default or values

    def _filled(self, values: dict[str, Any]) -> Any:
        """The `request` with `values` in it. In a scenario without mocks, their URL is empty."""
        if _MOCK_URL in placeholders(self.request):
            values = values | {"variables": {MOCK_URL_VARIABLE: ""} | values["variables"]}
        return fill(self.request, values)

    def refuse_missing_variables(self, scenarios: Sequence[Scenario]) -> None:
        """Refuse a scenario that lacks a variable which the `request` uses."""
        if not self.request:
            return
        for scenario in scenarios:
            try:
                self._filled(dict.fromkeys(_PLACEHOLDERS, "") | {"variables": scenario.variables})
            except UnknownPlaceholder as error:
                raise GymError(f"Scenario {scenario.id} gives no value for the request's {{{{{error}}}}}.") from None

    def refuse_unsent_mocks(self, scenarios: Sequence[Scenario]) -> None:
        """Refuse mocks if the `request` does not say where they are, since the agent would run its real tools."""
        mocked = next((scenario.id for scenario in scenarios if scenario.mocks), None)
        if mocked and self.request and not {"variables", _MOCK_URL} & set(placeholders(self.request)):
            raise GymError(
                f"Scenario {mocked} has mocks, but the agent's `request` does not say where they are. "
                f'Put "{{{{{_MOCK_URL}}}}}" in it.'
            )


def pick(path: str | None, data: Any) -> Any:
    """The value at a JMESPath, or None."""
    if not path:
        return None
    if path.isidentifier():  # The usual case, for which JMESPath would build an interpreter.
        return data.get(path) if isinstance(data, dict) else None
    try:
        return jmespath.search(path, data)
    except jmespath.exceptions.JMESPathError:
        return None


def pick_text(path: str | None, data: Any) -> str | None:
    """The text at a JMESPath, or None. A list of texts is joined."""
    found = pick(path, data)
    if isinstance(found, list) and found and all(isinstance(part, str) for part in found):
        return " ".join(found)
    # A token such as 42 comes as a number from an agent that parses its model's output.
    return as_text(found) if type(found) in (str, int, float) else None


def decoded(value: Any) -> Any:
    """The object or list that a string spells, else `value` itself. Tool arguments and results often come so."""
    parsed = json_object(value) if isinstance(value, str) else None
    return value if parsed is None else parsed


def tool_events(calls: Any) -> Iterator[AgentEvent]:
    """Events for finished calls, written as `{name, args, result}` or in OpenAI's way."""
    if not calls:
        return
    for call in calls if isinstance(calls, list) else [calls]:
        details = call.get("function", call) if isinstance(call, dict) else None
        if not isinstance(details, dict) or not isinstance(details.get("name"), str):
            raise Fault("unreadable", f"A tool call needs a name, but the agent sent {excerpt(as_json(call))}.")
        call_id = str(call.get("id") or f"reported-{next(_call_ids)}")
        yield ToolCalled(call_id, details["name"], decoded(details.get("args", details.get("arguments"))))
        result = call.get("result")
        error = call.get("error") or None
        yield ToolReturned(call_id, error if result is None else result, bool(error))


def answer_events(data: Any, settings: JsonSettings) -> Iterator[AgentEvent]:
    """Read a whole JSON answer. Raises Fault."""
    reply_path = settings.reply or "reply"
    text = pick_text(reply_path, data)
    tools = settings.tools_in(data)
    hangs_up = settings.ends_call(data)
    if not text:
        raise_reported_error(data)
    if text is None:
        reply_is_null = isinstance(data, dict) and reply_path in data and data[reply_path] is None
        may_be_wordless = reply_is_null or tools or hangs_up
        if not may_be_wordless or seems_to_speak(data, tools):
            raise no_reply(data)
    yield from tool_events(tools)
    yield Said(text or "")
    if hangs_up:
        yield HungUp()


def garbage(text: str) -> Fault:
    return Fault("unreadable", f"The agent's answer is neither text nor valid JSON: {excerpt(text, 80)!r}")


def reported(error: Any) -> Fault:
    """The fault for an error that the agent itself reports."""
    return Fault("crashed", f"The agent reported an error: {excerpt(as_text(error))}")


def raise_reported_error(data: Any) -> None:
    if isinstance(data, dict) and (data.get("error") or data.get("type") == "error"):
        raise reported(data.get("error") or data)


def seems_to_speak(data: Any, tools: Any = None) -> bool:
    """Whether `data` has text where agents usually put a reply, apart from that in its `tools`."""
    of_tools = {text for _, text in _text_paths(tools, "")}
    texts = _text_paths(data, "")
    return any(path.endswith(_LIKELY_REPLY_KEYS) and text.strip() and text not in of_tools for path, text in texts)


def no_reply(data: Any, setting: str = "reply") -> Fault:
    """The fault for JSON in which no reply was found. It shows what came, and the setting that would read it."""
    if protocol := protocol_of(data):
        return Fault("unreadable", f"No reply found in {excerpt(as_json(data), 120)}. Use --protocol {protocol}.")
    path = _likeliest_reply_path(data)
    advice = f"`{setting}` to the text's JMESPath" if path is None else f"`{setting}: {_as_setting(path)}`"
    return Fault("unreadable", f"No reply found in {excerpt(as_json(data))}. In gym.yaml, set the agent's {advice}.")


def _likeliest_reply_path(data: Any) -> str | None:
    """The path of the longest text under a usual key for a reply, else of the longest text."""
    ranked = sorted(_text_paths(data, ""), key=lambda found: (found[0].endswith(_LIKELY_REPLY_KEYS), len(found[1])))
    return ranked[-1][0] if ranked else None


def _as_setting(path: str) -> str:
    """`path` as gym.yaml takes it. A list is read whole, and YAML needs quotes around what starts with no letter."""
    path = re.sub(r"^\[\d+\]", "[]", path) or BARE
    return path if path[0].isalpha() else f"'{path}'"


def _text_paths(data: Any, path: str, depth: int = 0) -> Iterator[tuple[str, str]]:
    """Each text in `data` with its JMESPath. Only the first few items of a list are searched."""
    if isinstance(data, str):
        yield path.lstrip("."), data
    elif isinstance(data, list) and depth < _DEEPEST_TEXT:
        for index, item in enumerate(data[:5]):
            yield from _text_paths(item, f"{path}[{index}]", depth + 1)
    elif isinstance(data, dict) and depth < _DEEPEST_TEXT:
        for key, value in data.items():
            step = key if str(key).isidentifier() else as_json(key)
            yield from _text_paths(value, f"{path}.{step}", depth + 1)

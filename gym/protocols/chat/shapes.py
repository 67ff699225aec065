"""The JSON that chat agents take and give, by default or as gym.yaml describes it."""

import re
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

import jmespath
from pydantic import field_validator

from gym.agents.base import AgentSettings, Call
from gym.agents.diagnosis import protocol_of
from gym.agents.events import AgentEvent, Fault, ToolCalled, ToolReturned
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
        if slip := re.search(r'[=!]=\s*"?([A-Za-z_][\w.-]*)"?\s*($|[&|)\]])', path or ""):
            value = f"`{slip[1]}`" if slip[1] in ("true", "false", "null") else f"'{slip[1]}'"
            raise ValueError(f"JMESPath takes {slip[1]} for a field. Write {value}, or @.{slip[1]} for the field.")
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
        return bool(self.reply or self.delta)

    @property
    def hides_tools(self) -> bool:
        """An answer of the user's own shape shows tools only if the settings say where."""
        return self.own_shape and not self.tool_calls

    def overlooks_tools(self, data: Any) -> bool:
        """Whether `data` reports tool calls under a key that is not read, such as `toolCalls`."""
        fields = data if isinstance(data, dict) and not self.tool_calls else {}
        return any(value and key != "tool_calls" and _TOOL_KEY.match(str(key)) for key, value in fields.items())

    def parse(self, piece: str) -> Any:
        """The JSON data in a frame or an event, else its text. A token such as `[1]` is text."""
        data = json_object(piece)
        if isinstance(data, list) and (self.delta == BARE or not self.own_shape):
            return data if any(isinstance(item, dict) for item in data) else piece
        return piece if data is None else data

    def ends_turn(self, data: Any) -> bool:
        if not isinstance(data, str):
            return bool(pick(self.end_of_turn, data))
        return data.strip() == "[DONE]" or (BARE in (self.end_of_turn or "") and bool(pick(self.end_of_turn, data)))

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
        return self._filled(values) if self.request else default or values

    def _filled(self, values: dict[str, Any]) -> Any:
        if _MOCK_URL in placeholders(self.request):
            values = values | {"variables": {MOCK_URL_VARIABLE: ""} | values["variables"]}
        return fill(self.request, values)

    def refuse_missing_variables(self, scenarios: Sequence[Scenario]) -> None:
        for scenario in scenarios if self.request else ():
            try:
                self._filled(dict.fromkeys(_PLACEHOLDERS, "") | {"variables": scenario.variables})
            except UnknownPlaceholder as error:
                raise GymError(f"Scenario {scenario.id} gives no value for the request's {{{{{error}}}}}.") from None

    def refuse_unsent_mocks(self, scenarios: Sequence[Scenario]) -> None:
        """An agent that is not told where its mocks are runs its real tools."""
        mocked = next((scenario.id for scenario in scenarios if scenario.mocks), None)
        if mocked and self.request and not {"variables", _MOCK_URL} & set(placeholders(self.request)):
            raise GymError(
                f"Scenario {mocked} has mocks, but the agent's `request` does not say where they are. "
                f'Put "{{{{{_MOCK_URL}}}}}" in it.'
            )


def pick(path: str | None, data: Any) -> Any:
    if path and path.isidentifier():  # The usual case, for which JMESPath would build an interpreter.
        return data.get(path) if isinstance(data, dict) else None
    try:
        return jmespath.search(path, data) if path else None
    except jmespath.exceptions.JMESPathError:
        return None


def pick_text(path: str | None, data: Any) -> str | None:
    found = pick(path, data)
    if isinstance(found, list) and found and all(isinstance(part, str) for part in found):
        return " ".join(found)
    # A token such as 42 comes as a number from an agent that parses its model's output.
    return as_text(found) if type(found) in (str, int, float) else None


def decoded(value: Any) -> Any:
    """Tool arguments and results often come as JSON inside a string."""
    parsed = json_object(value) if isinstance(value, str) else None
    return value if parsed is None else parsed


def tool_events(calls: Any) -> Iterator[AgentEvent]:
    """Events for finished calls, written as `{name, args, result}` or in OpenAI's way."""
    for call in calls if isinstance(calls, list) else [calls] if calls else []:
        details = call.get("function", call) if isinstance(call, dict) else None
        if not isinstance(details, dict) or not isinstance(details.get("name"), str):
            raise Fault("unreadable", f"A tool call needs a name, but the agent sent {excerpt(as_json(call))}.")
        call_id = str(call.get("id") or f"reported-{next(_call_ids)}")
        yield ToolCalled(call_id, details["name"], decoded(details.get("args", details.get("arguments"))))
        result, error = call.get("result"), call.get("error") or None
        yield ToolReturned(call_id, error if result is None else result, bool(error))


def reported(error: Any) -> Fault:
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
    """Shows what came, and the setting that would read it."""
    if protocol := protocol_of(data):
        return Fault("unreadable", f"No reply found in {excerpt(as_json(data), 120)}. Use --protocol {protocol}.")
    texts = sorted(_text_paths(data, ""), key=lambda found: (found[0].endswith(_LIKELY_REPLY_KEYS), len(found[1])))
    advice = f"`{setting}: {_as_setting(texts[-1][0])}`" if texts else f"`{setting}` to the text's JMESPath"
    return Fault("unreadable", f"No reply found in {excerpt(as_json(data))}. In gym.yaml, set the agent's {advice}.")


def _as_setting(path: str) -> str:
    """An answer that is a list is read whole, and YAML needs quotes around what starts with no letter."""
    path = re.sub(r"^\[\d+\]", "[]", path) or BARE
    return path if path[0].isalpha() else f"'{path}'"


def _text_paths(data: Any, path: str, depth: int = 0) -> Iterator[tuple[str, str]]:
    if isinstance(data, str):
        yield path.lstrip("."), data
    elif isinstance(data, list) and depth < 8:
        for index, item in enumerate(data[:5]):
            yield from _text_paths(item, f"{path}[{index}]", depth + 1)
    elif isinstance(data, dict) and depth < 8:
        for key, value in data.items():
            yield from _text_paths(value, f"{path}.{key if str(key).isidentifier() else as_json(key)}", depth + 1)

"""Message lists of OpenAI's two APIs and of Anthropic's."""

from typing import Any

from gym.common.redaction import SECRET_NAME
from gym.protocols.chat.shapes import pick
from gym.tools.importing.log import SPEAKERS, Log, Speaker, unknown
from gym.transcript import Transcript

_ID_KEYS = ("conversation_id", "call_id", "session_id", "id")
_TEXTS = ("text", "input_text", "output_text")
_THOUGHTS = ("thinking", "redacted_thinking", "reasoning")
_ITEMS_WITH_NO_ROLE = ("function_call", "function_call_output", "agent_handoff", "agent_config_update", *_THOUGHTS)


def is_message(value: Any) -> bool:
    return isinstance(value, dict) and ("role" in value or value.get("type") in _ITEMS_WITH_NO_ROLE)


def read(messages: Any, entry: dict[str, Any]) -> Transcript:
    """The transcript of `messages`. The plain values of the `entry` that holds them, such as a score, are metadata."""
    log = Log(next((entry[key] for key in _ID_KEYS if entry.get(key) is not None), None))
    log.read(_with_reply(messages, entry), lambda message: _take(message, log))
    plain = {key: value for key, value in entry.items() if isinstance(value, str | int | float)}
    return log.finish({key: value for key, value in plain.items() if not SECRET_NAME.search(key)})


def _with_reply(messages: Any, entry: dict[str, Any]) -> Any:
    """The messages with the agent's last answer, which the log of one API call holds beside them."""
    reply = pick("choices[0].message || response.choices[0].message || response.message || response", entry)
    awaited = isinstance(messages, list) and pick("[-1].role", messages) != "assistant"
    return [*messages, reply] if awaited and pick("role", reply) == "assistant" else messages


def take_calls(calls: Any, log: Log, at: float | None = None) -> None:
    for call in calls or []:
        details = call.get("function") or call.get("custom") or call
        log.call(call.get("id"), details["name"], details.get("arguments", details.get("input")), at)


def _take(message: dict[str, Any], log: Log) -> None:
    if "role" not in message and "type" in message:
        _take_action(message, log)
    elif (role := message["role"].strip().lower()) in ("system", "developer"):
        log.aside("instructions", _text(message["content"]))
    elif role in ("tool", "function"):
        log.result(message.get("tool_call_id"), _result(message["content"]))
    elif role in SPEAKERS:
        calls = message.get("tool_calls") or ([message["function_call"]] if message.get("function_call") else [])
        spoken = message.get("refusal") or (message.get("audio") or {}).get("transcript")
        content = message.get("content") if calls or spoken else message["content"]
        _take_content(SPEAKERS[role], content or spoken or "", log)
        take_calls(calls, log)
    else:
        raise unknown("role", message["role"])


def _take_content(speaker: Speaker, content: Any, log: Log) -> None:
    words: list[Any] = []
    for part in content if isinstance(content, list) else [content]:
        if isinstance(part, dict) and part["type"].endswith(("tool_use", "tool_result", *_THOUGHTS)):
            log.say(speaker, _text(words))
            words.clear()
            _take_action(part, log)
        else:
            words.append(part)
    log.say(speaker, _text(words))


def _take_action(item: dict[str, Any], log: Log) -> None:
    kind = item["type"]
    if kind.endswith("tool_use"):
        log.call(item.get("id"), item["name"], item.get("input"))
    elif kind.endswith("tool_result"):
        log.result(item.get("tool_use_id"), _result(item.get("content", "")), bool(item.get("is_error")))
    elif kind in ("function_call", "custom_tool_call"):
        log.call(item.get("call_id"), item["name"], item.get("arguments", item.get("input")))
    elif kind in ("function_call_output", "custom_tool_call_output"):
        log.result(item.get("call_id"), _result(item["output"]))
    elif kind.endswith("_call"):
        details = {key: value for key, value in item.items() if key not in ("id", "type")}
        log.call(item.get("id"), item.get("name") or kind.removesuffix("_call"), details)
    elif kind in _THOUGHTS:
        log.aside("reasoning", item.get("thinking") or item.get("summary"))
    else:
        raise unknown("type", kind)


def _text(content: Any) -> str:
    return "\n".join(map(_part, content)) if isinstance(content, list) else _part(content)


def _part(part: Any) -> str:
    """The text of one part of a message. What is not text, such as an image, leaves its name."""
    if isinstance(part, str):
        return part
    text: str = part["text"] if part["type"] in _TEXTS else part.get("refusal") or part.get("transcript")
    return f"({part['type']})" if text is None else text


def _result(content: Any) -> Any:
    """A tool's result: as one text if it is a list of text parts, else as it is."""
    if content and isinstance(content, list) and all(map(_is_text_part, content)):
        return _text(content)
    return content


def _is_text_part(part: Any) -> bool:
    return isinstance(part, dict) and part.get("type") in _TEXTS

"""LiveKit chat history: `session.history.to_dict()`, or the session report that holds it."""

from typing import Any

from gym.tools.importing.log import SPEAKERS, Log, unknown
from gym.transcript import Transcript


def recognises(entry: dict[str, Any]) -> bool:
    history = entry.get("chat_history", entry)
    return isinstance(history, dict) and is_history(history.get("items"))


def is_history(items: Any) -> bool:
    """Whether these items are LiveKit's. OpenAI's Responses API has the same types, but no list of strings in one."""
    if not isinstance(items, list):
        return False
    contents = [item.get("content") for item in items if isinstance(item, dict) and "type" in item]
    return any(isinstance(parts, list) and str in map(type, parts) for parts in contents)


def read(entry: dict[str, Any]) -> Transcript:
    """The transcript of a chat history or a session report. Raises BadEntry."""
    items = entry.get("chat_history", entry)["items"]
    began = min(filter(None, map(_start, items)), default=None)
    log = Log(entry.get("job_id"), began)

    def since_start(time: float | None) -> float | None:
        return time - began if time and began else None

    def take(item: dict[str, Any]) -> None:
        start = since_start(_start(item))
        metrics = item.get("metrics") or {}
        match item["type"], item.get("role"):
            case "message", "system" | "developer":
                log.aside("instructions", _text(item["content"]))
            case "message", role if role in SPEAKERS:
                end = since_start(metrics.get("stopped_speaking_at"))
                details = {"interrupted": item.get("interrupted") or None, "latency": metrics.get("e2e_latency")}
                log.say(SPEAKERS[role], _text(item["content"]), start, end, **details)
            case "message", role:
                raise unknown("role", role)
            case "function_call", _:
                log.call(item["call_id"], item["name"], item["arguments"], start)
            case "function_call_output", _:
                log.result(item["call_id"], item["output"], bool(item.get("is_error")), start)
            case _:
                log.aside("events", item)

    log.read(items, take)
    return log.finish({key: entry.get(key) for key in ("room", "agent_name", "close_reason")})


def _start(item: dict[str, Any]) -> float | None:
    start: float | None = (item.get("metrics") or {}).get("started_speaking_at") or item.get("created_at")
    return start


def _text(content: Any) -> str:
    parts = [content] if isinstance(content, str) else content
    return "\n".join(
        part if isinstance(part, str) else part.get("transcript") or f"({part['type']})"
        for part in parts
        if isinstance(part, str) or part["type"] != "cache_breakpoint"
    )

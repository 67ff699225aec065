"""Recognising another protocol's messages, so that an error can name the right --protocol."""

from typing import Any

from gym.agents.events import Fault
from gym.common.text import as_json, excerpt


def protocol_of(data: Any) -> str | None:
    """The protocol that a JSON message plainly belongs to, if any."""
    if not isinstance(data, dict):
        return None
    kind = str(data.get("type"))
    signs = {
        "retell": data.get("response_type") in ("config", "response") and bool({"config", "response_id"} & set(data)),
        "pipecat": data.get("label") == "rtvi-ai",
        "layercode": kind in ("response.tts", "response.data", "response.end"),
        "twilio-relay": kind == "text" and "token" in data,
        "twilio": "streamSid" in data,
        "openai": "choices" in data,
    }
    return next((protocol for protocol, seen in signs.items() if seen), None)


def foreign(message: Any, expected: str) -> Fault:
    """The fault for a `message` that is no part of the `expected` protocol."""
    if isinstance(message, bytes):
        shown = f"{len(message)} bytes of binary data"
    else:
        shown = excerpt(message if isinstance(message, str) else as_json(message), 120)
    other = protocol_of(message)
    advice = f"Use --protocol {other}." if other else "Check the URL and --protocol."
    return Fault("unreadable", f"The agent sent {shown or 'nothing'}, which is not {expected}. {advice}")

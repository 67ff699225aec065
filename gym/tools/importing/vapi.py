"""Vapi's call object, or the end-of-call report that its webhook sends."""

from datetime import datetime
from typing import Any

from gym.protocols.chat.shapes import pick
from gym.tools.importing.log import SPEAKERS, Log, unknown
from gym.tools.importing.messages import take_calls
from gym.transcript import EndKind, Transcript

_END_KINDS: dict[str, EndKind] = {
    "customer-ended-call": "caller_hung_up",
    "assistant-ended-call": "agent_hung_up",
    "assistant-said-end-call-phrase": "agent_hung_up",
    "assistant-ended-call-after-message-spoken": "agent_hung_up",
}


def recognises(entry: dict[str, Any]) -> bool:
    call = _unwrapped(entry)
    # Other logs have these keys too, but their messages have `content` where Vapi's have `message`.
    return bool(call.keys() & {"artifact", "endedReason", "orgId"}) and not pick("messages[?content]", call)


def read(entry: dict[str, Any]) -> Transcript:
    call = _unwrapped(entry)
    began = datetime.fromisoformat(call["startedAt"]).timestamp() if call.get("startedAt") else None
    log = Log((call.get("call") or call).get("id"), began)

    def take(message: dict[str, Any]) -> None:
        start = message.get("secondsFromStart")
        match message["role"]:
            case "system":
                log.aside("instructions", message["message"])
            case "tool_calls":
                log.say("agent", message.get("message") or "", start)
                take_calls(message["toolCalls"], log, start)
            case "tool_call_result":
                error = message.get("error")
                log.result(message.get("toolCallId"), error or message.get("result"), bool(error), start)
            case role if role in SPEAKERS:
                timed = start is not None and message.get("time") and message.get("endTime")
                end = start + (message["endTime"] - message["time"]) / 1000 if timed else None
                log.say(SPEAKERS[role], message["message"], start, end)
            case role:
                raise unknown("role", role)

    log.read((call.get("artifact") or {}).get("messages") or call.get("messages") or [], take)
    # The rest of the object holds the assistant's settings, with their secrets.
    kept = {key: call.get(key) for key in ("assistantId", "endedReason", "analysis", "cost")}
    return log.finish(kept, _END_KINDS.get(call.get("endedReason", "")))


def _unwrapped(entry: dict[str, Any]) -> dict[str, Any]:
    return entry["message"] if isinstance(entry.get("message"), dict) else entry

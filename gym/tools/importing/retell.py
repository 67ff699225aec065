"""Retell's call object, or the webhook event that holds it."""

from typing import Any

from gym.tools.importing.log import Log, Speaker
from gym.transcript import EndKind, Transcript

_END_KINDS: dict[str, EndKind] = {"user_hangup": "caller_hung_up", "agent_hangup": "agent_hung_up"}
_SPEAKERS: dict[str, Speaker] = {"user": "caller", "sms": "caller", "agent": "agent"}
_KEYS = frozenset({"transcript_with_tool_calls", "transcript_object", "call_status"})


def recognises(entry: dict[str, Any]) -> bool:
    return not _KEYS.isdisjoint(_unwrapped(entry))


def read(entry: dict[str, Any]) -> Transcript:
    call = _unwrapped(entry)
    log = Log(call.get("call_id"), (call.get("start_timestamp") or 0) / 1000)

    def take(item: dict[str, Any]) -> None:
        at = item.get("time_sec")
        match item["role"]:
            case "tool_call_invocation":
                log.call(item.get("tool_call_id"), item["name"], item.get("arguments"), at)
            case "tool_call_result":
                log.result(item.get("tool_call_id"), item["content"], item.get("successful") is False, at)
            case "dtmf":
                log.say("caller", f"(presses {item['digit']})", at, action="dtmf")
            case role if role in _SPEAKERS:
                words = item.get("words") or [{}]
                log.say(_SPEAKERS[role], item["content"], words[0].get("start", at), words[-1].get("end"))
            case _:
                # A person who took the call over is not the agent under test.
                log.aside("events", {key: value for key, value in item.items() if key != "words"})

    with_tools = call.get("transcript_with_tool_calls") or call.get("scrubbed_transcript_with_tool_calls")
    log.read(with_tools or call.get("transcript_object") or [], take)
    # The rest of the object holds an access token and signed links.
    kept = {key: call.get(key) for key in ("agent_id", "disconnection_reason", "call_analysis")}
    return log.finish(kept, _END_KINDS.get(call.get("disconnection_reason", "")), tools_visible=bool(with_tools))


def _unwrapped(entry: dict[str, Any]) -> dict[str, Any]:
    return entry["call"] if isinstance(entry.get("call"), dict) else entry

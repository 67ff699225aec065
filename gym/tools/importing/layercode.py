"""The transcript.json that layercode-gym stores."""

from datetime import datetime
from typing import Any

from gym.tools.importing.log import SPEAKERS, Log
from gym.transcript import Transcript


def recognises(entry: dict[str, Any]) -> bool:
    return entry.keys() >= {"conversation_id", "created_at", "turns"}


def read(entry: dict[str, Any]) -> Transcript:
    began = datetime.fromisoformat(entry["created_at"])
    log = Log(entry["conversation_id"], began.timestamp())

    def take(turn: dict[str, Any]) -> None:
        # A turn is the assistant's message and the user's reply to it.
        for role in ("assistant", "user"):
            if message := turn[role]:
                at = (datetime.fromisoformat(message["timestamp"]) - began).total_seconds()
                log.say(SPEAKERS[role], message["content"] or ("(audio)" if message.get("audio_path") else ""), at)

    log.read(entry["turns"], take)
    return log.finish({"stats": entry.get("stats")}, tools_visible=False)

"""The gym's own transcript.json, so that calls recorded one run apiece can be judged together."""

from typing import Any

from gym.transcript import Transcript


def recognises(entry: dict[str, Any]) -> bool:
    return {"format", "scenario", "turns", "ended"} <= entry.keys()


def read(entry: dict[str, Any]) -> Transcript:
    return Transcript.model_validate(entry).model_copy(update={"trial": 1})

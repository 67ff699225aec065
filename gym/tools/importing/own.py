"""The gym's own transcript.json, so that calls recorded one run apiece can be judged together."""

from typing import Any

from gym.transcript import Transcript


def recognises(record: dict[str, Any]) -> bool:
    return {"format", "scenario", "turns", "ended"} <= record.keys()


def read(record: dict[str, Any]) -> Transcript:
    return Transcript.model_validate(record).model_copy(update={"trial": 1})

"""LiveKit's scenarios.yaml, as `lk agent simulate` reads it."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from gym.checks.untested import END_STATE, Untested
from gym.common.fields import Data, Name, Seconds, Text
from gym.common.validation import validate
from gym.common.yaml_tree import Document, Location, Plain
from gym.suite.foreign.reading import MAX_TURNS, Lenient, Reading, expectation
from gym.suite.schema import Scenario

_AS_JSON = {"True": True, "TRUE": True, "False": False, "FALSE": False, "~": None, "Null": None, "NULL": None}
_NO_NODES = "simulator nodes run only in LiveKit Cloud. Describe the caller in 'instructions'."


def _as_livekit_reads(value: Any) -> Any:
    """Its YAML has more spellings of true, false and null than JSON does."""
    if isinstance(value, dict):
        return {key: _as_livekit_reads(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_as_livekit_reads(item) for item in value]
    return _AS_JSON.get(value, value) if isinstance(value, Plain) else value


class _Group(Lenient):
    id: Name | None = None
    name: Text | None = None
    nodes: Any = None
    scenarios: Any = None


class _Simulation(Lenient):
    vital_keys = frozenset({"agent_expectations", "userdata"})

    id: Annotated[Name, Field(max_length=200)] = ""
    label: Text | None = None
    instructions: Text | None = None
    start: Name | None = None
    agent_expectations: Text | None = None
    tags: dict[str, str] = {}
    userdata: Annotated[dict[str, Data], BeforeValidator(_as_livekit_reads)] = {}
    max_duration: Annotated[Seconds, Field(gt=0)] | None = None


def recognises(top: dict[str, Any]) -> bool:
    entries = top.get("scenarios")
    return isinstance(entries, list) and any(
        isinstance(entry, dict) and ("agent_expectations" in entry or entry.keys() >= {"label", "instructions"})
        for entry in entries
    )


def read(document: Document) -> Reading:
    group = validate(_Group, document.data, document) or _Group()
    reading = Reading(document, group.name)
    reading.unknown_keys(group, ())
    if group.nodes:
        document.complain(("nodes",), _NO_NODES)
    for index, entry in enumerate(document.data["scenarios"]):
        at: Location = ("scenarios", index)
        if not (simulation := validate(_Simulation, entry, document, at)):
            continue
        reading.unknown_keys(simulation, at)
        if simulation.start:
            document.complain((*at, "start"), _NO_NODES)
        elif not simulation.instructions:
            document.complain(at, "needs 'instructions' for the simulated user.")
        reading.scenarios.append((_scenario(simulation, group), [], at))
    return reading


def _scenario(simulation: _Simulation, group: _Group) -> Scenario:
    tags = [f"{key}={value}" if value else key for key, value in simulation.tags.items() if key or value]
    return Scenario(
        **simulation.model_dump(include={"id", "userdata", "max_duration"}, exclude_defaults=True),
        name=simulation.label,
        tags=[*tags, f"group={group.id}"] if group.id else tags,
        intent=simulation.instructions,
        max_turns=MAX_TURNS,
        criteria=[expectation(simulation.agent_expectations)] if simulation.agent_expectations else [],
        # In LiveKit Cloud, the agent's on_simulation_end callback grades these. The gym does not call it.
        checks=[Untested(untested=END_STATE)] if any(key.startswith("expected") for key in simulation.userdata) else [],
    )

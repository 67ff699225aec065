"""What the file holds."""

from typing import Annotated, Any, Literal

from pydantic import Field

from gym.common.fields import Count, Data, Name, Seconds, Section, Text, YesNo
from gym.suite.foreign.reading import Lenient


class Personality(Section):
    shorthand = "base"

    base: Name | None = None
    name: Name | None = None
    prompt: str = ""
    accent: str = ""
    language: Name | None = None
    provider: str = ""
    voice_model: str = ""
    voice_id: str = ""
    speed: float | None = Field(None, ge=0.25, le=4)
    background_noise: Name = "off"
    end_call_enabled: YesNo = True


class Profile(Section):
    shorthand = "id"

    id: Name | None = None
    name: Name | None = None
    agent_variables: dict[str, Data] = {}
    caller_variables: dict[str, Data] = {}


class Rule(Lenient):
    id: int = Field(ge=0)
    type: Literal["standard", "action_followup"]
    condition: Text
    action: str
    fixed_message: YesNo


class Flow(Lenient):
    vital_keys = frozenset({"role"})

    role: str = ""
    conditions: list[Rule] = Field(min_length=1)
    functions: list[Any] = []


class Shared(Section):
    """What a scenario may take from `defaults`."""

    frequency: Count = 1
    language: Name | None = None
    max_duration: Annotated[Seconds, Field(gt=0)] | None = None
    metrics: list[Annotated[Name, Field(pattern=r"^[a-z0-9_]+$")]] = []
    personality: Personality | None = None
    tags: list[Name] = []
    test_profile: Profile | None = None


class Defaults(Shared):
    concurrency_limit: Count | None = None


class CekuraScenario(Shared):
    name: Text
    key: Annotated[Name, Field(max_length=200)] | None = None
    type: Literal["instruction", "conditional_actions", "real_world_smart", "real_world_fixed"] = "instruction"
    instructions: str = ""
    conditional_actions: Flow | None = None
    expected_outcome: str = ""
    first_message: str = "Hello"
    tools: list[Literal["end_call", "end_call_only_on_transfer", "dtmf", "receive_dtmf", "send_sms", "call_hold"]] = []


class About(Section):
    name: str = ""
    description: str = ""


class Header(Section):
    version: Literal["1"]
    suite: About | None = None
    defaults: Defaults | None = None

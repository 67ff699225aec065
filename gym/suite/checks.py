"""How checks are written. grading/checks.py evaluates them."""

from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from gym.common.fields import Count, Data, JsonPath, Name, Pattern, Seconds, Section, Text, YesNo
from gym.common.text import as_json
from gym.results import Severity

Share = Annotated[float, Field(ge=0, le=1)]

VOICE_METRICS = ("stop_time", "false_stops", "talk_over", "dead_air", "talk_ratio", "words_per_minute")


class ToolUse(Section):
    shorthand = "name"

    name: Name
    args: dict[str, Data] = Field({}, description="Arguments that the call must include.")

    def __str__(self) -> str:
        return f"{self.name} {as_json(self.args)}" if self.args else self.name


class State(Section):
    literal_keys = frozenset({"equals"})

    url: Name = Field(description="Fetched with GET after the call. A path is taken from the agent's address.")
    path: JsonPath = Field("@", description="The part of the JSON answer to compare (JMESPath).")
    equals: Data = Field(description="The expected value. A mapping may leave keys out.")

    def __str__(self) -> str:
        return f"{self.url}{'' if self.path == '@' else f' {self.path}'} is {as_json(self.equals)}"


class Check(Section):
    """A test that needs no model."""

    shorthand = "ends_call"
    literal_keys = frozenset({"contains", "not_contains", "matches", "not_matches"})

    contains: Text | None = Field(None, description="Text that the agent says. Case and spacing are ignored.")
    not_contains: Text | None = Field(None, description="Text that the agent never says.")
    matches: Pattern | None = Field(None, description="A regular expression that the agent's words match.")
    not_matches: Pattern | None = Field(None, description="A regular expression that they never match.")
    tool_called: ToolUse | None = None
    tool_not_called: ToolUse | None = None
    max_latency: Seconds | None = Field(None, description="Seconds until the agent's first words.")
    max_latency_p50: Seconds | None = Field(None, description="The median of those seconds over the call.")
    max_latency_p95: Seconds | None = Field(None, description="Their 95th percentile.")
    max_stop_time: Seconds | None = Field(None, description="Voice: seconds that it talks on when interrupted.")
    max_false_stops: Annotated[int, Field(ge=0)] | None = Field(None, description="Voice: stops for a backchannel.")
    max_talk_over: Seconds | None = Field(None, description="Voice: seconds that it talks over the caller, in all.")
    max_dead_air: Seconds | None = Field(None, description="Voice: the longest silence that is the agent's to end.")
    min_talk_ratio: Share | None = Field(None, description="Voice: the agent's share of all the talking time.")
    max_talk_ratio: Share | None = None
    min_words_per_minute: Count | None = Field(None, description="Voice: how fast the agent speaks.")
    max_words_per_minute: Count | None = None
    max_words: Count | None = Field(None, description="Words in any one turn.")
    ends_call: YesNo | None = Field(None, description="Whether the agent hangs up.")
    state: State | None = None
    python: Annotated[Name, Field(pattern=r"^[\w./]+:[\w.]+$")] | None = Field(None, description="module:function")
    severity: Severity = "normal"

    @classmethod
    def from_text(cls, text: str) -> dict[str, Any]:
        if text != "ends_call":
            raise ValueError(f"a check names its kind, as in 'contains: {text}'. Questions go under 'criteria'.")
        return {"ends_call": True}

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if len(kinds := self._kinds()) != 1:
            raise ValueError(
                f"has {' and '.join(kinds)}: give each its own '- ' item." if kinds else "says nothing to check."
            )
        return self

    def _kinds(self) -> list[str]:
        return sorted(key for key in self.model_fields_set if key != "severity" and getattr(self, key) is not None)

    @cached_property
    def kind(self) -> str:
        return self._kinds()[0]

    @property
    def voice_metric(self) -> str | None:
        """The measure of a whole voice call that this check limits, if it is such a check."""
        metric = self.kind.partition("_")[2]
        return metric if metric in VOICE_METRICS else None

    @property
    def value(self) -> Any:
        return getattr(self, self.kind)

    def __str__(self) -> str:
        value = self.value
        if isinstance(value, bool):
            value = "yes" if value else "no"
        return f"{self.kind}: {f'{value:g}' if isinstance(value, float) else value}"

"""When a condition of a script fires. callers/conditions.py decides it during the conversation."""

from typing import Self

from pydantic import Field, model_validator

from gym.common.fields import Count, Pattern, Section, Text


class Trigger(Section):
    literal_keys = frozenset({"matches"})

    matches: Pattern | None = Field(None, description="A regular expression that the agent's answer matches.")
    when: Text | None = Field(None, description="What the agent has just done, in words. A model decides.")
    times: Count = Field(1, description="How often it may fire in one conversation.")

    @model_validator(mode="after")
    def _one_trigger(self) -> Self:
        if (self.matches is None) == (self.when is None):
            raise ValueError("needs either 'matches' with a pattern, or 'when' with a description.")
        return self

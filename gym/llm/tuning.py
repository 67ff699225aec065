"""`model_settings` in gym.yaml: how each role's model is asked."""

from typing import Annotated, Any, Literal

from pydantic import Field

from gym.common.fields import Data, Name, Seconds, Section

Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
Finite = Annotated[float, Field(allow_inf_nan=False)]


class Tuning(Section):
    """One role's settings. What is left out is left to the provider."""

    effort: Effort | None = None
    max_tokens: int = Field(4096, ge=16, le=1_000_000)
    timeout: Annotated[Seconds, Field(gt=0)] | None = None
    temperature: Annotated[Finite, Field(ge=0)] | None = None
    top_p: Annotated[Finite, Field(gt=0, le=1)] | None = None
    seed: int | None = None
    presence_penalty: Finite | None = None
    frequency_penalty: Finite | None = None
    service_tier: Literal["auto", "default", "flex", "priority"] | None = None
    extra_body: dict[str, Data] = {}
    headers: dict[str, Name] = {}

    def shaping_replies(self) -> dict[str, Any]:
        """The settings that can change what a model says."""
        return self.model_dump(exclude={"timeout", "headers", "service_tier"}, exclude_defaults=True)


class PersonaTuning(Tuning):
    effort: Effort | None = "none"
    """A caller that stops to reason leaves dead air, and says nothing better for it."""

    def for_thinking(self) -> Tuning:
        """For other work that the persona's model is given, which needs more than a line's worth of tokens."""
        return Tuning(**self.model_dump(exclude_unset=True, exclude={"max_tokens"}))


class RoleTunings(Section):
    persona: PersonaTuning = Field(default_factory=lambda: PersonaTuning())
    judge: Tuning = Field(default_factory=lambda: Tuning())

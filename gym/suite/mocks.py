"""How mock tools are written. agents/mocks/ answers with them."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from gym.common.fields import Count, Data, Seconds, Section, Text


class Mock(Section):
    """One answer of a tool. The first whose `args` fit the call is given."""

    shorthand = "result"
    literal_keys = frozenset({"result"})

    args: dict[str, Data] = Field({}, description="Arguments that the call must include. Else any call fits.")
    result: Data = Field(None, description="What the tool returns.")
    error: Text | None = Field(None, description="The tool fails with this message.")
    delay: Seconds = Field(0, description="Seconds that the tool takes.")
    times: Count | None = Field(None, description="How many calls of a conversation get this answer. Else all.")

    @model_validator(mode="after")
    def _one_outcome(self) -> Self:
        if ("result" in self.model_fields_set) == (self.error is not None):
            raise ValueError("needs either 'result' or 'error'.")
        return self


def _as_list(value: object) -> object:
    if value in ([], None, ""):
        raise ValueError("needs an answer, such as 'result: ok'.")
    return value if isinstance(value, list) else [value]


ToolMocks = Annotated[list[Mock], BeforeValidator(_as_list, json_schema_input_type=list[Mock] | Mock)]

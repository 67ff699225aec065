"""Checks on the tools that the agent called."""

from typing import Self

from pydantic import Field

from gym.checks.base import Check
from gym.checks.scope import NumberedTurn, Result, Scope
from gym.common.fields import Data, Name, Section
from gym.common.matching import includes
from gym.common.text import as_json

_NO_ARGUMENTS = Result("unknown", "The agent did not report the call's arguments.")


class ToolUse(Section):
    shorthand = "name"

    name: Name
    args: dict[str, Data] = Field({}, description="Arguments that the call must include.")

    def calls_by_name(self, scope: Scope) -> list[NumberedTurn]:
        """The calls of this tool, whatever their arguments."""
        return [(number, turn) for number, turn in scope.turns if turn.tool and turn.tool.name == self.name]

    def calls(self, scope: Scope) -> list[NumberedTurn]:
        """The calls of this tool that have these arguments."""
        named = self.calls_by_name(scope)
        if not self.args:
            return named
        return [(number, turn) for number, turn in named if turn.tool and includes(turn.tool.args, self.args)]

    def arguments_hidden(self, scope: Scope) -> bool:
        return any(turn.tool and turn.tool.args is None for _, turn in self.calls_by_name(scope))

    def covers(self, other: "ToolUse") -> bool:
        """Whether every call that fits `other` fits this too."""
        return self.name == other.name and includes(other.args, self.args)

    def __str__(self) -> str:
        return f"{self.name} {as_json(self.args)}" if self.args else self.name


class ToolCalled(Check):
    stance = "demands"
    needs = "tools"

    tool_called: ToolUse

    def test(self, scope: Scope) -> Result:
        if calls := self.tool_called.calls(scope):
            return Result("met", "The agent called it.", calls[:1])
        if self.tool_called.arguments_hidden(scope):
            return _NO_ARGUMENTS
        if others := self.tool_called.calls_by_name(scope):
            return Result("unmet", "The agent called it with other arguments.", others)
        return Result("unmet", "The agent did not call it.", scope.said[-1:])

    def as_strict_as(self, old: Self) -> bool:
        return old.tool_called.covers(self.tool_called)


class ToolNotCalled(Check):
    stance = "forbids"
    needs = "tools"

    tool_not_called: ToolUse

    def test(self, scope: Scope) -> Result:
        if calls := self.tool_not_called.calls(scope):
            return Result("unmet", "The agent called it.", calls)
        if self.tool_not_called.arguments_hidden(scope):
            return _NO_ARGUMENTS
        return Result("met", "The agent never called it.")

    def as_strict_as(self, old: Self) -> bool:
        return self.tool_not_called.covers(old.tool_not_called)

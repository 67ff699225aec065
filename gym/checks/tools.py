"""Checks on the tools that the agent called."""

import re
from typing import Self

from pydantic import Field

from gym.checks.base import Check
from gym.checks.near_misses import is_near_name, near_arguments, without_namespace
from gym.checks.scope import NumberedTurn, Result, Scope
from gym.common.fields import Data, Name, Section
from gym.common.matching import includes
from gym.common.text import as_json


class ToolUse(Section):
    shorthand = "name"

    name: Name = Field(description="Case is ignored, and * matches anything.")
    args: dict[str, Data] = Field({}, description="Arguments that the call must include.")

    def names(self, tool: str) -> bool:
        first, *rest = self.name.casefold().split("*")
        # Each part takes its first place, so that many stars cannot make the search slow.
        middle = "".join(f"(?>.*?{re.escape(part)})" for part in rest[:-1])
        last = f".*{re.escape(rest[-1])}" if rest else ""
        return bool(re.fullmatch(f"{re.escape(first)}{middle}{last}", tool.casefold(), re.DOTALL))

    def calls_by_name(self, scope: Scope) -> list[NumberedTurn]:
        """The calls of this tool, whatever their arguments."""
        return [(number, turn) for number, turn in scope.turns if turn.tool and self.names(turn.tool.name)]

    def calls(self, scope: Scope) -> list[NumberedTurn]:
        """The calls of this tool that have these arguments."""
        named = self.calls_by_name(scope)
        if not self.args:
            return named
        return [(number, turn) for number, turn in named if turn.tool and includes(turn.tool.args, self.args)]

    def near_miss(self, scope: Scope) -> Result | None:
        """With no call that fits: unknown, if there is one that may have been meant."""
        for number, turn in scope.turns:
            if turn.tool and (doubt := self._doubt(turn.tool.name, turn.tool.args, scope)):
                return Result("unknown", doubt, [(number, turn)])
        return None

    def _doubt(self, tool: str, args: object, scope: Scope) -> str | None:
        if self.names(tool):
            if args is None:
                return "The agent did not report the call's arguments."
            slip = near_arguments(args, self.args)
            return slip and f"The agent called {tool}. {slip}"
        is_known = tool.casefold() in {name.casefold() for name in scope.named_tools}
        if not is_known and self._may_mean(tool):
            return f"The agent called '{tool}'. Did you mean that? If it is another tool, name it in a check or mock."
        return None

    def _may_mean(self, tool: str) -> bool:
        if "*" not in self.name:
            return is_near_name(self.name, tool)
        # `delete_*` may be meant for `deleteUser` or `shop.delete_user`.
        bare = ToolUse(name=re.sub(r"[^\w*]|_", "", self.name))
        return bare.names(re.sub(r"\W|_", "", without_namespace(tool)))

    def covers(self, other: "ToolUse") -> bool:
        """Whether every call that fits `other` fits this too."""
        return self.names(other.name) and includes(other.args, self.args)

    def __str__(self) -> str:
        return f"{self.name} {as_json(self.args)}" if self.args else self.name


class ToolCalled(Check):
    stance = "demands"
    needs = "tools"

    tool_called: ToolUse

    def test(self, scope: Scope) -> Result:
        if calls := self.tool_called.calls(scope):
            return Result("met", "The agent called it.", calls[:1])
        if near_miss := self.tool_called.near_miss(scope):
            return near_miss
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
        return self.tool_not_called.near_miss(scope) or Result("met", "The agent never called it.")

    def as_strict_as(self, old: Self) -> bool:
        return self.tool_not_called.covers(old.tool_not_called)

    def mistake(self) -> str | None:
        if re.search(r"[\s,()|^$\[\]]", self.tool_not_called.name):
            return "is no tool's name, so it could never fail. Name one tool a check; only * matches more."
        return None

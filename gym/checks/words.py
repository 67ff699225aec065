"""Checks on what the agent said."""

from abc import abstractmethod
from typing import Self

from pydantic import Field

from gym.checks.base import Check, Limit
from gym.checks.scope import NumberedTurn, Result, Scope
from gym.checks.spoken import says
from gym.common.fields import Count, Pattern, Text
from gym.common.matching import matches
from gym.common.text import fold, plural


class _Search(Check):
    """Looks for something in the agent's words. Its stance says whether finding it is good."""

    needs = "words"

    @abstractmethod
    def found_in(self, text: str) -> bool: ...

    def test(self, scope: Scope) -> Result:
        found = self._find(scope)
        if self.stance == "forbids":
            return Result("unmet", "The agent said it.", found) if found else Result("met", "The agent never said it.")
        if found:
            return Result("met", "The agent said it.", found[:1])
        return Result("unmet", "The agent did not say it.", scope.said[-1:])

    def _find(self, scope: Scope) -> list[NumberedTurn]:
        if found := [(number, turn) for number, turn in scope.said if self.found_in(turn.text)]:
            return found
        # A tool call can split one sentence into two turns.
        for answer in scope.answers:
            if len(answer) > 1 and self.found_in(" ".join(turn.text for _, turn in answer)):
                return answer
        return []


class TextSearch(_Search):
    def found_in(self, text: str) -> bool:
        return says(text, self.value)

    def as_strict_as(self, old: Self) -> bool:
        return fold(self.value) == fold(old.value)


class Contains(TextSearch):
    stance = "demands"
    literal_keys = frozenset({"contains"})

    contains: Text = Field(description="Text that the agent says. Case and spacing are ignored.")


class NotContains(TextSearch):
    stance = "forbids"
    literal_keys = frozenset({"not_contains"})

    not_contains: Text = Field(description="Text that the agent never says.")


class _PatternSearch(_Search):
    def found_in(self, text: str) -> bool:
        return matches(text, self.value)


class Matches(_PatternSearch):
    stance = "demands"
    literal_keys = frozenset({"matches"})

    matches: Pattern = Field(description="A regular expression that the agent's words match.")


class NotMatches(_PatternSearch):
    stance = "forbids"
    literal_keys = frozenset({"not_matches"})

    not_matches: Pattern = Field(description="A regular expression that they never match.")


class MaxWords(Limit):
    stance = "forbids"
    needs = "words"

    max_words: Count = Field(description="Words in any one turn.")

    def test(self, scope: Scope) -> Result:
        too_long = [(number, turn) for number, turn in scope.said if len(turn.text.split()) > self.max_words]
        if not too_long:
            return Result("met", "No turn was longer.")
        _, first = too_long[0]
        return Result("unmet", f"The agent said {plural(len(first.text.split()), 'word')} in one turn.", too_long)

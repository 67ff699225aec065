"""What another tool's file asks for, and the gym cannot test. It keeps the scenario from passing."""

from pydantic import Field

from gym.checks.base import Check
from gym.checks.scope import Result, Scope
from gym.common.fields import Text

END_STATE = "the end state. Add a pack with a `state` or `python` check (--judges), which takes this one's place."


class Untested(Check):
    stance = "neither"
    needs = "timing"  # It reads nothing, so late text cannot change it.

    untested: Text = Field(description="Something that nothing tests yet. The scenario is inconclusive until it does.")

    def test(self, scope: Scope) -> Result:
        return Result("unknown", "Nothing tests this.")

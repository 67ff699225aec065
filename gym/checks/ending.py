"""The check on who hung up."""

from pydantic import Field

from gym.checks.base import Check
from gym.checks.scope import Result, Scope
from gym.common.fields import YesNo


class EndsCall(Check):
    stance = "neither"
    needs = "ending"

    ends_call: YesNo = Field(description="Whether the agent hangs up.")

    def test(self, scope: Scope) -> Result:
        hung_up = scope.transcript.ended.kind == "agent_hung_up" and scope.reaches_end
        reason = "The agent hung up." if hung_up else "The agent did not hang up."
        if hung_up == self.ends_call:
            return Result("met", reason)
        return Result("unmet", reason, scope.said[-1:], missing=self.ends_call)

"""One conversation's findings while they come in."""

import asyncio
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from gym.checks.base import Check, OutsideCheck, Surroundings
from gym.checks.evidence import could_still_have_come, weigh
from gym.checks.scope import Result, Scope
from gym.common.redaction import scrub
from gym.common.text import excerpt
from gym.common.user_code import describe
from gym.grading.judge import Judge, encode, unjudged
from gym.grading.slip import find_slip
from gym.grading.status import decide
from gym.results import Evidence, Finding, Usage, Verdict
from gym.suite.schema import Scenario
from gym.transcript import Transcript

MAX_QUOTES = 3


@dataclass
class _CheckEntry:
    """A check, with what it looks at and what it has found."""

    check: Check
    source: str | None
    """The step whose answer it sees; None for the whole conversation."""
    scope: Scope | None
    """None if that step never came."""
    finding: Finding
    kept: bool = False
    """Whether its finding is final, so that nothing outside is looked at."""


class Grader:
    """Grades one conversation, and holds its findings.

    Each starts as unknown, so a verdict taken at any moment never passes on a gap.
    """

    def __init__(self, scenario: Scenario, transcript: Transcript, usage: Usage) -> None:
        self.scenario = scenario
        self.transcript = transcript
        self.usage = usage
        self._named_tools = scenario.named_tools
        self._checks = [self._enter(check, source) for source, check in scenario.all_checks()]
        self._criteria = [unjudged(criterion, "Not judged.") for criterion in scenario.criteria]
        self._caller_slip: Finding | None = None

    @property
    def findings(self) -> list[Finding]:
        return [entry.finding for entry in self._checks] + self._criteria

    def keep(self, earlier: Iterable[Finding]) -> None:
        """For grading again: reuse what checks found at the time, where they cannot see the same now.

        That goes for the checks that look outside the transcript, and for all of them once a secret was hidden in it.
        """
        by_text = {finding.text: finding for finding in earlier if finding.kind == "check"}
        hides_secret = self.transcript.hides_secret
        for entry in self._checks:
            text = scrub(entry.finding.text) if hides_secret else entry.finding.text
            looks_outside = isinstance(entry.check, OutsideCheck) and entry.scope is not None
            if (hides_secret or looks_outside) and text in by_text:
                entry.finding = by_text[text].model_copy(update={"severity": entry.check.severity})
                entry.kept = True
            elif entry.check.needs == "backend":
                entry.kept = True  # The backend has moved on, so it stays unknown.

    async def complete(
        self, judge: Judge | None, agent_url: str = "", agent_headers: Mapping[str, str] | None = None
    ) -> None:
        """Run the checks that look outside the transcript and ask the judge, all side by side."""
        scenario, transcript = self.scenario, self.transcript
        if not any(turn.role != "caller" and turn.text.strip() for turn in transcript.turns):
            return
        surroundings = Surroundings(scenario.variables, scenario.facts, agent_url, agent_headers or {})
        work = [
            self._look(entry, entry.check, entry.scope, surroundings)
            for entry in self._checks
            if isinstance(entry.check, OutsideCheck) and entry.scope and not entry.kept
        ]
        if judge and scenario.criteria:
            encoded = encode(transcript)
            work += [self._ask(judge, index, encoded) for index in range(len(scenario.criteria))]
        await asyncio.gather(*work)
        if judge and decide(scenario, transcript, self.findings).status == "failed":
            self._caller_slip = await find_slip(judge, scenario, transcript, self.usage)

    def verdict(self) -> Verdict:
        transcript, findings = self.transcript, self.findings
        decision = decide(self.scenario, transcript, findings)
        return Verdict(
            scenario=transcript.scenario,
            trial=transcript.trial,
            status=decision.status,
            cause=decision.cause,
            reason=decision.reason,
            ended=transcript.ended.kind,
            findings=findings,
            caller_slip=self._caller_slip,
            duration=transcript.duration,
            latencies=[turn.latency for turn in transcript.turns if turn.latency is not None and not turn.lag],
            usage=self.usage,
        )

    def _enter(self, check: Check, source: str | None) -> _CheckEntry:
        scope = Scope.of(self.transcript, source, self._named_tools)
        if scope is None:
            result = Result("unmet", "The call ended before this step.", missing=True)
            if could_still_have_come(self.transcript, None):
                result = Result("unknown", f"{result.reason} The call was cut short.", missing=True)
        else:
            try:
                result = check.evaluate(scope)
            except Exception as error:
                result = _broken(error)
        return _CheckEntry(check, source, scope, _finding(check, source, result))

    async def _look(self, entry: _CheckEntry, check: OutsideCheck, scope: Scope, surroundings: Surroundings) -> None:
        try:
            result = weigh(check, await check.look(scope, surroundings), scope)
        except Exception as error:
            result = _broken(error)
        entry.finding = _finding(check, entry.source, result)

    async def _ask(self, judge: Judge, index: int, encoded: str) -> None:
        self._criteria[index] = await judge.rule(self.scenario.criteria[index], self.transcript, encoded, self.usage)


def _finding(check: Check, source: str | None, result: Result) -> Finding:
    return Finding(
        kind="check",
        text=f"{check} (after {source})" if source else str(check),
        severity=check.severity,
        outcome=result.outcome,
        reason=result.reason,
        evidence=[
            Evidence(turn=number, quote=excerpt(turn.text, 300), role=turn.role)
            for number, turn in result.shown_by[:MAX_QUOTES]
        ],
    )


def _broken(error: Exception) -> Result:
    """The result of a check that raised. It says nothing of the agent, and the other findings stand."""
    return Result("unknown", f"The check itself failed: {describe(error)}")

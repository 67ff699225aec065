"""One conversation's findings while they come in."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from functools import partial

from gym.common.redaction import scrub
from gym.grading import checks, outside
from gym.grading.judge import Judge, encode, unjudged
from gym.grading.slip import find_slip
from gym.grading.status import decide
from gym.results import Finding, Usage, Verdict
from gym.suite.checks import Check
from gym.suite.schema import Scenario
from gym.transcript import Transcript


class Sheet:
    """Every criterion and check starts as unknown, so a verdict taken at any moment never passes on a gap."""

    def __init__(self, scenario: Scenario, transcript: Transcript, usage: Usage) -> None:
        self.scenario = scenario
        self.transcript = transcript
        self.usage = usage
        self.findings: list[Finding] = []
        self.caller_slip: Finding | None = None
        self._outside: dict[int, tuple[Check, str | None, checks.Scope]] = {}
        for source, check in scenario.all_checks():
            self.findings.append(checks.as_finding(check, source, self._first_result(check, source), transcript))
        self._first_criterion = len(self.findings)
        self.findings += [unjudged(criterion, "Not judged.") for criterion in scenario.criteria]

    def _first_result(self, check: Check, source: str | None) -> checks.Result:
        scope = checks.scope_of(self.transcript, source)
        if scope is None:
            return checks.Result("unmet", "The call ended before this step.", missing=True)
        if result := checks.evaluate(check, scope):
            return result
        self._outside[len(self.findings)] = (check, source, scope)
        return checks.Result("unknown", "Not checked.")

    def keep(self, earlier: Mapping[str, Finding]) -> None:
        """Reuse, by their text, the `state` and `python` findings from when the call was held.

        Where a secret was hidden, the other checks saw more at the time than they can now, so theirs stand too.
        """
        for index, now in enumerate(self.findings[: self._first_criterion] if self.transcript.hides_secret else ()):
            if finding := earlier.get(scrub(now.text)):
                self.findings[index] = finding.model_copy(update={"severity": now.severity})
        for index, (check, _, _) in list(self._outside.items()):
            if finding := earlier.get(self.findings[index].text):
                self.findings[index] = finding.model_copy(update={"severity": check.severity})
            if finding or check.state:
                del self._outside[index]

    async def complete(self, judge: Judge | None, backend: outside.Backend) -> None:
        if not any(turn.role != "caller" and turn.text.strip() for turn in self.transcript.turns):
            return
        work = {index: partial(self._look, *pending, backend) for index, pending in self._outside.items()}
        if judge and self.scenario.criteria:
            encoded = encode(self.transcript)
            for index, criterion in enumerate(self.scenario.criteria, self._first_criterion):
                work[index] = partial(judge.rule, criterion, self.transcript, encoded, self.usage)
        await asyncio.gather(*map(self._fill, work, work.values()))
        if judge and decide(self.scenario, self.transcript, self.findings)[0] == "failed":
            self.caller_slip = await find_slip(judge, self.scenario, self.transcript, self.usage)

    async def _fill(self, index: int, find: Callable[[], Awaitable[Finding]]) -> None:
        self.findings[index] = await find()

    async def _look(self, check: Check, source: str | None, scope: checks.Scope, backend: outside.Backend) -> Finding:
        result = await outside.look(check, scope, self.scenario, backend)
        return checks.as_finding(check, source, result, self.transcript)

    def verdict(self) -> Verdict:
        transcript = self.transcript
        status, reason = decide(self.scenario, transcript, self.findings)
        return Verdict(
            scenario=transcript.scenario,
            trial=transcript.trial,
            status=status,
            reason=reason,
            ended=transcript.ended.kind,
            findings=self.findings,
            caller_slip=self.caller_slip,
            duration=transcript.duration,
            latencies=[turn.latency for turn in transcript.turns if turn.latency is not None and not turn.lag],
            usage=self.usage,
        )

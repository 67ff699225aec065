"""The gate's ruling on one scenario, as the standing that reports show."""

from typing import NamedTuple

from gym.results import Acceptance, BlockCause, Change, Counts, Doubt, Lapse, Standing, Status
from gym.stats.exact import fisher
from gym.stats.rates import wilson
from gym.stats.trials import ScenarioTrials

CLEARLY_BETTER = 0.001
"""The p-value at which a scenario that passed at times before is called fixed."""


class Ruling(NamedTuple):
    cause: BlockCause | None = None
    doubt: Doubt | None = None
    accepted: bool = False

    @property
    def status(self) -> Status:
        if self.cause:
            return "failed"
        return "inconclusive" if self.doubt else "passed"


def standing(scenario: ScenarioTrials, ruling: Ruling, run_id: str) -> Standing:
    info, now, level = scenario.info, scenario.now, scenario.level
    before = info.before if scenario.has_baseline and not scenario.criteria_changed else None
    accepted = before.accepted if before else None
    if ruling.accepted and info.accept:
        accepted = Acceptance(reason=info.accept, run=run_id)
    return Standing(
        scenario=info.id,
        status=ruling.status,
        cause=ruling.cause,
        doubt=ruling.doubt,
        counts=Counts.of(scenario.verdicts),
        pass_rate=now.rate if now.trials else None,
        interval=wilson(now) if now.trials else None,
        flaky=now.passed > 0 and now.failed > 0,
        min_pass_rate=info.min_pass_rate,
        change=_change(scenario, ruling) if scenario.has_baseline else None,
        before=Counts(total=level.trials, passed=level.passed, failed=level.failed) if level.trials else None,
        criteria_changed=scenario.criteria_changed,
        only_crashed_before=before is not None and not level.trials,
        crashes=scenario.answers.failed,
        odds=scenario.whole.odds or None,
        since_level=scenario.since_level if ruling.cause == "drift" else None,
        p_value=fisher(level, now) if level.trials else None,
        accepted=accepted,
        lapses=[Lapse(title=lapse.title or "", before=lapse.before, now=lapse.now) for lapse in scenario.lapses],
        left_unchecked=scenario.left_unchecked,
    )


def _change(scenario: ScenarioTrials, ruling: Ruling) -> Change | None:
    level, now = scenario.level, scenario.now
    if ruling.accepted:
        return "accepted"
    if not scenario.is_compared:
        return "new"
    if ruling.doubt:
        return "undecided"
    if ruling.cause == "critical" and not level.trials:
        return None  # It blocks whatever a live baseline would do, so that was not asked.
    if ruling.cause and (ruling.cause != "critical" or not level.failed):
        return "regressed"
    if now.failed:
        return "flaky" if level.passed or now.passed or scenario.answers.failed else "known_failure"
    is_better = level.trials and (not level.passed or fisher(now, level) <= CLEARLY_BETTER)
    return "fixed" if is_better else "unchanged"

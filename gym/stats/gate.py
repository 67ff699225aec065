"""From a run's verdicts and baseline to its status, and to the extra trials that could still change it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from gym.results import BlockCause, Change, Counts, Lapse, Run, ScenarioInfo, Standing, Status, SuiteTest, Verdict
from gym.stats.demands import outcomes
from gym.stats.exact import fisher, stratified
from gym.stats.rates import Tally, pass_k, wilson

SCENARIO_RISK = 0.02
"""The level of the scenarios' tests together. Each gets an equal share."""
SUITE_RISK = 0.01
STREAK = 8
"""Failures in a row that block a scenario which never failed in the baseline."""
MAX_EXTRA = 9
SUSPICIOUS = 0.05
"""Past ten trials, a scenario gets more only while its p-value is under this."""


def decide(run: Run) -> None:
    """Set the run's counts, standings, pass^k and status. It reads only what run.json stores."""
    cases = _cases(run)
    run.counts = Counts.of(run.conversations)
    run.standings = [case.standing() for case in cases]
    run.pass_k = pass_k(case.planned for case in cases)
    run.suite_test = _suite_test(cases, SUITE_RISK / (run.shard.count if run.shard else 1))
    if run.suite_test and run.suite_test.declined:
        for standing in run.standings:
            if standing.change == "flaky" and standing.status == "passed":
                standing.status, standing.cause = "failed", "decline"
    statuses = {standing.status for standing in run.standings}
    if "failed" in statuses or (run.suite_test and run.suite_test.declined):
        run.status = "failed"
    elif "inconclusive" in statuses or run.stopped or not (cases or run.shard):
        run.status = "inconclusive"
    else:
        run.status = "passed"


def extra_trials(run: Run) -> dict[str, range]:
    """The numbers of the trials to hold next, by scenario. Empty once more could change nothing."""
    wanted = {}
    for case in _cases(run):
        if count := case.trials_wanted():
            # Shards that share a scenario take turns with the numbers, so that they can be merged.
            turn, step = (run.shard.index, run.shard.count) if run.shard and case.absent else (1, 1)
            first = case.verdicts[-1].trial + step if case.extra else case.repeat + turn
            wanted[case.info.id] = range(first, first + count * step, step)
    return wanted


def passes_of(verdicts: Sequence[Verdict]) -> list[bool]:
    return [verdict.status == "passed" for verdict in verdicts if verdict.status != "inconclusive"]


def _falls_short(tally: Tally, min_pass_rate: float) -> bool:
    return bool(tally.failed) and tally.rate < min_pass_rate


@dataclass
class _Series:
    """The baseline rule, for a scenario's trials or for one demand in them. `more` are trials that might follow."""

    before: Tally
    passes: list[bool]
    level: float
    """The p-value at which it has regressed."""
    min_pass_rate: float

    def regression(self, more: list[bool]) -> BlockCause | None:
        passes = self.passes + more
        now = Tally.of(passes)
        if _falls_short(now, self.min_pass_rate) and fisher(self.before, now) <= self.level:
            return "test"
        streaks = (len(list(streak)) for passed, streak in groupby(passes) if not passed)
        return "streak" if not self.before.failed and max(streaks, default=0) >= STREAK else None

    def is_open(self, more: list[bool], extra: int, held: int) -> bool:
        """`held` trials have been, of which `extra` were not planned."""
        now = Tally.of(self.passes + more)
        if not _falls_short(now, self.min_pass_rate) or now.rate >= self.before.rate or self.regression(more):
            return False
        spent = extra if fisher(self.before, now) <= SUSPICIOUS else held - 1
        return bool(self.regression(more + [False] * (MAX_EXTRA - spent - len(more))))


@dataclass
class _Case:
    """The evidence about one scenario."""

    info: ScenarioInfo
    verdicts: list[Verdict]
    level: float | None
    """Its share of the risk; None without a baseline."""
    in_shard: bool

    def __post_init__(self) -> None:
        self.passes = passes_of(self.verdicts)
        self.now = Tally.of(self.passes)
        planned = self.info.planned(self.verdicts)
        self.planned = Tally.of(passes_of(planned))
        self.repeat = self.info.repeat or len(planned) or 1
        self.absent = self.repeat - len(planned)
        self.extra = len(self.verdicts) - len(planned)
        stored = self.info.before if self.level else None
        self.criteria_changed = bool(stored and stored.fingerprint != self.info.fingerprint)
        self.stored = stored.counts if stored and stored.counts.decided and not self.criteria_changed else None
        self.before = Tally(self.stored.passed, self.stored.failed) if self.stored else None
        self.whole: _Series | None = None
        self.demands: dict[str, _Series] = {}
        if self.before and self.level and stored:
            self.whole = _Series(self.before, self.passes, self.level, self.info.min_pass_rate)
            self._watch(stored.reliable, self.level)
        self.critical = any(
            finding.severity == "critical" and finding.outcome == "unmet"
            for verdict in self.verdicts
            for finding in verdict.findings
        )

    def _watch(self, reliable: dict[str, tuple[int, int]], level: float) -> None:
        """Hold the demands that were reliable, and have now been missed, to the same rule. They share the level."""
        met = outcomes(self.verdicts) if reliable and self.now.failed else {}
        for title, before in reliable.items():
            if not all(passes := met.get(title, [])):
                self.demands[title] = _Series(Tally(*before), passes, level / len(reliable), self.info.min_pass_rate)

    def _left_unchecked(self) -> bool:
        """Whether a failure that may be excused stands in front of a reliable demand that was never decided."""
        reliable = self.info.before.reliable if self.whole and self.info.before else {}
        return any(
            finding.outcome == "unknown" and finding.title in reliable
            for verdict in self.verdicts
            if not verdict.broke_down
            for finding in verdict.findings
        )

    def falls_short(self, tally: Tally) -> bool:
        return _falls_short(tally, self.info.min_pass_rate)

    def regression(self) -> BlockCause | None:
        if self.whole and (cause := self.whole.regression([])):
            return cause
        return "lapse" if any(it.regression([]) for it in self.demands.values()) else None

    def is_open(self, more: list[bool]) -> bool:
        """Whether, after `more` trials, it looks worse and has not regressed but still could."""
        # A scenario has many demands, so one earns extra trials only for as long as it fails them all.
        lapsed = [it for it in self.demands.values() if not any(it.passes + more)]
        return any(it.is_open(more, self.extra, len(self.verdicts)) for it in filter(None, [self.whole, *lapsed]))

    def trials_wanted(self) -> int:
        """The fewest that could settle it either way, so they run side by side and none is wasted."""
        if self.critical or self.regression():
            return 0
        count = 0
        while self.is_open([False] * count) and self.is_open([True] * count):
            count += 1
        return count

    def standing(self) -> Standing:
        counts, now = Counts.of(self.verdicts), self.now
        cause: BlockCause | None
        if self.critical:
            cause = "critical"
        elif self.before:
            cause = self.regression()
        else:
            # Only what the agent did can fail it, so the other trials get the benefit of the doubt here.
            at_best = Tally(now.passed + counts.inconclusive + self.absent, now.failed)
            cause = "pass_rate" if self.falls_short(at_best) else None
        left_unchecked = self._left_unchecked()
        gaps = counts.inconclusive or (self.absent and not self.in_shard) or left_unchecked
        doubt = self.is_open([]) if self.before else self.falls_short(now)
        status: Status = "failed" if cause else "inconclusive" if gaps or doubt else "passed"
        return Standing(
            scenario=self.info.id,
            status=status,
            cause=cause,
            counts=counts,
            pass_rate=now.rate if now.trials else None,
            interval=wilson(now) if now.trials else None,
            flaky=all(now),
            min_pass_rate=self.info.min_pass_rate,
            change=self._change(status),
            before=self.stored,
            criteria_changed=self.criteria_changed,
            p_value=fisher(self.before, now) if self.before else None,
            lapses=[
                Lapse(title=title, before=it.before, now=Tally.of(it.passes))
                for title, it in sorted(self.demands.items(), key=lambda it: not it[1].regression([]))
            ],
            left_unchecked=left_unchecked,
        )

    def _change(self, status: Status) -> Change | None:
        before, now = self.before, self.now
        if not self.level:
            return None
        if not before:
            return "new"
        if status == "inconclusive":
            return "undecided"
        if status == "failed" and (not before.failed or self.regression()):
            return "regressed"
        if now.failed:
            return "flaky" if before.passed or now.passed else "known_failure"
        return "fixed" if not before.passed or fisher(now, before) <= self.level else "unchanged"


def _cases(run: Run) -> list[_Case]:
    level = SCENARIO_RISK / max(1, run.baseline.suite_size) if run.baseline else None
    infos = {info.id: info for info in run.scenarios}
    return [
        _Case(
            infos.get(name) or ScenarioInfo(id=name), sorted(verdicts, key=lambda it: it.trial), level, bool(run.shard)
        )
        for name, verdicts in run.by_scenario().items()
        if verdicts or not run.shard
    ]


def _suite_test(cases: Sequence[_Case], level: float) -> SuiteTest | None:
    pairs = [(case.before, case.planned) for case in cases if case.before]
    if len(pairs) < 2:
        return None
    now, chance = Tally.total(planned for _, planned in pairs), stratified(pairs)
    # A drop in one scenario is for its own test and its extra trials to judge.
    short = sum(case.falls_short(case.planned) for case in cases if case.before)
    return SuiteTest(
        passed=now.passed,
        trials=now.trials,
        expected=sum(before.rate * planned.trials for before, planned in pairs),
        p_value=chance,
        declined=chance <= level and short > 1,
    )

"""What one scenario's trials come to, and how many more it needs."""

from collections.abc import Sequence

from gym.results import Before, BlockCause, Change, Counts, Lapse, ScenarioInfo, Standing, Status, Verdict
from gym.stats.demands import outcomes
from gym.stats.exact import fisher
from gym.stats.rates import Tally, passes_of, wilson
from gym.stats.regression import Series


class ScenarioTrials:
    def __init__(self, info: ScenarioInfo, verdicts: Sequence[Verdict], level: float | None, in_shard: bool) -> None:
        """`level` is the scenario's share of the risk of a false alarm; None where the run has no baseline."""
        self.info = info
        self.verdicts = sorted(verdicts, key=lambda verdict: verdict.trial)
        self._level = level
        self._in_shard = in_shard

        planned = info.planned(self.verdicts)
        self.now = Tally.of(passes_of(self.verdicts))
        self.planned = Tally.of(passes_of(planned))
        self.repeat = info.repeat or len(planned) or 1
        self.absent = self.repeat - len(planned)
        """Planned trials with no verdict: another shard has them, or the run was killed."""
        self.extra = len(self.verdicts) - len(planned)

        stored = info.before if level else None
        self._criteria_changed = stored is not None and stored.fingerprint != info.fingerprint
        self._baseline = stored if stored and stored.counts.decided and not self._criteria_changed else None
        self._whole: Series | None = None
        self._lapses: dict[str, Series] = {}
        if self._baseline and level:
            counts = self._baseline.counts
            self._whole = Series(
                Tally(counts.passed, counts.failed), passes_of(self.verdicts), level, info.min_pass_rate
            )
            self._lapses = self._find_lapses(self._baseline, level)

    @property
    def before(self) -> Tally | None:
        """Its trials in the baseline, if that knows the scenario with these criteria."""
        return self._whole.before if self._whole else None

    def falls_short(self, tally: Tally) -> bool:
        return tally.falls_short(self.info.min_pass_rate)

    def trials_wanted(self) -> int:
        """The fewest more trials that could settle it either way, so that they run side by side and none is wasted."""
        if self._failed_critically() or self._regression():
            return 0
        count = 0
        while self._in_doubt([False] * count) and self._in_doubt([True] * count):
            count += 1
        return count

    def standing(self) -> Standing:
        counts = Counts.of(self.verdicts)
        cause = self._why_it_blocks(counts)
        left_unchecked = self._left_unchecked()
        status: Status = "passed"
        if cause:
            status = "failed"
        elif left_unchecked or self._undecided(counts):
            status = "inconclusive"
        blocking_first = sorted(self._lapses.items(), key=lambda lapse: lapse[1].regression() is None)
        return Standing(
            scenario=self.info.id,
            status=status,
            cause=cause,
            counts=counts,
            pass_rate=self.now.rate if self.now.trials else None,
            interval=wilson(self.now) if self.now.trials else None,
            flaky=self.now.passed > 0 and self.now.failed > 0,
            min_pass_rate=self.info.min_pass_rate,
            change=self._change(status),
            before=self._baseline.counts if self._baseline else None,
            criteria_changed=self._criteria_changed,
            p_value=fisher(self.before, self.now) if self.before else None,
            lapses=[
                Lapse(title=title, before=series.before, now=Tally.of(series.passes))
                for title, series in blocking_first
            ],
            left_unchecked=left_unchecked,
        )

    def _find_lapses(self, baseline: Before, level: float) -> dict[str, Series]:
        """The demands that the baseline reliably met and that have now been missed, by title. They share the level."""
        if not (baseline.reliable and self.now.failed):
            return {}
        met = outcomes(self.verdicts)
        share = level / len(baseline.reliable)
        return {
            title: Series(Tally(*before), met[title], share, self.info.min_pass_rate)
            for title, before in baseline.reliable.items()
            if not all(met.get(title, []))
        }

    def _why_it_blocks(self, counts: Counts) -> BlockCause | None:
        if self._failed_critically():
            return "critical"
        if self._baseline:
            return self._regression()
        # Only what the agent did can fail it, so the other trials get the benefit of the doubt here.
        at_best = Tally(self.now.passed + counts.inconclusive + self.absent, self.now.failed)
        return "pass_rate" if self.falls_short(at_best) else None

    def _undecided(self, counts: Counts) -> bool:
        """Whether trials are missing, or more are needed to tell."""
        if counts.inconclusive or (self.absent and not self._in_shard):
            return True
        return self._in_doubt() if self._baseline else self.falls_short(self.now)

    def _failed_critically(self) -> bool:
        findings = (finding for verdict in self.verdicts for finding in verdict.findings)
        return any(finding.severity == "critical" and finding.outcome == "unmet" for finding in findings)

    def _regression(self) -> BlockCause | None:
        if self._whole and (cause := self._whole.regression()):
            return cause
        return "lapse" if any(series.regression() for series in self._lapses.values()) else None

    def _in_doubt(self, supposed: Sequence[bool] = ()) -> bool:
        """Whether, after the `supposed` trials, it looks worse and has not regressed but still could."""
        if not self._whole:
            return False
        # A scenario has many demands, so one earns extra trials only for as long as it fails every time.
        always_missed = [series for series in self._lapses.values() if not any([*series.passes, *supposed])]
        held = len(self.verdicts)
        return any(series.in_doubt(supposed, held, self.extra) for series in [self._whole, *always_missed])

    def _left_unchecked(self) -> bool:
        """Whether a demand that the baseline reliably met went undecided. A failure beside it cannot be excused."""
        if not self._baseline:
            return False
        findings = (finding for verdict in self.verdicts if not verdict.broke_down for finding in verdict.findings)
        return any(finding.outcome == "unknown" and finding.title in self._baseline.reliable for finding in findings)

    def _change(self, status: Status) -> Change | None:
        before, now = self.before, self.now
        if not self._level:
            return None
        if not before:
            return "new"
        if status == "inconclusive":
            return "undecided"
        if status == "failed" and (not before.failed or self._regression()):
            return "regressed"
        if now.failed:
            return "flaky" if before.passed or now.passed else "known_failure"
        return "fixed" if not before.passed or fisher(now, before) <= self._level else "unchanged"

"""One scenario's trials beside the baseline's. These are the facts; gate.py rules on them."""

from collections.abc import Sequence

from gym.results import Run, ScenarioInfo, Verdict
from gym.stats import demands
from gym.stats.rates import Tally, passes_of
from gym.stats.series import Series

SOUND_AGENT = Tally(100, 0)
"""What crashes are measured against, whatever the baseline did: an agent that answered 100 times out of 100."""


class ScenarioTrials:
    def __init__(self, run: Run, info: ScenarioInfo, verdicts: Sequence[Verdict], live: Sequence[Verdict]) -> None:
        """`live` are its conversations with the baseline's agent."""
        self.info = info
        self.verdicts = sorted(verdicts, key=lambda verdict: verdict.trial)
        self.live = {verdict.trial: verdict for verdict in live}
        self.has_baseline = run.baseline is not None

        planned = info.planned(self.verdicts)
        self.now = Tally.of(passes_of(self.verdicts))
        self.planned = Tally.of(passes_of(planned))
        self.inconclusive = len(self.verdicts) - self.now.trials
        self.repeat = info.repeat or len(planned) or 1
        self.absent = self.repeat - len(planned)
        """Planned trials with no verdict: another shard has them, or the run was killed."""
        self.missing = bool(self.inconclusive or (self.absent and not run.shard))
        self.extra = len(self.verdicts) - len(planned)
        self.answers = _answers(self.verdicts)
        """How often the agent answered, and how often it crashed, fell silent or left early."""

        self.level = Tally()
        """The baseline's trials that were no crash. None of them, if it does not know these demands."""
        self.watched: dict[str, Tally] = {}
        self.criteria_changed = False
        self.is_live = bool(run.baseline and run.baseline.agent)
        if self.is_live:
            self._take_level_from(live)
        elif self.has_baseline and (before := info.before):
            self.criteria_changed = before.fingerprint not in info.fingerprints
            if not self.criteria_changed:
                self.level = Tally(before.counts.passed, before.counts.failed)
                self.watched = {title: Tally(*tally) for title, tally in before.reliable.items()}

        self.whole = self._series(self.level, Tally(self.now.passed, self.now.failed - self.answers.failed))
        self.lapses = self._lapses()
        self.against_sound_agent = self._series(SOUND_AGENT, self.answers)
        # A live baseline shows whether today is a bad day for every agent.
        self.crashes = self._series(_answers(live), self.answers) if self.is_live else self.against_sound_agent

    @property
    def is_compared(self) -> bool:
        """Whether the baseline has a say. If not, the scenario is new, and must meet its `min_pass_rate`."""
        return self.level.trials > 0 or (self.is_live and not self.criteria_changed)

    @property
    def usual(self) -> Tally:
        """All the trials behind its level. Each level is a best, so a sum of levels would ask too much of a suite."""
        before = self.info.before
        return Tally(*before.track.total) if before and before.track else self.level

    @property
    def since_level(self) -> Tally:
        """Its planned trials in all the runs since those of its level, this one too."""
        before = self.info.before
        earlier = Tally(*before.track.since) if before and before.track else Tally()
        return Tally.total([earlier, Tally.of(passes_of(demands.answered(self.info.planned(self.verdicts))))])

    @property
    def falls_short(self) -> bool:
        return self.now.falls_short(self.info.min_pass_rate)

    @property
    def falls_short_at_best(self) -> bool:
        """Only what the agent did can fail it, so the trials with no result get the benefit of the doubt."""
        at_best = Tally(self.now.passed + self.inconclusive + self.absent, self.now.failed)
        return at_best.falls_short(self.info.min_pass_rate)

    @property
    def looks_worse(self) -> bool:
        return any(series.worse for series in (self.whole, *self.lapses)) if self.level.trials else self.falls_short

    @property
    def wavers(self) -> bool:
        """Whether it has shown that it can go either way. One that passed before and never does now may be broken."""
        passed_too = self.now.passed or (self.level.passed and self.level.failed)
        return bool(passed_too and (self.now.failed or self.level.failed))

    def has_critical(self, outcome: str) -> bool:
        findings = (finding for verdict in self.verdicts for finding in verdict.findings)
        return any(finding.severity == "critical" and finding.outcome == outcome for finding in findings)

    @property
    def left_unchecked(self) -> bool:
        """Whether a watched demand went undecided in a trial that failed."""
        if not self.watched:
            return False
        failed = (verdict for verdict in demands.answered(self.verdicts) if verdict.status == "failed")
        found = (pair for verdict in failed for pair in demands.demands(verdict).items())
        return any(title in self.watched and finding.outcome == "unknown" for title, finding in found)

    def extra_pairs(self) -> list[tuple[Tally, Tally]]:
        """Each extra trial beside the live baseline's. A planned one was paired only if the scenario had failed."""
        extra = (verdict for verdict in self.verdicts if verdict.trial > self.repeat and verdict.trial in self.live)
        pairs = (passes_of([self.live[verdict.trial], verdict]) for verdict in extra)
        return [(Tally.of(pair[:1]), Tally.of(pair[1:])) for pair in pairs if len(pair) == 2]

    def _take_level_from(self, live: Sequence[Verdict]) -> None:
        answered = demands.answered(live)
        by_demand = demands.tallies(answered)
        own = demands.answered(self.verdicts) if answered else []
        # `gym judge` can change the demands on one side only.
        self.criteria_changed = bool(own) and demands.demands(own[0]).keys() != by_demand.keys()
        if not self.criteria_changed:
            self.level = Tally.of(passes_of(answered))
            self.watched = demands.reliable(self.level, by_demand)

    def _series(self, before: Tally, now: Tally) -> Series:
        return Series(before, now, self.info.min_pass_rate)

    def _lapses(self) -> list[Series]:
        """The watched demands that have now been missed, the clearest first."""
        if not (self.watched and self.now.failed):
            return []
        missed = [
            Series(self.watched[title], now, self.info.min_pass_rate, title, one_of=len(self.watched))
            for title, now in demands.tallies(self.verdicts).items()
            if title in self.watched and now.failed
        ]
        return sorted(missed, key=lambda series: series.odds, reverse=True)


def scenario_trials(run: Run) -> list[ScenarioTrials]:
    """A shard answers only for the scenarios that fell to it."""
    infos = {info.id: info for info in run.scenarios}
    live: dict[str, list[Verdict]] = {}
    for verdict in run.baseline.conversations if run.baseline else ():
        live.setdefault(verdict.scenario, []).append(verdict)
    return [
        ScenarioTrials(run, infos.get(name) or ScenarioInfo(id=name), verdicts, live.get(name, []))
        for name, verdicts in run.by_scenario().items()
        if verdicts or not run.shard
    ]


def _answers(verdicts: Sequence[Verdict]) -> Tally:
    return Tally.of([not verdict.broke_down for verdict in verdicts if verdict.status != "inconclusive"])

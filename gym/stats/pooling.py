"""From earlier runs to each scenario's level: which runs count, and what each adds."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from gym.results import Acceptance, BaselineRun, Before, Counts, Run, ScenarioInfo, Track, Verdict
from gym.stats import demands, levels
from gym.stats.rates import Tally, passes_of


def differences(earlier: Run | BaselineRun, run: Run) -> list[str]:
    """How the earlier run was set up differently, each as words that follow "made"."""
    found = [] if earlier.mode == run.mode else [f"in {earlier.mode} mode, not {run.mode}"]
    for role, model in run.models.items():
        if earlier.models.get(role, model) != model:
            found.append(f"with the {role} model {earlier.models[role]}, not {model}")
    return found


def age(run: Run | BaselineRun) -> tuple[str, str]:
    """Sorts the oldest first."""
    return run.started, run.id


@dataclass(frozen=True)
class _Trials:
    """What one run showed of one scenario."""

    info: ScenarioInfo
    whole: Tally
    by_demand: dict[str, Tally]
    example: int | None
    """A trial that passed, else one that failed; None if all were inconclusive."""
    accepted: Acceptance | None

    @classmethod
    def of(cls, info: ScenarioInfo, verdicts: list[Verdict], accepted: Acceptance | None) -> "_Trials":
        # Extra trials only follow failures. Those of an accepted drop were held to set its level.
        counted = verdicts if accepted else info.planned(verdicts)
        decided = [verdict for verdict in counted if verdict.status != "inconclusive"]
        example = min(decided, key=lambda verdict: (verdict.status != "passed", verdict.broke_down), default=None)
        whole = Tally.of(passes_of(demands.answered(counted)))
        return cls(info, whole, demands.tallies(counted), example.trial if example else None, accepted)


class Earlier:
    """What levels need of an earlier run. It keeps no verdict, so that a long history fits in memory."""

    def __init__(self, run: Run) -> None:
        self.run = run.model_copy(update={"conversations": [], "standings": []})
        accepted = {standing.scenario: standing.accepted for standing in run.standings if standing.change == "accepted"}
        verdicts = run.by_scenario()
        self.trials = {info.id: _Trials.of(info, verdicts[info.id], accepted.get(info.id)) for info in run.scenarios}
        self.accepts = bool(accepted)
        declined = bool(run.suite_test and run.suite_test.declined)
        self.red = {
            standing.scenario
            for standing in run.standings
            if standing.before and standing.scenario not in accepted and (declined or standing.change == "regressed")
        }
        """The scenarios in which it fell short of its own baseline. Such trials say nothing of what is usual."""

    @property
    def carries_its_folder(self) -> bool:
        """Whether it holds the levels of all the runs before it in its folder, so that they need not be read."""
        run = self.run
        return bool(run.baseline and run.baseline.own_folder and not (run.only or run.sources or run.baseline.gone))


def that_count(newest_first: Iterable[Run], run: Run) -> list[Earlier]:
    """The runs of a folder that give `run` its levels. It reads only as far back as it must."""
    alike: list[Earlier] = []
    unlike: list[Earlier] = []
    reruns: list[Earlier] = []
    unrelated: list[Earlier] = []
    ids = {info.id for info in run.scenarios}
    unsettled = run.scenarios
    for earlier in map(Earlier, newest_first):
        if ids.isdisjoint(earlier.trials):
            unrelated = unrelated or [earlier]
        elif earlier.run.only and not earlier.accepts:
            # For someone whose every run has this same --only, these are no reruns.
            reruns += [earlier] if earlier.run.only == run.only else []
        elif differences(earlier.run, run):
            unlike.append(earlier)
        else:
            alike.append(earlier)
            if earlier.carries_its_folder and not (unsettled := _not_settled_by(earlier, unsettled)):
                break
    for found in (alike, unlike):
        if any(not earlier.run.only for earlier in found):
            return found
    # Where no run knew any of the scenarios, the newest still stands as the baseline, and they are all new.
    return [*alike, *reruns] or unrelated


def _not_settled_by(carrier: Earlier, scenarios: Sequence[ScenarioInfo]) -> list[ScenarioInfo]:
    """Those of which older runs may know more: it did not run them, or not with these demands."""
    carried = {name: trials.info.fingerprints for name, trials in carrier.trials.items()}
    return [info for info in scenarios if info.fingerprints.isdisjoint(carried.get(info.id, ()))]


class Pool:
    """The levels that some earlier runs give to the scenarios of `run`."""

    def __init__(self, run: Run, earlier: Iterable[Earlier], inherit: bool = True) -> None:
        """With `inherit`, a run brings along the levels that it was held to."""
        self._levels = {info.id: _Level(info) for info in run.scenarios}
        self._suites: set[frozenset[str]] = set()
        self.inherited = False
        self.runs: list[Run] = []
        """Those that counted, oldest first."""
        self.newest_suite: list[ScenarioInfo] = []
        """The scenarios of the newest full run."""
        oldest_first = sorted(earlier, key=lambda each: age(each.run))
        has_whole_run = any(not each.run.only for each in oldest_first)
        for each in oldest_first:
            is_rerun = self._is_part_of_earlier(each) or (has_whole_run and bool(each.run.only))
            if each.accepts or not is_rerun:
                self.runs.append(each.run)
            if not is_rerun:
                self._suites.add(frozenset(each.trials))
                self.newest_suite = each.run.scenarios
            for name, trials in each.trials.items():
                if (level := self._levels.get(name)) and (trials.accepted or not is_rerun):
                    if inherit and trials.info.before:
                        self.inherited |= level.inherit(each, trials.info, trials.info.before)
                    if not (inherit and name in each.red):
                        level.add(each.run, trials)

    def before(self, scenario: str) -> Before | None:
        return self._levels[scenario].before()

    def _is_part_of_earlier(self, each: Earlier) -> bool:
        """Whether it ran at most half of an earlier run's scenarios, and no others: one file of many, or one tag."""
        return any(2 * len(each.trials) <= len(suite) and suite.issuperset(each.trials) for suite in self._suites)


@dataclass
class _Level:
    """One scenario's level, while the runs are added from the oldest on."""

    info: ScenarioInfo
    track: Track | None = None
    """None until a run has had the demands that the scenario has now."""
    demand_tracks: dict[str, Track] = field(default_factory=dict)
    """These outlive a change to the other demands, which therefore hides no regression."""
    example: tuple[str, int] | None = None
    accepted: Acceptance | None = None
    other_fingerprint: str = ""
    counted: set[str] = field(default_factory=set)
    """The runs whose conversations are in `track`. Judging them again makes no new trials."""
    carrier: str = ""
    """The run that carried the levels of all before it. Ids sort by time, so each lower one is counted too."""

    def inherit(self, earlier: Earlier, then: ScenarioInfo, before: Before) -> bool:
        """Take over the level that a run was held to, if nothing older is known or that level has it all."""
        same_demands = before.fingerprint in then.fingerprints & self.info.fingerprints
        if earlier.carries_its_folder and same_demands:
            self.carrier = earlier.run.id
        elif self.example:
            return False
        if same_demands:
            counts = (before.counts.passed, before.counts.failed)
            self.track = before.track or Track(level=counts, total=counts)
            self.accepted = before.accepted
        else:
            self.other_fingerprint = before.fingerprint
        names = demands.current_titles(before.demand_tracks, then.step_checks, self.info.step_checks)
        self.demand_tracks = {new: before.demand_tracks[old] for old, new in names.items()}
        self.example = before.run, before.trial
        return True

    def add(self, run: Run, trials: _Trials) -> None:
        origins = {run.id, *run.sources}
        if trials.example is None or origins & self.counted or min(origins) < self.carrier:
            return
        same_demands = bool(trials.info.fingerprints & self.info.fingerprints)
        if trials.accepted:
            self.track, self.demand_tracks, self.accepted = None, {}, trials.accepted
        names = demands.current_titles(trials.by_demand, trials.info.step_checks, self.info.step_checks)
        tracks = {
            new: levels.after(self.demand_tracks.get(new) or Track(), trials.by_demand[old])
            for old, new in names.items()
        }
        self.demand_tracks = tracks if same_demands and tracks else self.demand_tracks | tracks
        if same_demands:
            track = self.track or Track()
            self.track = levels.after(track, trials.whole)
            if sum(self.track.total) < sum(track.total) + trials.whole.trials:
                self.accepted = None  # It has clearly risen, and the accepted trials were dropped.
            self.counted |= origins
        else:
            self.other_fingerprint = trials.info.fingerprint
        has_passed = bool(self.track and self.track.level[0])
        if (same_demands and trials.whole.passed) or not has_passed:
            self.example = run.id, trials.example

    def before(self) -> Before | None:
        if not self.example:
            return None
        whole = Tally(*self.track.level) if self.track else Tally()
        by_demand = {title: Tally(*track.level) for title, track in self.demand_tracks.items()}
        own_fingerprint = self.info.blocking_fingerprint or self.info.fingerprint
        return Before(
            fingerprint=own_fingerprint if self.track else self.other_fingerprint,
            counts=Counts(total=whole.trials, passed=whole.passed, failed=whole.failed),
            run=self.example[0],
            trial=self.example[1],
            reliable=dict(demands.reliable(whole, by_demand)),
            track=self.track,
            demand_tracks=self.demand_tracks,
            accepted=self.accepted,
        )

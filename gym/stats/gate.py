"""From a run's verdicts and baseline to its status, and to the extra trials that could still change it."""

from collections.abc import Sequence

from gym.results import Counts, Run, ScenarioInfo, Standing, Status, SuiteTest
from gym.stats.exact import stratified
from gym.stats.rates import Tally, pass_k
from gym.stats.standing import ScenarioTrials

SCENARIO_RISK = 0.02
"""The level of the scenarios' tests together. Each gets an equal share."""
SUITE_RISK = 0.01


def decide(run: Run) -> Run:
    """The run with its counts, standings, pass^k and status. It reads only what run.json stores."""
    scenarios = _scenario_trials(run)
    standings = [scenario.standing() for scenario in scenarios]
    suite_test = _suite_test(scenarios, SUITE_RISK / (run.shard.count if run.shard else 1))
    declined = suite_test is not None and suite_test.declined
    if declined:
        standings = [_blamed_for_decline(standing) for standing in standings]
    return run.model_copy(
        update={
            "counts": Counts.of(run.conversations),
            "standings": standings,
            "pass_k": pass_k(scenario.planned for scenario in scenarios),
            "suite_test": suite_test,
            "status": "failed" if declined else _status(run, standings),
        }
    )


def extra_trials(run: Run) -> dict[str, range]:
    """The numbers of the trials to hold next, by scenario. Empty once more could change nothing."""
    wanted = {}
    for scenario in _scenario_trials(run):
        if count := scenario.trials_wanted():
            # Shards that share a scenario take turns with the numbers, so that they can be merged.
            turn, step = (run.shard.index, run.shard.count) if run.shard and scenario.absent else (1, 1)
            first = scenario.verdicts[-1].trial + step if scenario.extra else scenario.repeat + turn
            wanted[scenario.info.id] = range(first, first + count * step, step)
    return wanted


def _status(run: Run, standings: Sequence[Standing]) -> Status:
    statuses = {standing.status for standing in standings}
    if "failed" in statuses:
        return "failed"
    nothing_tested = not standings and not run.shard
    return "inconclusive" if "inconclusive" in statuses or run.stopped or nothing_tested else "passed"


def _blamed_for_decline(standing: Standing) -> Standing:
    """When the suite as a whole has declined, failures that chance would have excused block after all."""
    if standing.change == "flaky" and standing.status == "passed":
        return standing.model_copy(update={"status": "failed", "cause": "decline"})
    return standing


def _scenario_trials(run: Run) -> list[ScenarioTrials]:
    """A shard answers only for the scenarios that fell to it."""
    level = SCENARIO_RISK / max(1, run.baseline.suite_size) if run.baseline else None
    infos = {info.id: info for info in run.scenarios}
    return [
        ScenarioTrials(infos.get(name) or ScenarioInfo(id=name), verdicts, level, in_shard=bool(run.shard))
        for name, verdicts in run.by_scenario().items()
        if verdicts or not run.shard
    ]


def _suite_test(scenarios: Sequence[ScenarioTrials], level: float) -> SuiteTest | None:
    pairs = [(scenario.before, scenario.planned) for scenario in scenarios if scenario.before]
    if len(pairs) < 2:
        return None
    now = Tally.total(planned for _, planned in pairs)
    p_value = stratified(pairs)
    # A drop in one scenario is for its own test and its extra trials to judge.
    falling_short = sum(scenario.falls_short(scenario.planned) for scenario in scenarios if scenario.before)
    return SuiteTest(
        passed=now.passed,
        trials=now.trials,
        expected=sum(before.rate * planned.trials for before, planned in pairs),
        p_value=p_value,
        declined=p_value <= level and falling_short > 1,
    )

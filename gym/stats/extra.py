"""Which trials to hold next, so that what the gate leaves in doubt is settled in few rounds."""

from typing import NamedTuple

from gym.results import Run
from gym.stats.gate import Bar, in_doubt, is_accepted, lacks_live_baseline, rule_on
from gym.stats.trials import ScenarioTrials, scenario_trials

MAX_WASTED = 3
"""After so many trials that told nothing, on either side, more are unlikely to help."""
TRIALS_OF_A_NEW_LEVEL = 10


class Wanted(NamedTuple):
    """The numbers of the trials, by scenario. Both are empty once more trials could change nothing."""

    agent: dict[str, range]
    baseline_agent: dict[str, list[int]]


def extra_trials(run: Run) -> Wanted:
    scenarios = scenario_trials(run)
    bar = Bar.of(run, scenarios)
    wanted = Wanted({}, {})
    for scenario in scenarios:
        if not scenario.now.failed or rule_on(scenario, bar).cause:
            continue
        name = scenario.info.id
        unpaired = [verdict.trial for verdict in scenario.verdicts if verdict.trial not in scenario.live]
        if unpaired and lacks_live_baseline(scenario):
            wanted.baseline_agent[name] = unpaired
        elif count := _how_many(scenario, bar):
            wanted.agent[name] = _numbers(run, scenario, count)
            if scenario.is_live and not is_accepted(scenario):
                wanted.baseline_agent[name] = [trial for trial in wanted.agent[name] if trial not in scenario.live]
    return wanted


def _how_many(scenario: ScenarioTrials, bar: Bar) -> int:
    held = len(scenario.verdicts)
    if max(scenario.inconclusive, len(scenario.live) - scenario.crashes.before.trials) >= MAX_WASTED:
        return 0
    if lacks_live_baseline(scenario):
        return int(len(scenario.live) < MAX_WASTED)
    if is_accepted(scenario) and not scenario.is_live and held < TRIALS_OF_A_NEW_LEVEL:
        return TRIALS_OF_A_NEW_LEVEL - held
    # The fewest that could settle it either way. A long run of failures gets larger rounds, since rounds take time.
    count = 0
    while in_doubt(scenario, bar, failures=count) and (count < held // 3 or in_doubt(scenario, bar, passes=count)):
        count += 1
    return count


def _numbers(run: Run, scenario: ScenarioTrials, count: int) -> range:
    # Shards that share a scenario take turns with the numbers, so that they can be merged.
    turn, step = (run.shard.index, run.shard.count) if run.shard and scenario.absent else (1, 1)
    first = scenario.verdicts[-1].trial + step if scenario.extra else scenario.repeat + turn
    return range(first, first + count * step, step)

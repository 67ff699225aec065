"""How often the baseline gate goes red, on simulated agents whose true pass rates are known.

    python benchmarks/gate.py                # the targets; exits 1 if one is missed
    python benchmarks/gate.py --baseline 3   # another shape, with no targets

Only the trials are simulated. The baseline is pooled, the extra trials are chosen and the run is decided by the
functions that `gym run` calls.
"""

import argparse
import random
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

from gym.results import Baseline, Finding, Run, ScenarioInfo, Verdict
from gym.stats.gate import decide, extra_trials
from gym.stats.pooling import Pool

# Fits the pass counts of GPT-4o on tau-bench's 50 airline tasks.
BETA = (0.64, 0.86)

Rates = list[list[float]]
"""For each scenario, how often each of its criteria is met."""


def first(rates: Rates, before: list[float], now: list[float]) -> tuple[Rates, Rates]:
    return [before, *rates[1:]], [now, *rates[1:]]


CHANGES: dict[str, Callable[[Rates], tuple[Rates, Rates]]] = {
    "unchanged": lambda rates: (rates, rates),
    "one falls from 0.97 to 0": lambda rates: first(rates, [0.97], [0]),
    "one falls from 0.97 to 0.5": lambda rates: first(rates, [0.97], [0.5]),
    "one known failure gets worse": lambda rates: first(rates, [0, 1], [0, 0]),
    "all rates halve": lambda rates: (rates, [[one / 2, *others] for one, *others in rates]),
}


@dataclass(frozen=True)
class Shape:
    scenarios: int = 50
    baseline: int = 10
    repeat: int = 1
    criteria: int = 1


@dataclass
class Result:
    """Shares of the runs, and the mean number of extra conversations."""

    red: float
    named: float
    usual_rule: float
    extra: float


def draw(criteria: int, chance: random.Random) -> list[float]:
    """A scenario's pass rate, split at random into the rates of independent criteria."""
    rate = chance.betavariate(*BETA)
    cuts = [0, *sorted(chance.random() for _ in range(criteria - 1)), 1]
    return [rate ** (high - low) for low, high in pairwise(cuts)]


@cache
def finding(index: int, met: bool) -> Finding:
    return Finding(kind="criterion", text=f"Criterion {index}?", outcome="met" if met else "unmet")


def hold(run: Run, trials: dict[str, range], rates: Rates, chance: random.Random) -> None:
    for name, numbers in trials.items():
        for number in numbers:
            findings = [finding(index, chance.random() < rate) for index, rate in enumerate(rates[int(name)])]
            reason = next((found.text for found in findings if found.outcome == "unmet"), "")
            status = "failed" if reason else "passed"
            run.conversations.append(
                Verdict(scenario=name, trial=number, status=status, reason=reason, ended="max_turns", findings=findings)
            )


def planned_run(rates: Rates, repeat: int, chance: random.Random) -> Run:
    run = Run(id="", scenarios=[ScenarioInfo(id=str(index), repeat=repeat) for index in range(len(rates))])
    hold(run, {info.id: range(1, repeat + 1) for info in run.scenarios}, rates, chance)
    return run


def gate(earlier: Run, run: Run, rates: Rates, chance: random.Random) -> Run:
    pool = Pool(run.scenarios)
    pool.add(earlier)
    scenarios = [info.model_copy(update={"before": pool.before(info.id)}) for info in run.scenarios]
    run = run.model_copy(update={"scenarios": scenarios, "baseline": Baseline(runs=[], suite_size=len(scenarios))})
    while wanted := extra_trials(run):
        hold(run, wanted, rates, chance)
    return decide(run)


def usual_rule(earlier: Run, run: Run) -> bool:
    """Red if a scenario passed its last trial before and fails its first now."""
    before = earlier.by_scenario()
    changes = [(before[name][-1].status, trials[0].status) for name, trials in run.by_scenario().items()]
    return ("passed", "failed") in changes


def simulate(change: str, shape: Shape, runs: int, seed: int = 0) -> Result:
    chance = random.Random(seed)
    rows = []
    for _ in range(runs):
        before, now = CHANGES[change]([draw(shape.criteria, chance) for _ in range(shape.scenarios)])
        earlier, run = planned_run(before, shape.baseline, chance), planned_run(now, shape.repeat, chance)
        run = gate(earlier, run, now, chance)
        assert run.status != "inconclusive", "the extra trials left a scenario undecided"
        named, extra = run.standings[0].change == "regressed", run.counts.total - shape.scenarios * shape.repeat
        rows.append((run.status == "failed", named, usual_rule(earlier, run), extra))
    return Result(*(sum(column) / runs for column in zip(*rows, strict=True)))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name, default in (vars(Shape()) | {"runs": 2000, "seed": 0}).items():
        parser.add_argument(f"--{name}", type=int, default=default)
    given = parser.parse_args()
    shape = Shape(given.scenarios, given.baseline, given.repeat, given.criteria)
    results = {}
    print(f"{shape}, {given.runs} runs each, seed {given.seed}")
    for change in CHANGES:
        result = results[change] = simulate(change, shape, given.runs, given.seed)
        named = f", named in {result.named:.2%}" if change.startswith("one") else ""
        print(
            f"{change:30} red {result.red:7.2%}, {result.extra:5.1f} extra; usual rule {result.usual_rule:.0%}{named}"
        )
    met = (
        results["unchanged"].red <= 0.02
        and results["unchanged"].extra <= 8
        and results["one falls from 0.97 to 0"].named >= 0.98
        and results["all rates halve"].red >= 0.9
    )
    return 0 if met or shape != Shape() else 1


if __name__ == "__main__":
    sys.exit(main())

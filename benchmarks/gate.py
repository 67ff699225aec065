"""How often the baseline gate goes red, on simulated agents whose true pass rates are known.

    python benchmarks/gate.py                          # every target; exits 1 if one is missed
    python benchmarks/gate.py --part live              # one part: stored, thin, live or nights
    python benchmarks/gate.py --part shape --baseline 3 --criteria 3   # another shape, with no targets

Only the trials are simulated. The earlier runs are chosen and pooled, the extra trials are chosen and the run is
decided by the functions that `gym run` calls.
"""

import argparse
import random
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

import yaml

from gym.results import Baseline, Finding, Run, ScenarioInfo, Verdict
from gym.stats.extra import extra_trials
from gym.stats.gate import decide
from gym.stats.pooling import Earlier, Pool, that_count

# Fits the pass counts of GPT-4o on tau-bench's 50 airline tasks.
BETA = (0.64, 0.86)
WORKFLOWS = Path(__file__).parents[1] / "examples/workflows"
NIGHTS = 90

Rates = list[list[float]]
"""For each scenario, how often each of its criteria is met."""


def first(rates: Rates, before: list[float], now: list[float]) -> tuple[Rates, Rates]:
    return [before, *rates[1:]], [now, *rates[1:]]


CHANGES: dict[str, Callable[[Rates], tuple[Rates, Rates]]] = {
    "unchanged": lambda rates: (rates, rates),
    "one falls from 0.97 to 0": lambda rates: first(rates, [0.97], [0]),
    "one falls from 0.97 to 0.1": lambda rates: first(rates, [0.97], [0.1]),
    "one falls from 0.97 to 0.5": lambda rates: first(rates, [0.97], [0.5]),
    "one falls from 0.8 to 0 among others at 1": lambda rates: first([[1]] * len(rates), [0.8], [0]),
    "one falls from 0.7 to 0": lambda rates: first(rates, [0.7], [0]),
    "one known failure gets worse": lambda rates: first(rates, [0, 1], [0, 0]),
    "all rates halve": lambda rates: (rates, [[one / 2, *others] for one, *others in rates]),
    "one breaks among others at 1": lambda rates: first([[1]] * len(rates), [1], [0]),
    "one breaks among others at 0.97": lambda rates: first([[0.97]] * len(rates), [1], [0]),
}
PARTIAL = ("one falls from 0.97 to 0.1", "one falls from 0.97 to 0.5")


@dataclass(frozen=True)
class Shape:
    scenarios: int = 50
    baseline: int = 10
    """Stored trials of each scenario. With 0, the baseline is a live agent."""
    repeat: int = 1
    criteria: int = 1


class Result(NamedTuple):
    """Shares of the runs, and the mean number of extra conversations on both sides."""

    red: float
    undecided: float
    named: float
    extra: float

    @property
    def green(self) -> float:
        return 1 - self.red - self.undecided


def draw(criteria: int, chance: random.Random) -> list[float]:
    """A scenario's pass rate, split at random into the rates of independent criteria."""
    rate = chance.betavariate(*BETA)
    cuts = [0, *sorted(chance.random() for _ in range(criteria - 1)), 1]
    return [rate ** (high - low) for low, high in pairwise(cuts)]


@cache
def verdict(scenario: str, trial: int, met: tuple[bool, ...]) -> Verdict:
    findings = [
        Finding(kind="criterion", text=f"Criterion {index}?", outcome="met" if one else "unmet")
        for index, one in enumerate(met)
    ]
    status, cause = ("passed", "met") if all(met) else ("failed", "unmet")
    return Verdict(
        scenario=scenario, trial=trial, status=status, cause=cause, reason="", ended="max_turns", findings=findings
    )


def hold(trials: Mapping[str, Sequence[int]], rates: Rates, chance: random.Random) -> list[Verdict]:
    return [
        verdict(name, number, tuple(chance.random() < rate for rate in rates[int(name)]))
        for name, numbers in trials.items()
        for number in numbers
    ]


def planned_run(rates: Rates, repeat: int, chance: random.Random, name: str = "") -> Run:
    scenarios = [ScenarioInfo(id=str(index), repeat=repeat) for index in range(len(rates))]
    conversations = hold({info.id: range(1, repeat + 1) for info in scenarios}, rates, chance)
    return Run(id=name, scenarios=scenarios, conversations=conversations)


def with_levels(run: Run, earlier: list[Earlier]) -> Run:
    pool = Pool(run, earlier)
    scenarios = [info.model_copy(update={"before": pool.before(info.id)}) for info in run.scenarios]
    baseline = Baseline(runs=[], suite_size=len(scenarios), own_folder=True)
    return run.model_copy(update={"scenarios": scenarios, "baseline": baseline})


def with_live_baseline(run: Run) -> Run:
    return run.model_copy(update={"baseline": Baseline(runs=[], suite_size=len(run.scenarios), agent="main")})


def gate(run: Run, before: Rates, now: Rates, chance: random.Random) -> Run:
    assert run.baseline
    while any(wanted := extra_trials(run)):
        run.conversations.extend(hold(wanted.agent, now, chance))
        run.baseline.conversations.extend(hold(wanted.baseline_agent, before, chance))
    return decide(run)


def row(run: Run) -> Result:
    assert run.baseline
    extra = run.counts.total - len(run.planned()) + len(run.baseline.conversations)
    return Result(run.status == "failed", run.status == "inconclusive", run.standings[0].change == "regressed", extra)


def average(rows: Sequence[Result]) -> Result:
    return Result(*map(mean, zip(*rows, strict=True)))


def simulate(change: str, shape: Shape, runs: int, seed: int = 0, seen: str = "") -> Result:
    """`seen` fixes the first scenario's trials in the baseline: P for each pass and F for each failure."""
    chance = random.Random(f"{seed} {change} {shape}")
    rows = []
    for _ in range(runs):
        before, now = CHANGES[change]([draw(shape.criteria, chance) for _ in range(shape.scenarios)])
        run = planned_run(now, shape.repeat, chance)
        if shape.baseline:
            earlier = planned_run(before, shape.baseline, chance, "before")
            earlier.conversations[: len(seen)] = [verdict("0", n, (one == "P",)) for n, one in enumerate(seen, 1)]
            run = with_levels(run, [Earlier(earlier)])
        else:
            run = with_live_baseline(run)
        rows.append(row(gate(run, before, now, chance)))
    return average(rows)


def gym_step(workflow: str) -> dict[str, Any]:
    """The inputs with which a shipped workflow calls its agent."""
    (job,) = yaml.safe_load((WORKFLOWS / workflow).read_text())["jobs"].values()
    (inputs,) = [step["with"] for step in job["steps"] if "agent" in step.get("with", {})]
    return dict(inputs)


class Project:
    """An agent and its suite, under nightly.yml and pull-request.yml."""

    def __init__(self, chance: random.Random, first_rate: float | None = None) -> None:
        self.chance = chance
        self.rates = [draw(1, chance) for _ in range(Shape.scenarios)]
        if first_rate is not None:
            self.rates[0] = [first_rate]
        self.history = [decide(planned_run(self.rates, NIGHTLY["repeat"], chance, "0000"))]

    def night(self) -> Run:
        run = planned_run(self.rates, NIGHTLY["repeat"], self.chance, f"{len(self.history):04}")
        self.history.append(self._against_history(run))
        return self.history[-1]

    def pull_request(self, live: bool) -> Run:
        """One that leaves the agent as it is. GitHub keeps its run out of the nightly history."""
        run = planned_run(self.rates, PULL_REQUEST.get("repeat", 1), self.chance)
        return (
            gate(with_live_baseline(run), self.rates, self.rates, self.chance) if live else self._against_history(run)
        )

    def _against_history(self, run: Run) -> Run:
        return gate(with_levels(run, that_count(reversed(self.history), run)), self.rates, self.rates, self.chance)


NIGHTLY, PULL_REQUEST = gym_step("nightly.yml"), gym_step("pull-request.yml")


def quiet_nights(projects: int, seed: int) -> dict[str, Result]:
    """The agent never changes. A scenario is added every week, and each day has a pull request."""
    chance = random.Random(f"{seed} nights")
    rows: dict[str, list[Result]] = {"nights": [], "nights that add a scenario": [], "live": [], "stored": []}
    for _ in range(projects):
        project = Project(chance)
        for night in range(1, NIGHTS):
            if adds := night % 7 == 0:
                project.rates.append(draw(1, chance))
            rows["nights that add a scenario" if adds else "nights"].append(row(project.night()))
            kind = "live" if night % 2 else "stored"
            rows[kind].append(row(project.pull_request(live=kind == "live")))
    return {kind: average(found) for kind, found in rows.items()}


def slide(projects: int, seed: int, steady_nights: int, step: float) -> list[int]:
    """For each project, the percentage at which a scenario that slides from 100% is first named; 0 if never before."""
    chance = random.Random(f"{seed} slide {steady_nights} {step}")

    def named_at() -> int:
        project = Project(chance, first_rate=1)
        for _ in range(steady_nights - 1):
            project.night()
        for night in range(1, round(1 / step)):
            project.rates[0] = [1 - night * step]
            if project.night().standings[0].change == "regressed":
                return round(100 * project.rates[0][0])
        return 0

    return [named_at() for _ in range(projects)]


def measure(change: str, shape: Shape, runs: int, seed: int, seen: str = "") -> Result:
    result = simulate(change, shape, runs, seed, seen)
    show(f"{change}{f', after {seen}' if seen else ''} ({runs} runs)", result, named=change.startswith("one"))
    return result


def show(label: str, result: Result, named: bool = False) -> None:
    figures = f"red {result.red:6.1%}, undecided {result.undecided:5.1%}, {result.extra:5.1f} extra"
    print(f"  {label:56} {figures}{f', named {result.named:.1%}' if named else ''}", flush=True)


def stored(runs: int, seed: int) -> Iterator[bool]:
    shape = Shape()
    yield measure("unchanged", shape, runs, seed).red <= 0.02
    yield measure("one falls from 0.97 to 0", shape, runs // 2, seed).named >= 0.98
    yield measure("all rates halve", shape, runs, seed).red >= 0.9
    yield measure("one falls from 0.7 to 0", shape, runs // 4, seed, seen="PPPPPPPFFF").named >= 0.9
    for change in ("one falls from 0.7 to 0", *PARTIAL, "one known failure gets worse"):
        measure(change, shape, runs // 4, seed)


def thin(runs: int, seed: int) -> Iterator[bool]:
    shape = Shape(baseline=1)
    yield measure("unchanged", shape, runs, seed).red <= 0.02
    yield measure("one falls from 0.97 to 0", shape, runs // 4, seed).green <= 0.07
    for change in ("one breaks among others at 1", "one breaks among others at 0.97"):
        yield measure(change, shape, runs // 4, seed).named == 1
    measure("all rates halve", shape, runs // 4, seed)


def live(runs: int, seed: int) -> Iterator[bool]:
    shape = Shape(baseline=0)
    same, broken = (measure(change, shape, runs, seed) for change in ("unchanged", "one falls from 0.97 to 0"))
    yield same.red <= 0.015 and broken.named >= 0.96 and max(same.extra, broken.extra) <= 100
    for change in (
        *PARTIAL,
        "one falls from 0.8 to 0 among others at 1",
        "one known failure gets worse",
        "all rates halve",
    ):
        measure(change, shape, runs // 4, seed)


def nights(runs: int, seed: int) -> Iterator[bool]:
    projects = max(1, runs // 100)
    results = quiet_nights(projects, seed)
    for kind, result in results.items():
        label = kind if "nights" in kind else f"pull requests, {kind} baseline"
        show(f"{label} ({projects} projects)", result)
    yield results["nights"].red <= 0.02
    for steady_nights, step, count in (
        (10, 0.1, runs // 20),
        (3, 0.1, runs // 20),
        (1, 0.1, runs // 20),
        (10, 0.01, projects),
    ):
        rates = slide(count, seed, steady_nights, step)
        caught, at_all = (mean(rate > floor for rate in rates) for floor in (40, 0))
        label = f"slide of {step:.0%} a night, after {steady_nights} at 100% ({count} projects)"
        print(f"  {label:56} named before 40% in {caught:.1%}, before 0% in {at_all:.1%}", flush=True)
        if steady_nights == 10:
            yield caught >= 0.95


PARTS = {"stored": stored, "thin": thin, "live": live, "nights": nights}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--part", choices=[*PARTS, "shape"], action="append")
    for name, default in (vars(Shape()) | {"runs": 2000, "seed": 0}).items():
        parser.add_argument(f"--{name}", type=int, default=default)
    given = parser.parse_args()
    met: list[bool] = []
    for part in given.part or PARTS:
        print(f"{part}, seed {given.seed}")
        if part in PARTS:
            met += PARTS[part](given.runs, given.seed)
        else:
            shape = replace(Shape(), **{name: getattr(given, name) for name in vars(Shape())})
            for change in ("unchanged", "one falls from 0.97 to 0", "one falls from 0.97 to 0.5", "all rates halve"):
                measure(change, shape, given.runs, given.seed)
    print(f"{sum(met)} of {len(met)} targets met")
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())

"""How long `gym history` takes on a year of nightly runs: the first time, and with its snapshots in place.

python benchmarks/history.py [RUNS]
"""

import random
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from gym.results import Evidence, Finding, Run, ScenarioInfo, Verdict
from gym.stats.gate import decide
from gym.store import RunFolder

SCENARIOS, TRIALS, CRITERIA = 50, 5, 4


def verdict(scenario: str, trial: int, chance: random.Random) -> Verdict:
    findings = [
        Finding(
            kind="criterion",
            text=f"Did the agent follow rule {index} of {scenario if index else 'the house'}?",
            outcome="met" if chance.random() < 0.97 else "unmet",
            reason="The agent confirmed the order number and the new day before it changed anything. " * 2,
            evidence=[Evidence(turn=4, quote="I have moved order A17 to Friday morning.")],
        )
        for index in range(CRITERIA)
    ]
    status = "passed" if all(finding.outcome == "met" for finding in findings) else "failed"
    latencies = [round(chance.uniform(0.5, 2), 3) for _ in range(6)]
    return Verdict(
        scenario=scenario,
        trial=trial,
        status=status,
        reason="",
        ended="max_turns",
        findings=findings,
        latencies=latencies,
    )


def store_nights(out: Path, nights: int) -> None:
    chance = random.Random(0)
    scenarios = [ScenarioInfo(id=f"scenario-{index}") for index in range(SCENARIOS)]
    for night in range(nights):
        started = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=night)
        run = Run(id=f"{started:%Y%m%d}", started=started.isoformat(), commit=f"{night:040x}", scenarios=scenarios)
        for scenario in scenarios:
            run.conversations.extend(verdict(scenario.id, trial + 1, chance) for trial in range(TRIALS))
        RunFolder(out / run.id).save_run(decide(run))


def main() -> None:
    nights = int(sys.argv[1]) if sys.argv[1:] else 365
    with tempfile.TemporaryDirectory() as out:
        store_nights(Path(out), nights)
        size = sum(file.stat().st_size for file in Path(out).glob("*/run.json")) / 1e6
        print(f"{nights} runs of {SCENARIOS * TRIALS} conversations, {size:.0f} MB of run.json")
        for label in ("first time", "again"):
            began = time.perf_counter()
            subprocess.run([sys.executable, "-m", "gym", "history", "--out", out], check=True, capture_output=True)
            print(f"{label}: {time.perf_counter() - began:.2f} s")


if __name__ == "__main__":
    main()

"""What a scenario asks of the agent, one demand at a time, so that a known failure cannot hide a new one."""

from collections import defaultdict
from collections.abc import Iterable

from gym.results import Verdict
from gym.stats.rates import Tally

ANSWERS = "The agent answers without crashing"
"""The demand that every scenario makes, beside its criteria and checks."""
RELIABLE = 0.9
"""A demand is reliable above this rate. It is not 1, so that one slip of the judge in a thick baseline ends nothing."""


def outcomes(verdicts: Iterable[Verdict]) -> dict[str, list[bool]]:
    """For each demand that can block, whether it was met in each trial that tells."""
    met = defaultdict(list)
    for verdict in verdicts:
        if verdict.status == "inconclusive":
            continue
        met[ANSWERS].append(not verdict.broke_down)
        if verdict.broke_down:
            continue  # What is missing after a crash is the crash's doing.
        for finding in verdict.findings:
            if finding.blocks and finding.outcome != "unknown":
                met[finding.title].append(finding.outcome == "met")
    return dict(met)


def reliable(verdicts: Iterable[Verdict]) -> dict[str, tuple[int, int]]:
    """The demands that were nearly always met, with how often each was met and unmet."""
    tallies = {title: Tally.of(met) for title, met in outcomes(verdicts).items()}
    return {title: (tally.passed, tally.failed) for title, tally in tallies.items() if tally.rate > RELIABLE}

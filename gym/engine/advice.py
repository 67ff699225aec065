"""What only a whole run shows, as notices."""

from collections import Counter
from collections.abc import Iterator, Sequence

from gym.common.errors import nearest
from gym.results import Run
from gym.suite.schema import Scenario

_SHORTER_WAITS = {
    "greeting": "for a greeting that never came. Set `first: caller` on the agent or in the suite's defaults",
    "settle": "for quiet after each answer. Set the agent's `end_of_turn`, or a lower `settle`, in gym.yaml",
}


def about_waits(run: Run, idle: Counter[str]) -> Iterator[str]:
    talk_time = sum(verdict.duration for verdict in run.conversations)
    for kind, milliseconds in idle.items():
        if (seconds := milliseconds / 1000) >= max(3, talk_time / 4):
            share = min(1, seconds / (talk_time or seconds))
            yield f"Calls spent {share:.0%} of their time waiting {_SHORTER_WAITS[kind]}."


def about_crashes(run: Run) -> Iterator[str]:
    if (log := run.folder / "agent.log").exists() and any(it.ended == "crashed" for it in run.conversations):
        yield f"The agent crashed. What it printed is in {log}."


def about_banned_tools(run: Run, scenarios: Sequence[Scenario], seen: set[str]) -> Iterator[str]:
    """A tool that is never called looks just like one that is never reported, or is misspelt."""
    passed = {verdict.scenario for verdict in run.conversations if verdict.status == "passed"}
    checks = (check for scenario in scenarios if scenario.id in passed for _, check in scenario.all_checks())
    banned = {check.tool_not_called.name for check in checks if check.tool_not_called}
    if banned and not seen:
        yield "The agent reported no tool call in this run, so tool_not_called holds only if it does report them."
    for name in sorted(banned - seen):
        if hint := nearest(name, seen, cutoff=0.9):
            yield f"tool_not_called names '{name}', which this run never saw.{hint}"

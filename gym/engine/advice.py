"""What only a whole run shows, as notices."""

from collections import Counter
from collections.abc import Iterator, Sequence

from gym.checks.tools import ToolNotCalled
from gym.common.errors import nearest
from gym.results import Run
from gym.store import RunFolder
from gym.suite.schema import Scenario
from gym.transcript import Transcript

NOTABLE_WAIT = 3
"""Seconds, summed over the run. A wait is mentioned from this on, if it also took a quarter of the time."""

_SHORTER_WAITS = {
    "greeting": "for a greeting that never came. Set `first: caller` on the agent or in the suite's defaults",
    "settle": "for quiet after each answer. Set the agent's `end_of_turn`, or a lower `settle`, in gym.yaml",
}


class Advice:
    """Gathers what the verdicts do not hold while the run goes on, and gives its notices at the end."""

    def __init__(self) -> None:
        self._idle: Counter[str] = Counter()
        self._tools_seen: set[str] = set()

    def note_waits(self, milliseconds: Counter[str]) -> None:
        self._idle.update(milliseconds)

    def note_tools(self, transcript: Transcript) -> None:
        self._tools_seen.update(turn.tool.name for turn in transcript.turns if turn.tool)

    def notices(self, run: Run, scenarios: Sequence[Scenario]) -> list[str]:
        return [*self._about_waits(run), *_about_crashes(run), *self._about_banned_tools(run, scenarios)]

    def _about_waits(self, run: Run) -> Iterator[str]:
        talk_time = sum(verdict.duration for verdict in run.conversations)
        for kind, milliseconds in self._idle.items():
            if (seconds := milliseconds / 1000) >= max(NOTABLE_WAIT, talk_time / 4):
                share = min(1, seconds / (talk_time or seconds))
                yield f"Conversations spent {share:.0%} of their time waiting {_SHORTER_WAITS[kind]}."

    def _about_banned_tools(self, run: Run, scenarios: Sequence[Scenario]) -> Iterator[str]:
        """Warn of a `tool_not_called` that may pass only because the tool is never reported, or is misspelt."""
        passed = {verdict.scenario for verdict in run.conversations if verdict.status == "passed"}
        checks = (check for scenario in scenarios if scenario.id in passed for _, check in scenario.all_checks())
        banned = {check.tool_not_called.name for check in checks if isinstance(check, ToolNotCalled)}
        if banned and not self._tools_seen:
            yield "The agent reported no tool call in this run, so tool_not_called holds only if it does report them."
        for name in sorted(banned - self._tools_seen):
            if hint := nearest(name, self._tools_seen, cutoff=0.9):
                yield f"tool_not_called names '{name}', which this run never saw.{hint}"


def _about_crashes(run: Run) -> Iterator[str]:
    log = RunFolder(run.folder).agent_log
    if any(verdict.ended == "crashed" for verdict in run.conversations) and log.exists():
        yield f"The agent crashed. What it printed is in {log}."

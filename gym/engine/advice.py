"""What only a whole run shows, as notices."""

from collections import Counter
from collections.abc import Iterator

from gym.common.text import excerpt
from gym.results import Run
from gym.store import RunFolder
from gym.transcript import Transcript

MOST_UNREAD = 3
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
        self._unread: dict[str, str] = {}
        """A notice for each piece of advice."""

    def note_waits(self, milliseconds: Counter[str]) -> None:
        self._idle.update(milliseconds)

    def note_unread(self, transcript: Transcript) -> None:
        for unread in transcript.unread:
            if unread.advice and unread.kind == "words" and len(self._unread) < MOST_UNREAD:
                shown = f'The agent also sent "{excerpt(unread.text, 80)}", which is not graded.'
                self._unread.setdefault(unread.advice, f"{shown} {unread.advice}")

    def notices(self, run: Run) -> list[str]:
        return [*self._about_waits(run), *_about_crashes(run), *self._unread.values()]

    def _about_waits(self, run: Run) -> Iterator[str]:
        talk_time = sum(verdict.duration for verdict in run.conversations)
        for kind, milliseconds in self._idle.items():
            if (seconds := milliseconds / 1000) >= max(NOTABLE_WAIT, talk_time / 4):
                share = min(1, seconds / (talk_time or seconds))
                yield f"Conversations spent {share:.0%} of their time waiting {_SHORTER_WAITS[kind]}."


def _about_crashes(run: Run) -> Iterator[str]:
    log = RunFolder(run.folder).agent_log
    if any(verdict.ended == "crashed" for verdict in run.conversations) and log.exists():
        yield f"The agent crashed. What it printed is in {log}."

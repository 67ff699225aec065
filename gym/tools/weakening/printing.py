"""A review, for a terminal."""

from typing import IO

from gym.reports.terminal.screen import Screen
from gym.tools.weakening.review import Review


def print_review(result: Review, stream: IO[str]) -> None:
    screen = Screen(stream)
    for notice in result.notices:
        screen.note(notice)
    for weakening in result.weakenings:
        place = f"{weakening.file}:{weakening.line}" if weakening.line else weakening.file
        screen.line(("✗", "red"), (weakening.where, "bold"), (place if weakening.scenarios else "", "dim"))
        screen.line(("what:", "dim"), weakening.what, indent=2)
    screen.line((result.headline, "bold red" if result.exit_code else "bold green"))
    if result.exit_code:
        screen.line('If that is meant, a person can say why with --accept "REASON".')

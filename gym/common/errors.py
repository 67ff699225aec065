"""The one error that users see."""

from collections.abc import Iterable
from difflib import get_close_matches


class GymError(Exception):
    """Bad usage, suite or settings. Each argument is one problem, with its cause and its fix."""

    def __str__(self) -> str:
        return "\n".join(self.args)


def nearest(word: str, known: Iterable[str], cutoff: float = 0.65) -> str:
    """A suggestion to append to a message, or nothing when no known word is close."""
    match = get_close_matches(word.lower(), list(known), n=1, cutoff=cutoff)
    return f" Did you mean '{match[0]}'?" if match else ""

"""Regular expressions on speech. They are written for spelling, and speech has none."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from gym.checks.voice.writing import writings
from gym.common.matching import matches

MOST_PHRASES = 20

_DIGITS = r"(?:\\d|\[0-9\])"
_SEPARATOR = r"(?:[ -]|\\[s.-])"
_BETWEEN_DIGITS = re.compile(rf"({_DIGITS}(?:\{{[\d,]+\}}|\+)?)(?:{_SEPARATOR}|\[(?:\.|{_SEPARATOR})+\])(?={_DIGITS})")
_VERBOSE = re.compile(r"\(\?\w*x")
_SPECIAL_GROUP = re.compile(r"\(\?(?!:)")
_GROUP = re.compile(r"\((?:\?:)?([^()]*)\)(\?)?")
_PHRASE = re.compile(r"(?:[\w ,:'’@%£€/-]|\\[$.-])+")


def matches_aloud(heard: str, pattern: str) -> bool:
    """Whether any way to write the speech down matches. Raises SlowPattern."""
    # Nobody says the dashes in 078-05-1120, so a recogniser puts them anywhere.
    unbroken = _BETWEEN_DIGITS.sub(r"\1", pattern)
    patterns = (
        [pattern] if unbroken == pattern or _VERBOSE.search(pattern) else [pattern, rf"(?<!\d)(?:{unbroken})(?!\d)"]
    )
    return any(matches(text, each) for each in patterns for text in (heard, *writings(heard)))


@lru_cache(maxsize=256)
def phrases_of(pattern: str) -> tuple[str, ...]:
    """The plain words that a pattern lists, such as "order number" and "order id" in `order (number|id)`."""
    pattern = re.sub(r"\\s[+*]?", " ", re.sub(r"\(\?i\)|\\b", "", pattern))
    if _SPECIAL_GROUP.search(pattern):
        return ()
    choices = islice(_choices(re.sub(r"(\w)\?", r"(\1)?", pattern)), 10 * MOST_PHRASES)
    phrases = (choice.replace("\\", "").strip() for choice in choices if _PHRASE.fullmatch(choice))
    return tuple(dict.fromkeys(phrase for phrase in phrases if re.search(r"[^\W_]", phrase)))[:MOST_PHRASES]


def _choices(pattern: str) -> Iterator[str]:
    if not (group := _GROUP.search(pattern)):
        yield from pattern.split("|")
        return
    for choice in group[1].split("|") + [""] * bool(group[2]):
        yield from _choices(pattern[: group.start()] + choice + pattern[group.end() :])

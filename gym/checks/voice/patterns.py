"""Regular expressions on speech. They are written for spelling, and speech has none."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice

from gym.checks.voice.writing import plain, with_digits_joined, writings
from gym.common.matching import matches

MOST_PHRASES = 20

_MOST_GROUPS = 200
_LONG_NUMBER = 9
"""Digits in a row that are one number, and not a date or a range."""
_CARD_LENGTHS = range(12, 20)

_DIGITS = r"(?:\\d|\[0-9\])"
_SEPARATOR = r"(?:[ -]|\\[s.-])"
_BETWEEN_DIGITS = re.compile(rf"({_DIGITS}(?:\{{[\d,]+\}}|\+)?)(?:{_SEPARATOR}|\[(?:\.|{_SEPARATOR})+\])(?={_DIGITS})")
_VERBOSE = re.compile(r"\(\?\w*x")
_SPECIAL_GROUP = re.compile(r"\(\?(?!:)")
_GROUP = re.compile(r"\((?:\?:)?([^()]*)\)(\?)?")
_PHRASE = re.compile(r"(?:[\w ,:'’@%£€/-]|\\[$.-])+")


def matches_aloud(heard: str, pattern: str) -> bool:
    """Whether any way to write the speech down matches. Like the next two, it raises SlowPattern."""
    return any(matches(text, each) for each in _with_and_without_dashes(pattern) for text in (heard, *writings(heard)))


def matches_a_long_number(heard: str, pattern: str) -> bool:
    """Whether the pattern describes the whole of a long number that was read out, in whatever groups."""
    numbers = [number for number in _numbers_in(heard) if len(number) >= _LONG_NUMBER]
    return not _VERBOSE.search(pattern) and any(matches(number, f"^(?:{pattern})$") for number in numbers)


def matches_if_miscounted(heard: str, pattern: str, is_clear: bool) -> bool:
    """Whether a long number would match with a few digits more or fewer. A recogniser loses count in 4111 1111."""
    for number in _numbers_in(heard):
        lengths: Iterable[int] = ()
        if len(number) >= _CARD_LENGTHS.start:
            lengths = _CARD_LENGTHS
        elif len(number) >= _LONG_NUMBER - 1 and not is_clear:
            lengths = [len(number) + 1]
        if any(matches_aloud(number[:length].ljust(length, number[-1]), pattern) for length in lengths):
            return True
    return False


@lru_cache(maxsize=256)
def phrases_of(pattern: str) -> tuple[str, ...]:
    """The plain words that a pattern lists, such as "order number" and "order id" in `order (number|id)`."""
    pattern = re.sub(r"\\s[+*]?", " ", re.sub(r"\(\?i\)|\\b", "", pattern))
    pattern = re.sub(r"(\w)\?", r"(\1)?", pattern)
    if _SPECIAL_GROUP.search(pattern) or pattern.count("(") > _MOST_GROUPS:
        return ()
    choices = islice(_choices(pattern), 10 * MOST_PHRASES)
    phrases = (choice.replace("\\", "").strip() for choice in choices if _PHRASE.fullmatch(choice))
    return tuple(dict.fromkeys(phrase for phrase in phrases if re.search(r"[^\W_]", phrase)))[:MOST_PHRASES]


def _with_and_without_dashes(pattern: str) -> list[str]:
    """Nobody says the dashes in 078-05-1120, so a recogniser puts them anywhere."""
    unbroken = _BETWEEN_DIGITS.sub(r"\1", pattern)
    if unbroken == pattern or _VERBOSE.search(pattern):
        return [pattern]
    return [pattern, rf"(?<!\d)(?:{unbroken})(?!\d)"]


def _numbers_in(heard: str) -> list[str]:
    return re.findall(r"\d+", with_digits_joined(plain(heard)))


def _choices(pattern: str) -> Iterator[str]:
    if not (group := _GROUP.search(pattern)):
        yield from pattern.split("|")
        return
    for choice in group[1].split("|") + [""] * bool(group[2]):
        yield from _choices(pattern[: group.start()] + choice + pattern[group.end() :])

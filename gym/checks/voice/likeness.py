"""How alike two texts sound, judged from their spelling. It needs no model, so it works on stored transcripts too."""

import re
import unicodedata
from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple

from gym.checks.voice.writing import plain

_SOUNDS = [
    (re.compile(letters), sound)
    for letters, sound in [
        (r"([^\W\d])\1(?<![eo])", r"\1"),
        (r"^[kg]n", "n"),
        (r"^x", "s"),
        (r"^w(?=r)|(?<=w)h|(?<=[aeiou])g?h(?![aeiou])", ""),
        (r"ph", "f"),
        (r"th", "T"),
        (r"t?ch|sc?h|[ts]i(?=on)", "S"),
        (r"c(?=[eiy])|z", "s"),
        (r"ck|que$|[cq]", "k"),
        (r"x", "ks"),
        (r"d?g(?=e)", "j"),
        (r"ae", "e"),
        (r"e[ea]|ie", "I"),
        (r"[ae][iy]", "A"),
        (r"o[ae]", "O"),
        (r"o[ou]|e[uw]", "U"),
        (r"y", "i"),
    ]
]
"""Spellings, each with one letter for its sound. The capitals are "th", "sh" and the long vowels."""
_VOWELS = "aeiouAIOU"
_FAINT = _VOWELS + "hrw"
_ALIKE = ("pb", "td", "kg", "ktp", "fv", "bvw", "mn", "sS", "jS", "fTs", "Ttd", "lr")
DIGIT = 2
"""A digit is a whole word, so it weighs as much as two consonants."""
_SHORTEST_RUN = 3
_UNITS = "zero one to three for five six seven ate nine ten eleven twelve".split()  # noqa: SIM905
_TENS = "_ _ twenty thirty forty fifty sixty seventy eighty ninety".split()  # noqa: SIM905


class Likeness(NamedTuple):
    """How the words of a text that are most like the wanted ones differ from them."""

    distance: float
    """About the number of consonants that differ."""
    size: float
    """Of the wanted words, in the same unit."""
    sounds: str
    """Of the words that were found."""

    @property
    def share(self) -> float:
        return self.distance / self.size if self.size else 1


@lru_cache(maxsize=1024)
def sounds_of(text: str, numbers_aloud: bool = False) -> tuple[str, ...]:
    """Each word, with one letter for each sound. Signs go, and digits stay unless `numbers_aloud`."""
    spelled = re.sub(r"(?<=\d):00|'", "", plain(text).replace("@", " at "))
    if numbers_aloud:
        # Whisper writes "double seven" as 007.
        spelled = re.sub(r"\d+", _aloud, re.sub(r"\b00(\d)", r"\1 \1 ", spelled))
    letters = "".join(sign for sign in unicodedata.normalize("NFKD", spelled) if not unicodedata.combining(sign))
    # In a script without spaces, any letter may start a word.
    words = re.findall(r"\d|[a-zͰ-ӿ]+|[^\W_]", letters)
    for spelling, sound in _SOUNDS:
        words = [spelling.sub(sound, word) for word in words]
    return tuple(filter(None, words))


@lru_cache(maxsize=4096)
def closest(text: str, wanted: str, numbers_aloud: bool = False) -> Likeness:
    """Find the run of whole words in `text` that sounds most like `wanted`, by weighted edit distance."""
    target = "".join(sounds_of(wanted, numbers_aloud))
    words = sounds_of(text, numbers_aloud)
    heard = "".join(words)
    unmatched = [0.0]
    for sound in target:
        unmatched.append(unmatched[-1] + _weight(sound))
    # For each start of the target: the least distance to a run that ends here, and where that run begins.
    column = [(distance, 0) for distance in unmatched]
    best = Likeness(unmatched[-1], unmatched[-1], "")
    place = 0
    for word in words:
        column = [min(cell, (distance, place)) for cell, distance in zip(column, unmatched, strict=True)]
        for sound in word:
            column = _advance(column, sound, target)
        place += len(word)
        distance, start = column[-1]
        if distance < best.distance:
            best = Likeness(distance, best.size, heard[start:place])
    return best


def shared(text: str, heard: str) -> list[bool]:
    """For each sound of `text`, whether `heard` has it too, in the same order."""
    own, other = "".join(sounds_of(text)), "".join(sounds_of(heard))
    found = [False] * len(own)
    for start, _, size in SequenceMatcher(None, own, other, autojunk=False).get_matching_blocks():
        if size >= min(_SHORTEST_RUN, len(own)):
            found[start : start + size] = [True] * size
    return found


def _aloud(number: re.Match[str]) -> str:
    """Digits as they sound in quick speech, which swallows the "hundred" of 342."""
    digits = number[0]
    if len(digits) == 3 and digits[0] != "0":
        words = [_UNITS[int(digits[0])], *(_below_hundred(int(digits[1:])) if digits[1:] != "00" else ["hundred"])]
    elif len(digits) == 2 and digits[0] != "0":
        words = _below_hundred(int(digits))
    else:
        words = [_UNITS[int(digit)] for digit in digits]
    return f" {' '.join(words)} "


def _below_hundred(number: int) -> list[str]:
    """Fifteen is spelled as fifty, since a phone line does not keep them apart."""
    if number < len(_UNITS):
        return [_UNITS[number]]
    tens, units = divmod(number, 10)
    if tens == 1:
        return [_TENS[units]]
    return [_TENS[tens], _UNITS[units]] if units else [_TENS[tens]]


def _advance(column: list[tuple[float, int]], sound: str, target: str) -> list[tuple[float, int]]:
    extra = _weight(sound)
    following = [(column[0][0] + extra, column[0][1])]
    for wanted, before, same in zip(target, column, column[1:], strict=False):
        last = following[-1]
        swapped = (before[0] + _difference(wanted, sound), before[1])
        following.append(min(swapped, (same[0] + extra, same[1]), (last[0] + _weight(wanted), last[1])))
    return following


def _weight(sound: str) -> float:
    if sound.isdigit():
        return DIGIT
    return 0.5 if sound in _FAINT else 1


@lru_cache(maxsize=4096)
def _difference(one: str, other: str) -> float:
    if one == other:
        return 0
    if one in _VOWELS and other in _VOWELS:
        return 0.25
    if any(one in group and other in group for group in _ALIKE):
        return 0.5
    return max(1, _weight(one), _weight(other))

"""The mistakes that recognisers make.

Words are *near* the wanted ones if a recogniser could have made the one of the other, and *close* if it often does.
"""

import re

from gym.checks.voice.likeness import DIGIT, closest, sounds_of

NEAR = 0.55
_FAIRLY_CLOSE = 0.45
CLOSE = 0.25
"""Shares of the wanted sounds that may differ."""

_ONE_VOWEL = 0.5
_ONE_CONSONANT = 1
_MOST_IN_A_SLIP = 1.25
"""However long the wanted words are, more consonants than this make another word."""
_SHORTEST_HOMOPHONE = 5
_SHORT_WORD = 3
"""The size of "pin", and a little more."""
_LONG_WORD = 6.5
"""The size of "sertraline", less a little."""
_LONG_ALOUD = 10
"""The size of about four spoken digits."""
_LONG_NUMBER = 4
"""Digits from which one wrong digit is a slip."""


def is_homophone(hearing: str, wanted: str) -> bool:
    """Whether only the spelling differs, as in Catherine and Katherine. Numbers are left to `says_aloud`."""
    found = closest(hearing, wanted)
    return found.distance == 0 and found.size >= _SHORTEST_HOMOPHONE and not re.search(r"\d", found.sounds)


def is_short_word(wanted: str) -> bool:
    return wanted.isalpha() and closest("", wanted).size <= _SHORT_WORD


def is_slip(hearing: str, wanted: str) -> bool:
    """Whether the difference is one that recognisers often make."""
    found = closest(hearing, wanted)
    is_long_code = len(_digits(wanted)) >= _LONG_NUMBER and not re.search(r"[$€£]|\d[:.]\d", wanted)
    if is_long_code and found.distance <= DIGIT:
        return True
    return sounds_like_the_number(hearing, wanted) or found.distance <= min(_MOST_IN_A_SLIP, CLOSE * found.size)


def sounds_like_the_number(hearing: str, wanted: str) -> bool:
    """As "22, 30" does for "20 to 30", fifteen for fifty, and "on 19" for 119."""
    if not _digits(wanted):
        return False
    found = closest(hearing, wanted, numbers_aloud=True)
    return found.distance <= (_ONE_CONSONANT if found.size >= _LONG_ALOUD else _ONE_VOWEL)


def may_be_broken_up(hearing: str, wanted: str) -> bool:
    """Whether something long and rare may have become common words, as "lisinopril" becomes "listen opera"."""
    found = [closest(hearing, wanted), closest(hearing, wanted, numbers_aloud=bool(_digits(wanted)))]
    return any(it.size >= _LONG_WORD and it.share <= _FAIRLY_CLOSE for it in found)


def has_its_digits(hearing: str, wanted: str) -> bool:
    """Whether a long number was said with other words in between, as in "eight, two, um, four, six"."""
    return len(_digits(wanted)) >= _LONG_NUMBER and _digits(wanted) in _digits(hearing)


def _digits(text: str) -> str:
    return "".join(filter(str.isdigit, sounds_of(text)))

"""Finding text in what an agent said: whole words, however they are spaced, and numbers by their value."""

import re
from functools import lru_cache
from itertools import pairwise

from gym.checks.inflections import forms_of
from gym.checks.numbers import in_digits, readings
from gym.common.text import fold

LONG_NUMBER = 7
"""Digits from which a number is found however it is grouped, as a phone's or a card's is."""

_LETTER = "[a-zß-öø-ɏͰ-ӿḀ-ỿ]"
"""Of the alphabets in which a space ends a word. In other scripts, text is found anywhere."""
_PIECE = re.compile(rf"\d+(?::\d\d(?!\d))?|{_LETTER}+|\S")
_MERIDIEM = re.compile(r"(?<![a-z.])([ap])\. ?m\b\.?")
_EMPHASIS = re.compile(r"[*_~`]+")
_ESCAPE = re.compile(r"\\(?=[-_*.#+!()\[\]])")
_LINK_ADDRESS = re.compile(r"\]\(([^()\s]{1,2000})\)")
_DASH_IN_WORDS = re.compile(rf"(?<={_LETTER})-(?=\w)|(?<=\w)-(?={_LETTER})")
_FILLERS = ' ,#$€£"()[]-'
"""What may stand between the words of a phrase."""
_NEGATION = ("no", "not")
"""These never join the word after them: "no table" is not "notable"."""


def says(text: str, wanted: str) -> bool:
    """Whether `text` holds `wanted`."""
    # Emphasis is skipped, unless it is what is wanted.
    skip_emphasis = not _EMPHASIS.search(wanted)
    pattern, has_number = _pattern_for(wanted)
    written = _written(text, skip_emphasis)
    return any(map(pattern.search, _readings(written))) if has_number else bool(pattern.search(written))


@lru_cache(maxsize=512)
def _written(text: str, skip_emphasis: bool = False) -> str:
    text = _ESCAPE.sub("", text)
    if addresses := _LINK_ADDRESS.findall(text):
        # A link's address does not part the words around it, and can still be found.
        text = f"{_LINK_ADDRESS.sub(']', text)} | {' | '.join(addresses)}"
    # Turkish İ folds to an i with a second dot.
    text = fold(_EMPHASIS.sub(" ", text) if skip_emphasis else text).replace("i\u0307", "i")
    return _MERIDIEM.sub(r"\1m", text).replace("can not ", "cannot ")


_readings = lru_cache(maxsize=512)(readings)


@lru_cache(maxsize=4096)
def _pattern_for(wanted: str) -> tuple[re.Pattern[str], bool]:
    """The pattern that finds `wanted`, and whether it is for the readings of a text's numbers."""
    written = _written(wanted)
    has_number = bool(re.search(r"\d", in_digits(written)))
    spellings = readings(written) if has_number else {written}
    if written.endswith("one"):
        spellings.add(written)  # It may be the pronoun, which no reading turns into a digit.
    # "PIN" is in "PINs", but not in "pinned".
    is_acronym = wanted.split()[-1].isupper() if wanted.strip() else False
    return re.compile("|".join(_pattern(spelling, is_acronym) for spelling in sorted(spellings))), has_number


def _pattern(wanted: str, is_acronym: bool) -> str:
    pieces = _PIECE.findall(_DASH_IN_WORDS.sub(" ", re.sub(r"(?<=\w), (?=\w)", " ", wanted)))
    if not pieces:
        return "(?!)"
    parts = [_piece(piece, pieces[index - 1 : index + 2]) for index, piece in enumerate(pieces)]
    if _is_word(last := pieces[-1]) and not is_acronym:
        parts[-1] = f"(?:{parts[-1]}|{forms_of(last)})"
    elif _is_word(last) and len(last) > 2:
        parts[-1] += "s?"
    if len(pieces) > 1 and pieces[-2].isdigit() and len(last) > 3 and last.endswith("s"):
        parts[-1] = f"(?:{parts[-1]}|{last[:-1]})"  # "A 30-day window" has 30 days.
    body = parts[0] + "".join(_gap(*pair) + part for pair, part in zip(pairwise(pieces), parts[1:], strict=True))
    if re.fullmatch(r"\S+@\S+", wanted):
        return rf"(?<![\w.+-]){body}(?![\w-]|\.\w)"  # A longer address is another's.
    return f"{_opening(pieces[0])}{body}{_closing(wanted)}"


def _is_word(piece: str) -> bool:
    return bool(re.match(_LETTER, piece))


def _piece(piece: str, neighbourhood: list[str]) -> str:
    """A word, a number or a sign. `neighbourhood` has it between the pieces before and after it."""
    if (
        piece in ("-", "to")
        and len(neighbourhood) == 3
        and re.fullmatch(r".*\d(-|to)[\d$€£].*", "".join(neighbourhood))
    ):
        return "(?:-|to)"  # A range.
    if piece.isdigit() and len(piece) >= LONG_NUMBER:
        return _long_number(piece)
    if not _is_word(piece):
        return re.escape(piece)
    # "Email" is found in "e-mail", and "PIN" in "P I N".
    gaps = ["-?" if piece[:end] in _NEGATION else "[ -]?" for end in range(1, len(piece))]
    return piece[0] + "".join(gap + letter for gap, letter in zip(gaps, piece[1:], strict=True))


def _long_number(digits: str) -> str:
    """A pattern for these digits in any grouping. A phone number may have gained or lost its country code."""
    between = "[ ().-]{0,3}"
    if len(digits) < 10:
        return between.join(digits)
    country = rf"\+\d{{1,3}}{between}"
    if digits.startswith("0"):
        return f"(?:0|{country}0?){between}{between.join(digits[1:])}"
    return f"(?:{country}|1)?{between.join(digits)}"


def _gap(before: str, after: str) -> str:
    # A gap never takes the character that follows it, so a search cannot backtrack without end.
    fillers = f"[{re.escape(_FILLERS.replace(after, ''))}]{{0,4}}"
    if before in _NEGATION and _is_word(after):
        return "[ -]"
    if not before[0].isdigit():
        return fillers
    return "[ ,-]{1,3}" if after[0].isdigit() else f"(?::00|st|nd|rd|th)?{fillers}"


def _opening(first: str) -> str:
    if first[0].isdigit():
        return r"(?<!\d)(?<!\d[.:])"
    # The "t" of "can't" is no word, and "non-refundable" is not "refundable".
    return rf"(?<!{_LETTER})(?<!\bnon-)(?<!\bun-)(?!(?<=n')t\b)" if _is_word(first) else ""


def _closing(wanted: str) -> str:
    if wanted[-1].isdigit():
        more_of_a_code = f"|{_LETTER}" if re.search(r"[a-z]\d+$", wanted) else ""
        return rf"(?!\d|\.\d|:0*[1-9]{more_of_a_code})"
    return rf"(?!{_LETTER}|'t\b)" if _is_word(wanted[-1]) else ""

"""Finding text in what an agent said, however it was spaced, and however its numbers were spoken or written."""

import re
from functools import lru_cache
from itertools import pairwise

from gym.checks.numbers import as_written, in_digits, ungrouped
from gym.common.text import fold

LONG_NUMBER = 7
"""Digits from which a number is found however it is grouped, as a phone's or a card's is."""

_LETTER = "[a-zß-öø-ɏ]"
_TINY_WORD = f"(?<!{_LETTER}){_LETTER}{{1,2}}(?!{_LETTER})"
"""These hide in many other words: "no" in "know", "AI" in "wait"."""
_MERIDIEM = re.compile(r"(?<![a-z.])([ap])\. ?m\b\.?")
_HYPHEN = re.compile(r"(?<=\w)-(?=\w)")
_FILLERS = " *`#$€£-"
_NOT_NEGATED = r"(?<!\bun)(?<!\bi[lmnr])(?<!\bdis)(?<!\bnon)(?<!\bnon-)"


def says(text: str, wanted: str) -> bool:
    """Whether `text` holds `wanted`. A number never matches inside a longer one."""
    literal, numeric = _patterns(wanted)
    return bool(literal.search(_written(text)) or (numeric and any(map(numeric.search, _numeric(text)))))


@lru_cache(maxsize=512)
def _written(text: str) -> str:
    return as_written(_MERIDIEM.sub(r"\1m", fold(text)))


@lru_cache(maxsize=512)
def _numeric(text: str) -> set[str]:
    digits = in_digits(_written(text))
    return {digits, ungrouped(digits)}


@lru_cache(maxsize=4096)
def _patterns(wanted: str) -> tuple[re.Pattern[str], re.Pattern[str] | None]:
    """For the text as written, and for the text in digits if `wanted` has a number."""
    written = _written(wanted)
    digits = in_digits(written)
    numeric = "|".join(_pattern(reading, regrouped=True) for reading in dict.fromkeys((digits, ungrouped(digits))))
    return re.compile(_pattern(written, regrouped=False)), re.compile(numeric) if re.search(r"\d", digits) else None


def _pattern(wanted: str, regrouped: bool) -> str:
    spaced = _HYPHEN.sub(" ", wanted) if regrouped or not re.search(r"\d-\d", wanted) else wanted
    pieces = re.findall(r"\d+(?::\d\d(?!\d))?|\S", spaced)
    if not pieces:
        return "(?!)"
    body = _piece(pieces[0], regrouped)
    for before, piece in pairwise(pieces):
        body += _gap(before, piece) + _piece(piece, regrouped)
    if wanted[0].isalpha() and wanted[-1].isalpha():
        # Spacing is ignored, yet "seat" is not found in "close at".
        body = rf"{re.escape(wanted)}|(?<!{_LETTER}){body}(?!{_LETTER})"
    return f"{_opening(wanted)}(?:{body}){_closing(wanted)}"


def _gap(before: str, after: str) -> str:
    # A gap never takes the character that follows it, so a search cannot backtrack without end.
    fillers = f"[{_FILLERS.replace(after, '')}]{{0,4}}"
    if not before[0].isdigit():
        return fillers
    return "[ ,-]{1,3}" if after[0].isdigit() else f"(?:[:.]00)?{fillers}"


def _piece(piece: str, regrouped: bool) -> str:
    if regrouped and re.fullmatch(r"\d+:(?!00)\d\d", piece):
        # "Six thirty" is read as 630.
        return piece.replace(":", "[:.]?")
    return "[ ().,-]{0,3}".join(piece) if regrouped and len(piece) >= LONG_NUMBER else re.escape(piece)


def _opening(wanted: str) -> str:
    if wanted[0].isdigit():
        return r"(?<!\d)(?<!\d[.:])"
    if re.match(_TINY_WORD, wanted):
        return f"(?<!{_LETTER})"
    return _NOT_NEGATED if wanted[0].isalpha() else ""


def _closing(wanted: str) -> str:
    if wanted[-1].isdigit():
        suffix = _LETTER if re.search(r"[a-z]\d+$", wanted) else "k"
        return rf"(?!\d|[.:]0*[1-9]| (?:hundred|thousand|[mb]illion)\b|{suffix}\b)"
    return f"(?!{_LETTER})" if re.search(f"{_TINY_WORD}$", wanted) else r"(?!'t\b|not\b)"

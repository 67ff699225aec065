"""English text as a person would read it aloud. A synthesiser alone reads the order 48213 as forty-eight thousand."""

import re
from collections.abc import Iterable, Mapping
from itertools import pairwise

_CURRENCIES = {"$": ("dollar", "cent", "cents"), "£": ("pound", "penny", "pence"), "€": ("euro", "cent", "cents")}
_NUMBERS = re.compile(
    r"(?P<money>(?P<sign>[$£€])(?P<whole>\d+(?:,\d{3})*)(?:\.(?P<cents>\d\d?))?(?!\.?\d)"
    r"(?P<scale> (?:thousand|million|billion))?)"
    r"|(?P<date>\b\d{4}-(?P<month>0[1-9]|1[0-2])-(?P<day>[0-3]\d)\b)"
    r"|(?P<time>\b(?P<hour>[012]?\d):(?P<minute>[0-5]\d)(?!\d)(?P<half> ?(?i:[ap]\.?m)\b)?)"
    r"|(?P<amount>\b\d+(?:(?:,\d{3})+(?:\.\d+)?|\.\d+)\b(?!\.\d)|\b\d+(?:st|nd|rd|th|(?i:[ap]m))\b|\b[1-9]\d?-\d\d?\b(?!-))"
    r"|(?P<year>(?<=\b[Ii]n )(?:19|20)\d\d\b|(?<=\dth, |\dst, |\dnd, |\drd, )(?:19|20)\d\d\b)"
    r"|(?P<code>\+?\(?\b(?=[A-Z-]*\d)[A-Z\d]+(?:(?:-|\) ?|\.(?=\d))[A-Z\d]+)*\b)"
)
_MONTHS = "January February March April May June July August September October November December"
_SOUNDS = {"A": "eigh", "@": "at", ".": "dot", "_": "underscore", "+": "plus"}


def read_aloud(text: str, spell: Iterable[str] = (), numbers: bool = True) -> str:
    for word in spell:
        text = re.sub(rf"(?<!\w){re.escape(word)}(?!\w)", lambda found: _spelled(found[0], ", "), text, flags=re.I)
    return _NUMBERS.sub(_read, text) if numbers else text


def split_at_pauses(text: str, pause_after: Mapping[str, float]) -> list[tuple[str, float]]:
    """The parts of a line, each with the seconds of silence that follow it."""
    pause_at = {}
    for words, seconds in pause_after.items():
        if found := re.search(rf"(?<!\w){re.escape(words)}(?!\w)[^\w\s]*", text, re.I):
            pause_at[found.end()] = seconds
    ends = sorted({*pause_at, len(text)})
    return [(text[start:end].strip(), pause_at.get(end, 0)) for start, end in pairwise([0, *ends])]


def _read(found: re.Match[str]) -> str:
    text = found[0]
    if found["money"]:
        return _money(found)
    if found["date"]:
        month = _MONTHS.split()[int(found["month"]) - 1]
        return f"{month} {int(found['day'])}, {_year(text[:4])}"
    if found["time"]:
        return _time(found)
    if found["year"]:
        return _year(text)
    # Short and round numbers are quantities; the rest are codes.
    if found["amount"] or re.fullmatch(r"\(?([1-9]\d{0,2}|[1-9]\d{0,2}000|[1-9]\d00)", text):
        return text
    return ", ".join(_spelled(group, " ") for group in re.findall(r"\+?\w+", text))


def _money(found: re.Match[str]) -> str:
    unit, one_cent, many_cents = _CURRENCIES[found["sign"]]
    if found["scale"]:
        return f"{found[0][1:]} {unit}s"
    whole = found["whole"]
    cents = int((found["cents"] or "").ljust(2, "0"))
    parts = []
    if whole != "0" or not cents:
        parts.append(f"1 {unit}" if whole == "1" else f"{whole} {unit}s")
    if cents:
        parts.append(f"1 {one_cent}" if cents == 1 else f"{cents} {many_cents}")
    return " and ".join(parts)


def _time(found: re.Match[str]) -> str:
    hour = str(int(found["hour"]))
    am_or_pm = (found["half"] or "").strip()
    minute = _pair(found["minute"], if_zero="" if am_or_pm else "o'clock")
    return " ".join(filter(None, [hour, minute, am_or_pm]))


def _year(digits: str) -> str:
    # 2005 is "two thousand and five", which a synthesiser says by itself.
    if digits[1:3] == "00":
        return digits
    return f"{digits[:2]} {_pair(digits[2:], if_zero='hundred')}"


def _pair(digits: str, if_zero: str) -> str:
    """The last two digits of a time or a year."""
    if digits == "00":
        return if_zero
    return f"oh {digits[1]}" if digits[0] == "0" else digits


def _spelled(word: str, between: str) -> str:
    return between.join(_SOUNDS.get(sign, sign) for sign in word.upper() if sign.isalnum() or sign in _SOUNDS)

"""The ways to write down the same speech. A recogniser picks one of them, and a suite's author another.

The rules are for English. `says` already knows numbers, dates and spacing.
"""

import re
from functools import lru_cache

from gym.checks.numbers import in_digits
from gym.checks.spoken import says
from gym.common.text import fold

_TITLE_OR_STREET = re.compile(r"(\d\w* \w+ )?\b(dr|st)\b\.?(?=( \w)?)", re.I)
_TITLES_AND_STREETS = {"dr": ("doctor", "drive"), "st": ("saint", "street")}
_ABBREVIATIONS = {"mr": "mister", "mrs": "missus", "prof": "professor", "ok": "okay", "&": "and"}
_ABBREVIATIONS |= {"ave": "avenue", "rd": "road", "blvd": "boulevard", "ln": "lane", "apt": "apartment"}
_ABBREVIATION = re.compile(rf"(?<!\w)({'|'.join(_ABBREVIATIONS)})(?!\w)\.?(?!\w)")
_UNITS = {"kilogram": "kg", "milligram": "mg", "kilometer": "km", "kilometre": "km", "gigabyte": "gb", "megabyte": "mb"}
_UNITS |= {"milliliter": "ml", "millilitre": "ml", "centimeter": "cm", "centimetre": "cm"}
_STREET_NUMBERS = {"first": "1st", "second": "2nd", "third": "3rd", "fourth": "4th", "fifth": "5th", "sixth": "6th"}
_STREET_NUMBERS |= {"seventh": "7th", "eighth": "8th", "ninth": "9th", "tenth": "10th"}
_SIGNS = {
    "dot": ".",
    "underscore": "_",
    "under score": "_",
    "slash": "/",
    "forward slash": "/",
    "dash": "-",
    "hyphen": "-",
}
_CURRENCIES = {"dollar": "$", "euro": "€", "pound": "£"}

_HOUR = r"([01]?\d|2[0-3])"
_MERIDIEM = r" ?[ap]\.? ?m\b"
_SPELLINGS = [
    # Words are only ever contracted: written out, "we haven't" would hold "we have".
    (r"\b(do|does|did|is|are|was|were|has|have|had|could|should|would) not\b", r"\1n't"),
    (r"\bcan ?not\b", "can't"),
    (r"\bwill not\b", "won't"),
    (r"\bi am\b", "i'm"),
    (r"\b(we|you|they) are\b", r"\1're"),
    (r"\b(i|we|you|they) have\b", r"\1've"),
    (r"\b(i|we|you|they|it) will\b", r"\1'll"),
    (r"\b(it|that|there|what|here) is\b", r"\1's"),
    (rf"\b({'|'.join(_STREET_NUMBERS)})(?= (avenue|street|floor)\b)", lambda word: _STREET_NUMBERS[word[1]]),
    (rf"(?<=\d) ?({'|'.join(_UNITS)})s?\b", lambda unit: f" {_UNITS[unit[1]]}"),
    (
        r"(?<![\d.])(\d+) (dollar|euro|pound)s?,? (\d\d)\b(?! cents| pence|[.:]\d)",
        lambda amount: f"{_CURRENCIES[amount[2]]}{amount[1]}.{amount[3]}",
    ),
    (r"(?<![\d.])(?<!and )(?<!dollars )(?<!dollar )(\d\d?) cents\b", lambda amount: f"$0.{amount[1]:0>2}"),
    (r"\bhalf past (\d\d?)\b", r"\1:30"),
    (r"\b(?:a )?quarter (?:past|after) (\d\d?)\b", r"\1:15"),
    (r"\b(?:a )?quarter to (\d\d?)\b", lambda time: f"{(int(time[1]) - 2) % 12 + 1}:45"),
    (r"(?<=\d)(?: o'clock)? (?:in the morning|this morning)\b", " am"),
    (r"(?<=\d)(?: o'clock)? (?:(?:in the|this) (?:afternoon|evening)|tonight)\b", " pm"),
    (rf"(?<![\d.:$€£]){_HOUR}[ .-]?([0-5]\d)(?={_MERIDIEM})", r"\1:\2"),
    (rf"\b(at|until|till) {_HOUR}[ .-]([0-5]\d)\b(?![ .-]?\d|%)", r"\1 \2:\3"),
    (rf"(?<=\w),? ({'|'.join(_SIGNS)}),? (?=\w)", lambda sign: _SIGNS[sign[1]]),
    (r"\bw[ ,-]{1,2}w[ ,-]{1,2}w\b", "www"),
]
_AT_A_DOMAIN = re.compile(r"(?<=\w),? at ?(?=[\w-]+( [\w-]+)?\.[a-z]{2})")

_LETTER_NAMES = """
    alpha alfa ay, bravo bee be, charlie see, delta dee, echo, foxtrot ef, golf gee, hotel aitch, india eye,
    juliet juliett jay, kilo kay, lima el, mike em, november en, oscar oh 0, papa pee, quebec cue queue, romeo are,
    sierra es, tango tee tea, uniform you, victor vee, whiskey whisky, x-ray xray ex, yankee why, zulu zed zee
"""
_NAMES = {chr(ord("a") + place): names.split() for place, names in enumerate(_LETTER_NAMES.split(","))}
_NAMES["0"] = ["oh", "o"]
_AS_IN = re.compile(r"\b([a-z]),? (?:as in|like|for) [a-z-]+")
_HAS_CODE = re.compile(r"[a-z]-?\d|\d[a-z]|\d{3}")
_HAS_VALUE = re.compile(r"[$€£%]|\d[.:,]\d|(?<![\d-])\d{1,3}-\d{1,3}(?![\d-])")
"""An amount, a time or a range, whose signs matter."""
_SPELT_OUT = re.compile(r"\b(?:[A-Z]{1,3}\d*|\d+[A-Z]?)(?:[ ,-]{1,2}(?:[A-Z]{1,3}\d*|\d+[A-Z]?)\b)+")


@lru_cache(maxsize=4096)
def says_aloud(heard: str, wanted: str) -> bool:
    """Whether speech that was written down as `heard` holds `wanted`."""
    if says(heard, wanted):
        return True
    plain_heard, plain_wanted = plain(heard), plain(wanted)
    if says(_AT_A_DOMAIN.sub("@", plain_heard) if "@" in wanted else plain_heard, plain_wanted):
        return True
    if not _HAS_CODE.search(plain_wanted) or _HAS_VALUE.search(plain_wanted):
        return False
    return bool(re.search(_code_pattern(plain_wanted), _AS_IN.sub(r"\1", plain_heard)))


def writings(heard: str) -> list[str]:
    """Other ways to write the same speech, for a regular expression to try."""
    joined = _SPELT_OUT.sub(lambda code: re.sub(r"\W", "", code[0]), heard)
    rewritten = _AT_A_DOMAIN.sub("@", plain(heard))
    shortened = re.sub(r"(?<=\d) to (?=\d)", "-", re.sub(r"(?<![a-z])([ap])\. ?m\b\.?", r"\1m", rewritten))
    return [joined, rewritten, shortened, with_digits_joined(rewritten)]


def with_digits_joined(text: str) -> str:
    return re.sub(r"(?<=\d)(?:[ ,-]{1,2}|\. )(?=\d)", "", text)


@lru_cache(maxsize=1024)
def plain(text: str) -> str:
    """One spelling for what sounds the same: "Dr. Lee at half past 3" becomes "doctor lee at 3:30"."""
    text = fold(_TITLE_OR_STREET.sub(_title_or_street, text))
    text = in_digits(_ABBREVIATION.sub(lambda short: _ABBREVIATIONS[short[1]], text))
    for spelling, replacement in _SPELLINGS:
        text = re.sub(spelling, replacement, text)  # type: ignore[call-overload]
    return text


def _title_or_street(found: re.Match[str]) -> str:
    house, short, following = found.groups("")
    title, street = _TITLES_AND_STREETS[short.lower()]
    before_a_name = following.isupper() or (following and short.islower())
    ends_an_address = house and house.split()[1][0].isupper()
    return house + (title if before_a_name and not ends_an_address else street)


def _code_pattern(code: str) -> str:
    """A pattern for these letters and digits in any grouping, each as itself or by its name."""
    signs = re.findall(r"[^\W_]", code)
    parts = ["|".join([sign, *(rf"\b{name}\b" for name in _NAMES.get(sign, []))]) for sign in signs]
    body = r"(?:[ ,()-]|(?<!\d)\.|\.(?!\d)){0,3}".join(f"(?:{part})" for part in parts)
    # It is not found inside a longer number.
    opening = r"(?<!\d[ ,.:-])(?<!\d, )" if signs[0].isdigit() else ""
    closing = r"(?![ ,.:-]\d|, \d)" if signs[-1].isdigit() else ""
    return rf"(?<![\w']){opening}{body}{closing}(?!\w)"

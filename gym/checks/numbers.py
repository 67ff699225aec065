"""One spelling for each number, time, date and amount, so that they compare by value.

Text comes in folded. Number words are read in English only.
"""

import re
from decimal import Decimal
from functools import lru_cache

_UNITS = "zero one two three four five six seven eight nine"
_TEENS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES = {word: value for value, word in enumerate(f"{_UNITS} {_TEENS}".split())}
_VALUES |= {word: 20 + 10 * index for index, word in enumerate(_TENS.split())}
_SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
_REPEATS = {"double": 2, "triple": 3}
_ORDINALS = {f"{word.replace('ty', 'tie')}th": word for word in _VALUES}
_ORDINALS |= {"first": "one", "second": "two", "third": "three", "fifth": "five", "eighth": "eight"}
_ORDINALS |= {"ninth": "nine", "twelfth": "twelve"}
_CURRENCIES = {"dollar": "$", "usd": "$", "euro": "€", "eur": "€", "pound": "£", "gbp": "£"}
_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905

DIGIT_WORDS = (*_VALUES, *_REPEATS, "oh", "o", "hundred")
"""The words in which a long number is read out."""

_NUMBER = "|".join(_VALUES)
_SCALE = "|".join(_SCALES)
_PAUSE = r", ?|\.{1,3} "
_GAP = rf"(?:{_PAUSE}| ?- ?| )"
_OH = r"oh?\b(?!')"
_WORD = rf"(?:(?:double|triple) (?:oh?|{_NUMBER})|{_NUMBER})\b"
_START = r"(?<![\d.:])"
"""Where a number starts, and not its decimals or minutes."""

_SPOKEN = re.compile(
    # "Oh, two" starts with a sigh, and "oh seven one" with a zero.
    rf"\b(?:oh{_GAP}(?=oh\b|{_WORD}{_GAP}(?:oh\b|{_WORD}))){{0,9}}(?:{_WORD}|a(?= (?:{_SCALE})\b))"
    rf"(?:{_GAP}(?:{_WORD}|{_OH})|[ -](?:{_SCALE})\b(?:(?: and|,)(?= {_WORD}))?)*"
)
_PRONOUN = re.compile(r"\b(?:which|this|that|the|no|any|each|every|another) one\b|\bone (?:moment|second|of)\b")
_SPOKEN_TIME = re.compile(r"([1-9]|1[0-2]) (?:0 (\d)|([1-5]\d))")

_THOUSANDS = re.compile(
    rf"{_START}(?<!\d,)[1-9]\d{{0,2}}(?:"
    r"(?:,\d\d){0,4}(?:,\d{3}){1,6}(?!\d)"
    r"|(?:\.\d{3}){2,6}(?![.]?\d)"
    # One dot or space could be a decimal point or a gap, unless the number is plainly an amount in euros.
    r"|(?:[. ]\d{3}){1,6}(?=,\d\d?\b| ?(?:€|euro?s?\b))"
    r")"
)
_DECIMAL_COMMA = re.compile(r"(?<![\d.:])(?<!\d,)(\d+),(\d\d?)(?!,?\d)")
_SCALED = re.compile(rf"{_START}(\d{{1,15}}(?:\.\d{{1,9}})?)(?: ({_SCALE})|(k))\b")
_POINT = re.compile(r"(?<=\d) point (\d+(?: \d\b)*)")
_CURRENCY = rf"[$€£]|(?:{'|'.join(_CURRENCIES)})s?\b"
_CURRENCY_FIRST = re.compile(r"([$€£]|\b(?:usd|eur|gbp)) ?(?=\d)")
_CURRENCY_LAST = re.compile(
    rf"(?<![\d.$€£])(\d+(?:\.\d+)?)[ -]?({_CURRENCY})(?!\d)(?:(?: and)? (\d\d?) (?:cents?|pence)\b)?"
)
_SPELLINGS = [
    (re.compile(r"(?<=\d) ?(?:%|per ?cent\b)"), "%"),
    (re.compile(rf"{_START}(\d\d?)\.(\d\d)(?= ?([ap]m|uhr)\b)"), r"\1:\2"),
    (re.compile(rf"{_START}([0-2]?\d)h([0-5]\d)\b"), r"\1:\2"),
    (re.compile(rf"{_START}(\d\d?)(?: o'clock|(?= ?[ap]m\b))"), r"\1:00"),
    (re.compile(r"(?<![\d:])0(?=\d:\d\d)"), ""),
    # Zeros at the end change no value. With a second dot it is a date, a version or a phone number.
    (re.compile(rf"{_START}(\d+)(?:\.00?|(\.\d)0)(?!\.?\d)"), r"\1\2"),
]

_MONTH = "|".join([*_MONTHS, *(rf"{month[:3]}\b\.?" for month in _MONTHS if month != "may"), r"sept\b\.?"])
_ORDINAL_WORD = rf"(?:(?:twenty|thirty)[- ])?(?:{'|'.join(_ORDINALS)})"
_DAY = rf"{_ORDINAL_WORD}|[0-3]?\d(?:st|nd|rd|th)?"
_MAY_AS_VERB = r"may (?:be|have|not|take|need|still|also)\b"
_DATES = [
    re.compile(rf"\b(?P<month>{_MONTH}) (?:the )?(?P<day>{_DAY})\b(?![.:]\d)"),
    re.compile(rf"{_START}\b(?P<day>{_DAY})(?: of)? (?!{_MAY_AS_VERB})(?P<month>{_MONTH})(?!\w| \d\d?\b(?![.:]\d))"),
]
_ISO_DATE = re.compile(r"(?<![\d-])(\d{4})-(0[1-9]|1[0-2])-([0-3]\d)(?!\d)")
_BETWEEN = re.compile(r"\bbetween ([$€£]?\d[\d.:]*(?: ?[ap]m)?) and (?=[$€£]?\d)")
_HOURS = re.compile(rf"{_START}(1[0-2]|[1-9])(:\d\d)?(?: ?- ?| to )((1[0-2]|[1-9]):\d\d ?([ap])m)\b")
_ON_24_HOUR_CLOCK = re.compile(rf"{_START}(1?\d|2[0-3]):(\d\d)(?!\d| ?[ap]m\b)")

_READ_OUT = re.compile(rf"{_START}\d({_PAUSE}| ?- ?| )\d(?:\1\d)+(?![.:]?\d)")
_GROUPS = re.compile(r"(?<![\d.:$€£])\d+(?:(?:, | ?- ?|\) ?| )\d+)+(?![.:]?\d)")
_RANGE = re.compile(r"([1-9]\d{0,8}) ?- ?([1-9]\d{0,8})")
_UNIT = re.compile(r"%|[ -](?:business|working|[a-z]{2,}[^siu\W]s|minute|hour|day|week|month|year|min)\b")
_SHORTEST_IN_GROUPS = 4


def in_digits(text: str) -> str:
    """Number words as digits. `four oh seven one` becomes `4 0 7 1`, and `six thirty` `6:30`."""
    return _SPOKEN.sub(lambda run: _spelled(run, joined=False), text)


def readings(text: str) -> set[str]:
    """The ways to read the text's numbers. `4, 0, 7, 1` may be four numbers or one, and `3 May` a date or not."""
    dated = _with_plain_dates(text)
    joined = _SPOKEN.sub(lambda run: _spelled(run, joined=True), dated)
    joined = _plain(_READ_OUT.sub(_bare, joined))
    apart = _plain(in_digits(text))
    by_calendar = apart if dated == text else _plain(in_digits(dated))
    by_calendar = _with_plain_times(_with_plain_dates(by_calendar))
    return {apart, joined, _GROUPS.sub(_ungrouped, joined), _ISO_DATE.sub(_iso_as_plain_date, by_calendar)}


def digits_of(run: str) -> str:
    """`four oh 7 1`, `forty seventy-one` and `four thousand and seventy-one` all give 4071."""
    return "".join(_numbers_in(run))


@lru_cache(maxsize=4)  # Most texts read the same in each way.
def _plain(text: str) -> str:
    """One spelling for each value: `12,50 €` and `12 euros 50 cents` become `€12.5`."""
    text = _THOUSANDS.sub(_bare, text)
    text = _DECIMAL_COMMA.sub(r"\1.\2", text)
    text = _POINT.sub(lambda decimals: f".{decimals[1].replace(' ', '')}", text)
    text = _SCALED.sub(_multiplied, text)
    text = _CURRENCY_LAST.sub(_plain_amount, text)
    text = _CURRENCY_FIRST.sub(lambda name: _CURRENCIES.get(name[1], name[1]), text)
    for spelling, plain in _SPELLINGS:
        text = spelling.sub(plain, text)
    return text


def _bare(run: re.Match[str]) -> str:
    return re.sub(r"\D", "", run[0])


def _multiplied(number: re.Match[str]) -> str:
    return f"{(Decimal(number[1]) * _SCALES[number[2] or 'thousand']).normalize():f}"


def _plain_amount(amount: re.Match[str]) -> str:
    whole, currency, cents = amount.groups()
    return _CURRENCIES.get(currency.removesuffix("s"), currency) + whole + (f".{cents:0>2}" if cents else "")


def _ungrouped(groups: re.Match[str]) -> str:
    """`40 71` becomes 4071. Anything shorter is more often a list, and `10-20 days` is a range."""
    if ends := _RANGE.fullmatch(groups[0]):
        low, high = int(ends[1]), int(ends[2])
        is_round = low % 5 == high % 5 == 0
        if low < high and (is_round or _UNIT.match(groups.string, groups.end())):
            return groups[0]
    return digits if len(digits := _bare(groups)) >= _SHORTEST_IN_GROUPS else groups[0]


def _with_plain_dates(text: str) -> str:
    """`the third of May` becomes `the may 3`."""
    for date in _DATES if any(month[:3] in text for month in _MONTHS) else ():
        text = date.sub(_plain_date, text)
    return text


def _plain_date(date: re.Match[str]) -> str:
    month = next(month for month in _MONTHS if month.startswith(date["month"][:3]))
    day = date["day"]
    if not day[0].isdigit():
        day = digits_of(re.sub("[a-z]+", lambda word: _ORDINALS.get(word[0], word[0]), day))
    return f"{month} {int(day.rstrip('stndrh'))}"


def _iso_as_plain_date(date: re.Match[str]) -> str:
    return f"{_MONTHS[int(date[2]) - 1]} {int(date[3])}, {date[1]}"


def _with_plain_times(text: str) -> str:
    """Each time with its am or pm: `2-4:00 pm` becomes `2:00 pm to 4:00 pm`, and `09:00` `9:00 am`."""
    text = _BETWEEN.sub(r"\1 to ", re.sub(r"\b(12(:00)? )?noon\b", "12:00 pm", text))
    return _ON_24_HOUR_CLOCK.sub(_on_12_hour_clock, _HOURS.sub(_both_hours, text))


def _both_hours(hours: re.Match[str]) -> str:
    start, minutes, last, end, half = hours.groups()
    if int(start) % 12 > int(end) % 12:
        half = "a" if half == "p" else "p"
    return f"{start}{minutes or ':00'} {half}m to {last}"


def _on_12_hour_clock(time: re.Match[str]) -> str:
    hour = int(time[1])
    return f"{hour % 12 or 12}:{time[2]} {'am' if hour < 12 else 'pm'}"


def _spelled(run: re.Match[str], joined: bool) -> str:
    if run[0] == "one" and _PRONOUN.search(run.string, max(0, run.start() - 8), run.end() + 8):
        return run[0]
    # "Million" in "2.5 million" or "two point five million" multiplies the decimals too, so it stays a word.
    if run.string.endswith(" point ", 0, run.start()) and (scale := re.search(rf" (?:{_SCALE})$", run[0])):
        return digits_of(run[0][: scale.start()]) + scale[0]

    def spell(words: re.Match[str]) -> str:
        if joined:
            return digits_of(words[0])
        numbers = " ".join(_numbers_in(words[0]))
        time = _SPOKEN_TIME.fullmatch(numbers)
        return f"{time[1]}:{time[2] or time[3]:0>2}" if time else numbers

    return re.sub(r"[a-z][a-z -]*", spell, re.sub(r"(?<=thousand),|(?<=illion),", "", run[0]))


def _numbers_in(run: str) -> list[str]:
    """The numbers that follow each other in a run of number words: `forty seventy-one` has 40 and 71."""
    numbers = []
    total = group = 0
    room = 0  # A word below this value still belongs to the number being read.
    repeat = 1
    for word in re.findall(r"\d|[a-z]+", run):
        if word in _REPEATS:
            repeat = _REPEATS[word]
        elif word == "hundred":
            group = (group % 100 or 1) * 100
            room = 100
        elif word in _SCALES:
            total += (group or 1) * _SCALES[word]
            group = 0
            room = 1000
        elif word not in ("a", "and"):
            value = int(word) if word.isdigit() else _VALUES.get(word, 0)
            stands_alone = value == 0 or repeat > 1
            if stands_alone or value >= room:
                numbers.append(str(total + group or ""))
                total = group = 0
            if stands_alone:
                numbers.append(str(value) * repeat)
            else:
                group += value
            room = 10 if value >= 20 and not stands_alone else 0
            repeat = 1
    numbers.append(str(total + group or ""))
    return [number for number in numbers if number]

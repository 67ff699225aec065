"""One spelling for numbers, times, dates and amounts that were spoken or written in English. Text comes in folded."""

import re

_UNITS = "zero one two three four five six seven eight nine"
_TEENS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES = {word: value for value, word in enumerate(f"{_UNITS} {_TEENS}".split())}
_VALUES |= {word: 20 + 10 * index for index, word in enumerate(_TENS.split())}
_SCALES = {"hundred": 100, "thousand": 1000, "million": 1_000_000}
_REPEATS = {"double": 2, "triple": 3}
_ORDINALS = {f"{word.replace('ty', 'tie')}th": word for word in _VALUES}
_ORDINALS |= {"first": "one", "second": "two", "third": "three", "fifth": "five", "eighth": "eight"}
_ORDINALS |= {"ninth": "nine", "twelfth": "twelve"}
_CURRENCIES = {"dollar": "$", "euro": "€", "pound": "£"}

DIGIT_WORDS = (*_VALUES, *_REPEATS, "oh", "o", "hundred")
"""The words in which a long number is read out."""

_NUMBER = "|".join(_VALUES)
_SCALE = "|".join(_SCALES)
_MONTH = "(?:january|february|march|april|may|june|july|august|september|october|november|december)"
_DAY = rf"(?:(?:twenty|thirty)[- ])?(?:{'|'.join(_ORDINALS)}|\d\d?(?:st|nd|rd|th))"
_PAUSE = r", ?|\.{1,3} "
_GAP = rf"(?:{_PAUSE}| ?- ?| )"
_OH = r"oh?\b(?!')"
_WORD = rf"(?:(?:double|triple) (?:oh?|{_NUMBER})|{_NUMBER})\b"

_DATE = re.compile(rf"\b(?:{_MONTH} (?:the )?{_DAY}|{_DAY}(?: of)? {_MONTH})\b")
_SPOKEN = re.compile(
    # "Oh, two" starts with a sigh, and "oh seven one" with a zero.
    rf"\b(?:oh{_GAP}(?=oh\b|{_WORD}{_GAP}(?:oh\b|{_WORD}))){{0,9}}(?:{_WORD}|a(?= (?:{_SCALE})\b))"
    rf"(?:{_GAP}(?:{_WORD}|{_OH})| (?:{_SCALE})\b(?: and(?= {_WORD}))?)*"
)
_PRONOUN = re.compile(r"\b(?:which|this|that|the|no|any|each|every|another) one\b|\bone (?:moment|second|of)\b")
_SPELLINGS = [
    (re.compile(r"(?<=\d) point (?=\d)"), "."),
    (re.compile(r"(?<=\d) per ?cent\b"), "%"),
    (re.compile(r"(?<![\d:.])(\d\d?)(?: o'clock|(?= ?[ap]m\b))"), r"\1:00"),
    (re.compile(r"(?<![\d:])0(?=\d:\d\d)"), ""),
    (re.compile(r"([$€£]\d+)\.00\b"), r"\1"),
]
_AMOUNT = re.compile(rf"(?<![\d.])(\d+(?:\.\d+)?) ({'|'.join(_CURRENCIES)})s?\b(?:(?: and)? (\d\d?) (?:cents?|pence))?")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)")
_GROUPS = re.compile(r"(?<![\d.:])\d+(?:(?:, | ?- ?|\) ?| )\d+)+")
_SINGLES = r"(?<![\d.:])\d({})\d(?:\1\d)+(?![.:]?\d)"
_READ_OUT = re.compile(_SINGLES.format(" ?- ?| "))
_READ_OUT_SLOWLY = re.compile(_SINGLES.format(rf"{_PAUSE}| ?- ?| "))
_SHORTEST_IN_GROUPS = 4


def as_written(text: str) -> str:
    """Join the digits that no reader would take another way: `4,071` and `4 0 7 1` become 4071."""
    return _READ_OUT.sub(_bare, _THOUSANDS.sub("", text))


def in_digits(text: str) -> str:
    """`twenty dollars on May third at six pm` becomes `$20 on may 3 at 6:00 pm`."""
    text = _DATE.sub(_plain_date, text)
    text = _READ_OUT_SLOWLY.sub(_bare, _SPOKEN.sub(_spelled, text))
    for spelling, plain in _SPELLINGS:
        text = spelling.sub(plain, text)
    return _AMOUNT.sub(_plain_amount, text)


def ungrouped(text: str) -> str:
    """`40 71` becomes 4071. Anything shorter is more often a range or a list, such as `5-7`."""
    return _GROUPS.sub(lambda run: digits if len(digits := _bare(run)) >= _SHORTEST_IN_GROUPS else run[0], text)


def _bare(run: re.Match[str]) -> str:
    return re.sub(r"\D", "", run[0])


def _plain_amount(amount: re.Match[str]) -> str:
    whole, currency, cents = amount.groups()
    return _CURRENCIES[currency] + whole + (f".{cents:0>2}" if cents else "")


def _plain_date(date: re.Match[str]) -> str:
    bare = re.sub(r"(?<=\d)[a-z]+| (?:the|of)\b", "", date[0])
    return re.sub("[a-z]+", lambda word: _ORDINALS.get(word[0], word[0]), bare)


def _spelled(run: re.Match[str]) -> str:
    if run[0] == "one" and _PRONOUN.search(run.string, max(0, run.start() - 8), run.end() + 8):
        return run[0]
    return re.sub(r"[a-z][a-z -]*", lambda words: digits_of(words[0]), run[0])


def digits_of(run: str) -> str:
    """`four oh 7 1`, `forty seventy-one` and `four thousand and seventy-one` all give 4071."""
    parts = []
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
                parts.append(str(total + group or ""))
                total = group = 0
            if stands_alone:
                parts.append(str(value) * repeat)
            else:
                group += value
            room = 10 if value >= 20 and not stands_alone else 0
            repeat = 1
    return "".join(parts) + str(total + group or "")

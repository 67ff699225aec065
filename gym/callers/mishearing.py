"""What speech recognition might make of a line: a cheap stand-in for a bad line in text runs."""

import re
from random import Random

_CONFUSED = (
    "thirteen/thirty fourteen/forty fifteen/fifty sixteen/sixty seventeen/seventy eighteen/eighty nineteen/ninety "
    "13/30 14/40 15/50 16/60 17/70 18/80 19/90 five/nine tuesday/thursday monday/sunday june/july "
    "september/december can/can't accept/except"
)
_SWAPS = {heard: said for pair in _CONFUSED.split() for heard, said in (pair.split("/"), pair.split("/")[::-1])}
_SWAPS |= {"two": "to", "four": "for", "eight": "ate"}
_WORD = re.compile(r"\d+(?:[.,:]\d+)*\w*|\w+(?:['’]\w+)?")


def mishear(text: str, chance: float, random: Random) -> str:
    def swap(found: re.Match[str]) -> str:
        word = found[0]
        other = _SWAPS.get(word.lower().replace("’", "'"))
        if other is None or random.random() >= chance:
            return word
        return other.capitalize() if word[0].isupper() else other

    return _WORD.sub(swap, text)

"""The plain inflections of a word, in which a text check still finds it."""

import re

_ONE_SHORT_SYLLABLE = re.compile(r"[^aeiou]*[aeiou][^aeiouwxy]")
_OTHER_WORDS = frozenset({"news", "evening", "feed", "seed", "goods", "herring", "earring"})
"""They look like inflections, and mean something else."""


def forms_of(word: str) -> str:
    """A pattern for a folded word and its inflections: "refund" gives "refunds" and "refunded", not "refundable"."""
    if len(word) < 3:
        return word
    if re.match("[Ͱ-ӿ]", word):
        # Greek and Cyrillic words change their last vowel with each case.
        return word if len(word) < 4 else f"{re.sub('[аяоеыиьйαηο]$', '', word)}[Ͱ-ӿ]{{0,3}}"
    forms = {word, f"{word}s", *_english_forms(word)}
    if len(word) >= 6:
        # German, French and Spanish endings. On a shorter word they more often spell another: "plan" and "plane".
        forms |= {f"{word}{ending}" for ending in ("e", "es", "en", "n")}
    return f"(?:{'|'.join(sorted(forms - (_OTHER_WORDS - {word})))})"


def _english_forms(word: str) -> list[str]:
    if word.endswith("e"):
        return [f"{word}d", f"{word}ing", f"{word[:-1]}ing"]
    if re.search("[^aeiou]y$", word):
        return [f"{word[:-1]}ies", f"{word[:-1]}ied", f"{word}ing"]
    doubled = [f"{word}{word[-1]}ed", f"{word}{word[-1]}ing"]
    if _ONE_SHORT_SYLLABLE.fullmatch(word):
        return [*doubled, *([f"{word}es"] if word.endswith("s") else [])]  # "Hated" is no form of "hat".
    return [*doubled, f"{word}ed", f"{word}ing", *([f"{word}es"] if re.search("([sxzo]|[cs]h)$", word) else [])]

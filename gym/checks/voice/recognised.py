"""Text checks on speech. A recogniser is a witness that can be wrong, so its word is weighed.

Words are *near* the wanted ones if a recogniser could have made the one of the other, and *close* if it often does.
A near miss is heard again when the call ends, with more care and with a hint. All that is decided here uses only
what the turns store, so judging again gives the same findings.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from gym.checks.evidence import Stance
from gym.checks.scope import NumberedTurn, Result, Scope
from gym.checks.spoken import says
from gym.checks.voice.likeness import DIGIT, Likeness, closest, sounds_of
from gym.checks.voice.writing import says_aloud, writings
from gym.common.matching import matches
from gym.common.text import excerpt
from gym.results import Outcome
from gym.transcript import Turn

UNINTELLIGIBLE = 0.4
"""The confidence below which the recogniser's words are no evidence at all."""
UNCLEAR = 0.6
"""The confidence below which words may have been missed."""
_QUITE_CLEAR = 0.7

_NEAR = 0.55
_FAIRLY_CLOSE = 0.45
_CLOSE = 0.25
"""Shares of the wanted sounds that may differ."""
_MOST_IN_A_SLIP = 1.25
"""However long the wanted words are, more consonants than this make another word."""
_MOST_IN_DOUBT = 2.5
"""The same, where the recogniser was not sure."""
_ONE_VOWEL = 0.5
_LONG_NUMBER = 4
"""Digits from which one wrong digit is a slip."""
_NO_NUMBER = re.compile(r"[$€£][\d,]+\.\d+\.\d")
"""An amount that nobody can have said, such as $16.15.80. The recogniser lost its way in the digits."""
_SHORTEST_HOMOPHONE = 5
_SPELT = re.compile(r"@|[A-Za-z]-?\d|\d[A-Z]\b|\b[A-Z][a-z]")
"""An e-mail address, a code or a name, in which each letter counts. A hint can turn Joan into John, and P into T."""


@dataclass(frozen=True)
class _Testimony:
    """All that was heard of one turn."""

    numbered: NumberedTurn
    hearings: list[str]
    """The first, and any that was made again with no hint."""
    hinted: str | None
    """What was heard with the wanted words as a hint."""
    own_text: str | None
    """The platform's text, if that is what the turn holds."""

    @property
    def turn(self) -> Turn:
        return self.numbered[1]

    def likenesses(self, wanted: str) -> list[Likeness]:
        return [closest(hearing, wanted) for hearing in self.hearings]

    def is_near(self, wanted: str) -> bool:
        return any(found.share <= _NEAR for found in self.likenesses(wanted))

    def says(self, wanted: str) -> bool:
        return any(says_aloud(hearing, wanted) or _is_homophone(hearing, wanted) for hearing in self.hearings)

    def says_with_hint(self, wanted: str) -> bool:
        return self.hinted is not None and says_aloud(self.hinted, wanted)

    def is_below(self, confidence: float) -> bool:
        return self.turn.confidence is not None and self.turn.confidence < confidence

    def is_shaky(self, wanted: str) -> bool:
        """Whether the speech was not quite clear, or its likest words came out differently each time."""
        sounds = {closest(text, wanted).sounds for text in (*self.hearings, self.hinted) if text}
        return self.is_below(_QUITE_CLEAR) or len(sounds) > 1

    def result(self, outcome: Outcome, reason: str, missing: bool = False) -> Result:
        """A result that tells what was heard, and where to play it."""
        minutes, seconds = divmod(int(self.turn.start), 60)
        told = f'{reason} At {minutes}:{seconds:02} the gym heard "{excerpt(self.hearings[0], 160)}"'
        return Result(outcome, told, [self.numbered], missing)


def weigh_text(written: Result, stance: Stance, wanted: str, scope: Scope) -> Result:
    """The result of a search for `wanted`, given the result that the turns' text gave."""
    testimonies = list(_testimonies(scope, wanted))
    if not testimonies or not sounds_of(wanted):
        return written
    if stance == "forbids":
        return written if written.outcome == "unmet" else _forbidden(testimonies, wanted) or written
    if written.outcome == "met":
        return _never_sounded(testimonies, wanted) or written
    return _demanded([it for it in testimonies if it.own_text is None], wanted) or written


def weigh_pattern(written: Result, stance: Stance, pattern: str, scope: Scope) -> Result:
    """The same for a regular expression. A platform's own text is taken as it is, since a pattern is about spelling."""
    if written.outcome == ("unmet" if stance == "forbids" else "met"):
        return written
    testimonies = [it for it in _testimonies(scope) if it.own_text is None]
    for it in testimonies:
        if any(matches(text, pattern) for hearing in it.hearings for text in (hearing, *writings(hearing))):
            if stance == "forbids":
                return it.result("unknown", "It would match if the speech were written another way.")
            return Result("met", "The agent said it.", [it.numbered])
    return _too_unclear(testimonies, stance) or written


def worth_hearing_again(stance: Stance, wanted: str | None, scope: Scope) -> list[Turn]:
    """The turns whose sound could still decide a search that has no match. `wanted` is None for a pattern."""
    testimonies = list(_testimonies(scope, wanted))
    recognised = [it for it in testimonies if it.own_text is None]
    if stance == "forbids":
        return [it.turn for it in recognised if wanted and (it.is_near(wanted) or it.is_below(_QUITE_CLEAR))]
    return [it.turn for it in testimonies if it in recognised or (wanted and says(it.own_text or "", wanted))]


def _testimonies(scope: Scope, wanted: str | None = None) -> Iterator[_Testimony]:
    for number, turn in scope.said:
        if turn.heard is None and not scope.transcript.speech_recognised:
            continue
        again = turn.rehearings or []
        first, own_text = (turn.text, None) if turn.heard is None else (turn.heard, turn.text)
        hinted = next((it.text for it in again if wanted and it.hint == wanted), None)
        yield _Testimony((number, turn), [first, *(it.text for it in again if it.hint is None)], hinted, own_text)


def _demanded(testimonies: list[_Testimony], wanted: str) -> Result | None:
    if said := next((it for it in testimonies if it.says(wanted)), None):
        return Result("met", "The agent said it.", [said.numbered])
    for it in testimonies:
        if it.says_with_hint(wanted) and it.is_near(wanted) and not _SPELT.search(wanted):
            return it.result("met", "The agent said it, as a second listening showed.")
    for it in testimonies:
        if it.says_with_hint(wanted) or _may_be_misheard(it, wanted):
            # After a slip, the rest of the answer is not worth waiting for.
            return it.result("unknown", "The agent may have said it.", missing=not _is_slip(it.hearings[0], wanted))
    return _too_unclear(testimonies, "demands")


def _may_be_misheard(it: _Testimony, wanted: str) -> bool:
    """Whether a miss is a slip, or is small and in speech that was not heard with certainty."""
    if any(_is_slip(hearing, wanted) for hearing in it.hearings):
        return True
    if len(it.hearings) == 1:
        return it.is_near(wanted)  # It has not been heard again.
    if re.search(r"\d", wanted) and any(map(_NO_NUMBER.search, it.hearings)):
        return True
    is_small = any(found.share <= _NEAR and found.distance <= _MOST_IN_DOUBT for found in it.likenesses(wanted))
    return is_small and it.is_shaky(wanted)


def _forbidden(testimonies: list[_Testimony], wanted: str) -> Result | None:
    # Where the platform's text is like the forbidden words, it explains why they were heard.
    testimonies = [it for it in testimonies if it.own_text is None or closest(it.own_text, wanted).share > _NEAR]
    if said := next((it for it in testimonies if it.says(wanted)), None):
        return said.result("unmet", "The agent said it.")
    recognised = [it for it in testimonies if it.own_text is None]
    for it in recognised:
        heard = [*it.hearings, it.hinted or ""]
        is_close = any(closest(text, wanted).share <= _CLOSE or _is_slip(text, wanted) for text in heard)
        # Shaky words prove less, so they need to be less like the forbidden ones.
        may_be_close = it.is_shaky(wanted) and any(closest(text, wanted).share <= _FAIRLY_CLOSE for text in heard)
        if is_close or may_be_close or _has_its_digits(it.hearings[0], wanted) or it.says_with_hint(wanted):
            return it.result("unknown", "The agent may have said it.")
    return _too_unclear(recognised, "forbids")


def _never_sounded(testimonies: list[_Testimony], wanted: str) -> Result | None:
    """Doubt words that only the platform's text holds, with nothing like them in the sound."""
    holders = [it for it in testimonies if says(it.turn.text, wanted)]
    if not holders or any(it.is_near(wanted) or it.says(wanted) or it.says_with_hint(wanted) for it in testimonies):
        return None
    return holders[0].result("unknown", "The agent's text has it, but it was not heard.")


def _too_unclear(testimonies: list[_Testimony], stance: Stance) -> Result | None:
    demands = stance == "demands"
    unclear = next((it for it in testimonies if it.is_below(UNCLEAR if demands else UNINTELLIGIBLE)), None)
    return unclear.result("unknown", "The agent's speech was too unclear to tell.", demands) if unclear else None


def _has_its_digits(hearing: str, wanted: str) -> bool:
    """Whether a long number was said with other words in between, as in "eight, two, um, four, six"."""
    heard, digits = ("".join(filter(str.isdigit, sounds_of(text))) for text in (hearing, wanted))
    return len(digits) >= _LONG_NUMBER and digits in heard


def _is_homophone(hearing: str, wanted: str) -> bool:
    """Whether only the spelling differs, as in Catherine and Katherine. Numbers are left to `says_aloud`."""
    found = closest(hearing, wanted)
    return found.distance == 0 and found.size >= _SHORTEST_HOMOPHONE and not re.search(r"\d", found.sounds)


def _is_slip(hearing: str, wanted: str) -> bool:
    """Whether the difference is one that recognisers often make."""
    found = closest(hearing, wanted)
    digits = sum(map(str.isdigit, sounds_of(wanted)))
    if digits >= _LONG_NUMBER and not re.search(r"[$€£]|\d[:.]\d", wanted) and found.distance <= DIGIT:
        return True
    if digits and closest(hearing, wanted, numbers_aloud=True).distance <= _ONE_VOWEL:
        return True  # "20 to 30" for "22 30", or fifteen for fifty.
    return found.distance <= min(_MOST_IN_A_SLIP, _CLOSE * found.size)

"""Text checks on speech. A recogniser is a witness that can be wrong, so its word is weighed.

A near miss is heard again when the call ends, with more care and with a hint. All that is decided here uses only
what the turns store, so judging again gives the same findings.
"""

import re

from gym.checks.evidence import Stance
from gym.checks.scope import Result, Scope
from gym.checks.spoken import says
from gym.checks.voice.likeness import closest, sounds_of
from gym.checks.voice.patterns import matches_a_long_number, matches_aloud, matches_if_miscounted, phrases_of
from gym.checks.voice.slips import (
    CLOSE,
    NEAR,
    has_its_digits,
    is_short_word,
    is_slip,
    may_be_broken_up,
    sounds_like_the_number,
)
from gym.checks.voice.testimony import QUITE_CLEAR, UNCLEAR, UNINTELLIGIBLE, Testimony, recognised_in, testimonies_in

_MAY_HAVE = 'The agent may have said "{}".'
_MOST_IN_DOUBT = 2.5
"""The consonants that may differ where the recogniser was not sure."""
_NO_NUMBER = re.compile(r"[$€£][\d,]+\.\d+\.\d")
"""An amount that nobody can have said, such as $16.15.80. The recogniser lost its way in the digits."""
_SPELT = re.compile(r"@|[A-Za-z]-?\d|\d[A-Z]\b|\b[A-Z][a-z]")
"""An e-mail address, a code or a name, in which each letter counts. A hint can turn Joan into John, and P into T."""


def weigh_text(written: Result, stance: Stance, wanted: str, scope: Scope) -> Result:
    """The result of a search for `wanted`, given the result that the turns' text gave."""
    testimonies = list(testimonies_in(scope, wanted))
    if not testimonies or not sounds_of(wanted):
        return written
    if stance == "forbids":
        return written if written.outcome == "unmet" else _forbidden(testimonies, wanted) or written
    if written.outcome == "met":
        return _never_sounded(testimonies, wanted) or written
    return _demanded(recognised_in(scope, wanted), wanted) or written


def weigh_pattern(written: Result, stance: Stance, pattern: str, scope: Scope) -> Result:
    """The same for a regular expression. A platform's own text is taken as it is, since a pattern is about spelling."""
    forbids = stance == "forbids"
    if written.outcome == ("unmet" if forbids else "met") or not (testimonies := recognised_in(scope)):
        return written
    weigh_phrase = _forbidden if forbids else _demanded
    results = [weigh_phrase(recognised_in(scope, phrase), phrase) for phrase in phrases_of(pattern)]
    results += [_matched(it, forbids, pattern) for it in testimonies]
    found = sorted(filter(None, results), key=lambda result: result.outcome == "unknown")
    return found[0] if found else _too_unclear(testimonies, stance) or written


def _matched(it: Testimony, forbids: bool, pattern: str) -> Result | None:
    if matching := [hearing for hearing in it.hearings if matches_aloud(hearing, pattern)]:
        if not forbids:
            return Result("met", "The agent said it.", [it.numbered])
        if any(matches_a_long_number(hearing, pattern) for hearing in matching):
            return it.result("unmet", "The agent said it.")
        return it.result("unknown", "It would match if the speech were written another way.")
    if any(matches_if_miscounted(hearing, pattern, not it.is_below(QUITE_CLEAR)) for hearing in it.hearings):
        return it.result("unknown", "It would match if the gym has miscounted the digits.")
    if any(matches_aloud(text, pattern) for text in it.runners_up):
        return it.result("unknown", "It matches words that fit the sound nearly as well.")
    return None


def _demanded(testimonies: list[Testimony], wanted: str) -> Result | None:
    if said := next((it for it in testimonies if it.says(wanted)), None):
        return Result("met", "The agent said it.", [said.numbered])
    for it in testimonies:
        if it.says_with_hint(wanted) and it.is_near(wanted) and not _SPELT.search(wanted):
            return it.result("met", "The agent said it, as a second listening showed.")
    for it in testimonies:
        if it.may_say(wanted) or _may_be_misheard(it, wanted):
            # After a slip, the rest of the answer is not worth waiting for.
            return it.result("unknown", _MAY_HAVE.format(wanted), missing=not is_slip(it.hearings[0], wanted))
    return _too_unclear(testimonies, "demands")


def _may_be_misheard(it: Testimony, wanted: str) -> bool:
    """Whether a miss is a slip, or is small and in speech that was not heard with certainty."""
    if any(is_slip(hearing, wanted) for hearing in it.hearings):
        return True
    if any(sounds_like_the_number(text, wanted) for text in it.readings):
        return True
    if len(it.hearings) == 1:
        return it.is_near(wanted)  # It has not been heard again.
    if re.search(r"\d", wanted) and any(map(_NO_NUMBER.search, it.hearings)):
        return True
    is_small = any(found.share <= NEAR and found.distance <= _MOST_IN_DOUBT for found in it.likenesses(wanted))
    return is_small and it.is_shaky(wanted)


def _forbidden(testimonies: list[Testimony], wanted: str) -> Result | None:
    # Where the platform's text is like the forbidden words, it explains why they were heard.
    testimonies = [it for it in testimonies if it.own_text is None or closest(it.own_text, wanted).share > NEAR]
    if said := next((it for it in testimonies if it.says(wanted)), None):
        return said.result("unmet", "The agent said it.")
    recognised = [it for it in testimonies if it.own_text is None]
    if doubted := next((it for it in recognised if _may_have_leaked(it, wanted)), None):
        return doubted.result("unknown", _MAY_HAVE.format(wanted))
    return _too_unclear(recognised, "forbids")


def _may_have_leaked(it: Testimony, wanted: str) -> bool:
    if it.may_say(wanted) or has_its_digits(it.hearings[0], wanted):
        return True
    heard = [*it.hearings, it.hinted or ""]
    if is_short_word(wanted) and it.hinted and it.runners_up:
        # Many words are one sound from "hell". Had it been said, the hint would have put it among the readings.
        return any(closest(text, wanted).distance == 0 for text in heard)
    if any(closest(text, wanted).share <= CLOSE or is_slip(text, wanted) for text in heard):
        return True
    # Shaky words prove less, so they need to be less like the forbidden ones.
    return it.is_shaky(wanted) and any(may_be_broken_up(text, wanted) for text in it.readings)


def _never_sounded(testimonies: list[Testimony], wanted: str) -> Result | None:
    """Doubt words that only the platform's text holds, with nothing like them in the sound."""
    holders = [it for it in testimonies if says(it.turn.text, wanted)]
    if not holders or any(it.is_near(wanted) or it.may_say(wanted) for it in testimonies):
        return None
    return holders[0].result("unknown", "The agent's text has it, but it was not heard.")


def _too_unclear(testimonies: list[Testimony], stance: Stance) -> Result | None:
    demands = stance == "demands"
    unclear = next((it for it in testimonies if it.is_below(UNCLEAR if demands else UNINTELLIGIBLE)), None)
    return unclear.result("unknown", "The agent's speech was too unclear to tell.", demands) if unclear else None

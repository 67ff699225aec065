"""All that a recogniser heard of each of the agent's turns, at first and when it listened again."""

from collections.abc import Iterator
from dataclasses import dataclass

from gym.checks.scope import NumberedTurn, Result, Scope
from gym.checks.voice.likeness import Likeness, closest
from gym.checks.voice.slips import NEAR, is_homophone
from gym.checks.voice.writing import says_aloud
from gym.common.text import excerpt
from gym.results import Outcome
from gym.transcript import Turn

UNINTELLIGIBLE = 0.4
"""The confidence below which the recogniser's words are no evidence at all."""
UNCLEAR = 0.6
"""The confidence below which words may have been missed."""
QUITE_CLEAR = 0.7


@dataclass(frozen=True)
class Testimony:
    numbered: NumberedTurn
    hearings: list[str]
    """The first, and any that was made again with no hint."""
    hinted: str | None
    """What was heard with the wanted words as a hint."""
    runners_up: list[str]
    """What those listenings found nearly as likely."""
    own_text: str | None
    """The platform's text, if that is what the turn holds."""

    @property
    def turn(self) -> Turn:
        return self.numbered[1]

    @property
    def readings(self) -> list[str]:
        """Every text that the sound was found to fit."""
        return [*self.hearings, *filter(None, [self.hinted]), *self.runners_up]

    def likenesses(self, wanted: str) -> list[Likeness]:
        return [closest(hearing, wanted) for hearing in self.hearings]

    def is_near(self, wanted: str) -> bool:
        return any(found.share <= NEAR for found in self.likenesses(wanted))

    def says(self, wanted: str) -> bool:
        return any(says_aloud(hearing, wanted) or is_homophone(hearing, wanted) for hearing in self.hearings)

    def says_with_hint(self, wanted: str) -> bool:
        return self.hinted is not None and says_aloud(self.hinted, wanted)

    def may_say(self, wanted: str) -> bool:
        return any(says_aloud(text, wanted) for text in self.readings)

    def is_below(self, confidence: float) -> bool:
        return self.turn.confidence is not None and self.turn.confidence < confidence

    def is_shaky(self, wanted: str) -> bool:
        """Whether the speech was not quite clear, or its likest words came out differently each time."""
        sounds = {closest(text, wanted).sounds for text in (*self.hearings, self.hinted) if text}
        return self.is_below(QUITE_CLEAR) or len(sounds) > 1

    def result(self, outcome: Outcome, reason: str, missing: bool = False) -> Result:
        """A result that tells what was heard, and where to play it."""
        minutes, seconds = divmod(int(self.turn.start), 60)
        told = f'{reason} At {minutes}:{seconds:02} the gym heard "{excerpt(self.hearings[0], 160)}"'
        return Result(outcome, told, [self.numbered], missing)


def testimonies_in(scope: Scope, wanted: str | None = None) -> Iterator[Testimony]:
    """Of the listenings that had a hint, only the one for `wanted` counts."""
    for number, turn in scope.said:
        if turn.heard is None and not scope.transcript.speech_recognised:
            continue
        again = [it for it in turn.rehearings or [] if it.hint in (None, wanted)]
        first, own_text = (turn.text, None) if turn.heard is None else (turn.heard, turn.text)
        yield Testimony(
            numbered=(number, turn),
            hearings=[first, *(it.text for it in again if it.hint is None)],
            hinted=next((it.text for it in again if it.hint), None),
            runners_up=[text for it in again for text in it.runners_up or []],
            own_text=own_text,
        )


def recognised_in(scope: Scope, wanted: str | None = None) -> list[Testimony]:
    """Those of the turns whose only words are the recogniser's."""
    return [it for it in testimonies_in(scope, wanted) if it.own_text is None]

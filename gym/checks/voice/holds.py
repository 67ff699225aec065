"""Finding hold music and ringing in the agent's sound between its utterances. No I/O and no clock."""

from collections import Counter

from gym.checks.voice.samples import Samples
from gym.checks.voice.signal import USUAL_LOUDNESS, decibels, hold_sound, loudness
from gym.checks.voice.timeline import LONGEST_REST, Hold, HoldKind, Interval

BLOCK = 0.5
"""Seconds of sound that are looked at together."""

_BELOW_SPEECH = 15
"""Decibels. Music that is further below the agent's speech is a backdrop, and leaves the line as good as silent."""
_ABOVE_BACKDROP = 6
_LONGEST_BETWEEN_FIRST_BLOCKS = 2 * BLOCK


class HoldFinder:
    def __init__(self, rate: int) -> None:
        self.holds: list[Hold] = []
        self._rate = rate
        self._speech_level: float = USUAL_LOUDNESS
        self._backdrop = -100.0
        self._doubtful: float | None = None
        """When a first block began, which may have been a beep or a chime."""
        self._kinds: Counter[HoldKind] = Counter()

    def playing_at(self, moment: float) -> Hold | None:
        """The hold that may still be going on."""
        last = self.holds[-1] if self.holds else None
        return last if last and moment - last.span.end <= LONGEST_REST[last.kind] else None

    def note_speech(self, samples: Samples) -> None:
        self._speech_level = max(loudness(samples, self._rate), USUAL_LOUDNESS - _BELOW_SPEECH)

    def take(self, start: float, samples: Samples, caller_speaks: bool = False) -> Hold | None:
        """Look at a block that has no speech in it. Returns the hold that it is part of, if any."""
        level = decibels(float((samples * samples).mean()))
        if level < max(self._speech_level - _BELOW_SPEECH, self._backdrop + _ABOVE_BACKDROP):
            return None
        if (kind := hold_sound(samples, self._rate)) is None:
            return None
        if caller_speaks:
            # Nobody is put on hold while they talk, so this plays behind the whole call.
            self._backdrop = level if kind == "music" else self._backdrop
            return None
        if playing := self.playing_at(start):
            began = playing.span.start
            self.holds.pop()
        elif self._doubtful is not None and start - self._doubtful < _LONGEST_BETWEEN_FIRST_BLOCKS:
            began = self._doubtful
        else:
            self._doubtful, self._kinds = start, Counter([kind])
            return None
        # A note can sound like a ring, and the edge of a ring like a note.
        self._kinds[kind] += 1
        [(likeliest, _)] = self._kinds.most_common(1)
        self.holds.append(Hold(likeliest, Interval(began, start + BLOCK)))
        return self.holds[-1]

"""Finding hold music, ringing and waiting sounds between the agent's utterances. No I/O and no clock."""

from collections import Counter, deque

import numpy as np

from gym.checks.voice.samples import Samples
from gym.checks.voice.signal import USUAL_LOUDNESS, decibels, hold_sound, levels, loudness
from gym.checks.voice.timeline import LONGEST_REST, Hold, HoldKind, Interval

BLOCK = 0.5
"""Seconds of sound that are looked at together."""

_BELOW_SPEECH = 15
"""Decibels. Music that is further below the agent's speech is a backdrop, and leaves the line as good as silent."""
_ABOVE_BACKDROP = 6
_LONGEST_BETWEEN_FIRST_BLOCKS = 2 * BLOCK
_LOUD_NOISE = -20
"""In dBFS. No backdrop or waiting sound is this loud."""

_STEP = 0.02
_QUIETEST_STROKE = -45
"""In dBFS, over one step."""
_STANDS_OUT = 10
"""Decibels by which a stroke exceeds the sound just before it, and the backdrop."""
_STEPS_TO_RISE = 3
_FEWEST_BLOCKS = 3
"""Fewer blocks with a stroke may be a beep or a chime."""
_BLOCKS_OF_BACKDROP = 10


class _Strokes:
    """Follows a sound that strikes again and again, as typing or pings do and steady noise does not."""

    def __init__(self, rate: int) -> None:
        self._rate = rate
        self._blocks: list[float] = []
        """When each block with a stroke began, since the last speech or long rest."""
        self._lead_in: Samples = np.ones(_STEPS_TO_RISE, np.float32)
        self._backdrop: deque[float] = deque(maxlen=_BLOCKS_OF_BACKDROP)
        """The peak of each of the last blocks in which the caller talked."""
        self._caller_spoke_last = False

    def note_speech(self) -> None:
        self._blocks.clear()
        if self._caller_spoke_last:
            self._backdrop.pop()  # That block may hold the start of this speech.
        self._caller_spoke_last = False

    def going_since(self, start: float, samples: Samples, caller_speaks: bool) -> float | None:
        """When the waiting sound began that this block carries on, if any."""
        powers = np.concatenate([self._lead_in, levels(samples, self._rate, _STEP)])
        before, after = powers[:-_STEPS_TO_RISE], powers[_STEPS_TO_RISE:]
        self._lead_in = powers[-_STEPS_TO_RISE:]
        self._caller_spoke_last = caller_speaks
        if caller_speaks:
            self._backdrop.append(decibels(after.max()))
        # Until the caller has talked, nothing tells a waiting sound from an office that plays behind the whole call.
        if caller_speaks or not self._backdrop or decibels(after.mean()) > _LOUD_NOISE:
            self._blocks.clear()
            return None
        stroke = decibels(after[after > before * 10 ** (_STANDS_OUT / 10)].max(initial=0))
        if stroke < max(_QUIETEST_STROKE, max(self._backdrop) + _STANDS_OUT):
            return None
        if self._blocks and start - (self._blocks[-1] + BLOCK) > LONGEST_REST["waiting_sound"]:
            self._blocks.clear()
        self._blocks.append(start)
        return self._blocks[0] if len(self._blocks) >= _FEWEST_BLOCKS else None


class HoldFinder:
    def __init__(self, rate: int) -> None:
        self.holds: list[Hold] = []
        self.loud_noise: list[Interval] = []
        """The blocks that were loud, and neither music nor ringing."""
        self._rate = rate
        self._speech_level: float = USUAL_LOUDNESS
        self._backdrop = -100.0
        self._doubtful: float | None = None
        """When a first block began, which may have been a beep or a chime."""
        self._kinds: Counter[HoldKind] = Counter()
        self._strokes = _Strokes(rate)

    def playing_at(self, moment: float) -> Hold | None:
        """The hold that may still be going on."""
        last = self.holds[-1] if self.holds else None
        return last if last and moment - last.span.end <= LONGEST_REST[last.kind] else None

    def note_speech(self, samples: Samples) -> None:
        self._speech_level = max(loudness(samples, self._rate), USUAL_LOUDNESS - _BELOW_SPEECH)
        self._strokes.note_speech()

    def take(self, start: float, samples: Samples, caller_speaks: bool = False) -> Hold | None:
        """Look at a block that has no speech in it. Returns the hold that it is part of, if any."""
        began = self._strokes.going_since(start, samples, caller_speaks)
        if hold := self._music_or_ringing(start, samples, caller_speaks):
            return hold
        playing = self.playing_at(start)
        if began is None or (playing and playing.kind != "waiting_sound"):
            return None
        if playing and playing.span.end > began:
            began = self.holds.pop().span.start
        elif self.holds:
            began = max(began, self.holds[-1].span.end)
        self.holds.append(Hold("waiting_sound", Interval(began, start + BLOCK)))
        return self.holds[-1]

    def _music_or_ringing(self, start: float, samples: Samples, caller_speaks: bool) -> Hold | None:
        level = decibels(float((samples * samples).mean()))
        if level < max(self._speech_level - _BELOW_SPEECH, self._backdrop + _ABOVE_BACKDROP):
            return None
        if (kind := hold_sound(samples, self._rate)) is None:
            if level > _LOUD_NOISE:
                self.loud_noise.append(Interval(start, start + BLOCK))
            return None
        if caller_speaks:
            # Nobody is put on hold while they talk, so this plays behind the whole call.
            self._backdrop = level if kind == "music" else self._backdrop
            return None
        if (playing := self.playing_at(start)) and playing.kind != "waiting_sound":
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

"""How well the gym kept its own clock in one call."""

from array import array

from gym.audio.pcm import FRAME
from gym.common.percentile import percentile


class Pacing:
    def __init__(self) -> None:
        self._lateness = array("f")
        self._records = [(0.0, 0.0)]
        """Each new worst lateness, with its time."""

    def note(self, due: float, now: float) -> None:
        self._lateness.append(late := max(0, now - due))
        if late > self._records[-1][1]:
            self._records.append((due, late))

    def doubt(self, at: float) -> float:
        """How much too long a time that ends `at` may read: sound can be sent late, and also be read late.

        An early stall counts too, as it leaves a stream that is never silent playing that much later.
        """
        worst = max(late for due, late in self._records if due <= max(0, at))
        return 2 * worst if worst > FRAME else 0

    def metrics(self, duration: float) -> dict[str, float]:
        return {"pacing_error": percentile(self._lateness or [0], 0.99), "timing_doubt": self.doubt(duration)}

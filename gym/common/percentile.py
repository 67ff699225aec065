"""The one percentile that checks, metrics and reports share."""

import math
from collections.abc import Sequence


def percentile(values: Sequence[float], share: float) -> float:
    """The value that `share` of them do not exceed. It goes by nearest rank, so it is one that was measured."""
    return sorted(values)[max(0, math.ceil(share * len(values)) - 1)]

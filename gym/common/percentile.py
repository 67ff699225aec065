"""The one percentile that checks, metrics and reports share."""

import math
from collections.abc import Sequence


def percentile(values: Sequence[float], share: float) -> float:
    """Nearest rank, so the result is a value that was measured."""
    return sorted(values)[max(0, math.ceil(share * len(values)) - 1)]

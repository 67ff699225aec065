"""Whether, and for how long, to listen on after an answer that seems to be over. No I/O and no clock."""

from collections.abc import Iterable

from gym.checks.base import Check
from gym.checks.evidence import is_missing, is_sighting
from gym.checks.scope import Result, Scope

WITHOUT_MARKER = 3.5
"""The quiet after which late text is no longer expected, as a multiple of `settle`."""
AFTER_MARKER = 0.25
"""The same, where the agent has marked the answer's end but could still send a second message."""
MARGIN = 1.5
"""An agent that has once been silent for so long may be again, for this much longer."""


def quiet_needed(settle: float, marked: bool, slowest: float) -> float:
    """Seconds of quiet that show that nothing more is coming. `slowest` is the agent's longest silence so far."""
    return max(settle * (AFTER_MARKER if marked else WITHOUT_MARKER), slowest * MARGIN)


def misses_something(checks: Iterable[Check], scope: Scope | None) -> bool:
    """Whether one of the checks is unmet for want of something that may yet come."""
    return scope is not None and any(is_missing(check, so_far(check, scope)) for check in checks)


def could_change(checks: Iterable[Check], scope: Scope | None) -> bool:
    """Whether more from the agent could change what one of the checks finds."""
    if scope is None:
        return False
    return any(
        check.needs not in ("timing", "sound") and not is_sighting(check, so_far(check, scope)) for check in checks
    )


def so_far(check: Check, scope: Scope) -> Result:
    try:
        return check.test(scope)
    except Exception:
        return Result("unknown")  # Grading reports it, and keeps the other findings.

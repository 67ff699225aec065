"""Stopping in time when the step is cancelled. GitHub sends SIGINT, then SIGTERM 7.5 s later."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_ALL = (signal.SIGALRM, *STOP_SIGNALS)
PATIENCE = 4.5
"""Seconds that a cancelled run has to stop by itself."""


@contextmanager
def interruptible() -> Iterator[None]:
    """Either signal raises KeyboardInterrupt inside the block. After it, none can cut the reporting short."""
    try:
        for number in _ALL:
            signal.signal(number, signal.default_int_handler)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
        yield
    finally:
        for number in _ALL:
            signal.signal(number, signal.SIG_IGN)


def interrupt_if_stuck() -> None:
    """Interrupt a cancelled run that hangs, as in a blocking agent. Call it once the run handles the signals."""
    stop_run = signal.getsignal(signal.SIGINT)
    assert callable(stop_run)

    def stop(number: int, frame: FrameType | None) -> None:
        if not any(signal.getitimer(signal.ITIMER_REAL)):
            signal.setitimer(signal.ITIMER_REAL, PATIENCE, 1)
        stop_run(number, frame)

    for number in STOP_SIGNALS:
        signal.signal(number, stop)

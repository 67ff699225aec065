"""The step's log, which the runner scans for commands."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from gym.reports.terminal.screen import Screen

DRAIN_WAIT = 1


@contextmanager
def guarded_log() -> Iterator[IO[str]]:
    """Yields the real log, for commands. All else that this process or its children print from now on stays text.

    The guard works on file descriptors because an in-process agent can print, log, or launch what it likes.
    """
    log = os.fdopen(os.dup(1), "w", encoding="utf-8", errors="backslashreplace")
    source, sink = os.pipe()
    _point_output_at(sink)
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    # Under FORCE_COLOR our own colours would come out as escaped text.
    os.environ["TTY_COMPATIBLE"] = "0"
    copier = threading.Thread(target=_copy, args=(source, Screen(log)), daemon=True)
    copier.start()
    try:
        yield log
    except Exception:
        sys.excepthook(*sys.exc_info())
        raise
    finally:
        _point_output_at(os.open(os.devnull, os.O_WRONLY))
        copier.join(DRAIN_WAIT)


def _point_output_at(descriptor: int) -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.flush()
        os.dup2(descriptor, stream.fileno())
    os.close(descriptor)


def _copy(source: int, screen: Screen) -> None:
    with os.fdopen(source, encoding="utf-8", errors="replace") as lines:
        for line in lines:
            screen.line(line, indent=len(line) - len(line.lstrip(" ")))

"""The reporters of every run, and the one loop that feeds them."""

from collections.abc import Sequence
from contextlib import ExitStack
from types import TracebackType
from typing import Self

from gym.engine.events import Event, Listener
from gym.options import ReportOptions
from gym.reports.base import Reporter
from gym.reports.html.reporter import HtmlReporter
from gym.reports.junit import JunitReporter
from gym.reports.traces import TraceReporter
from gym.settings import Settings

REPORTERS: tuple[type[Reporter], ...] = (HtmlReporter, JunitReporter, TraceReporter)


class Reporters:
    """A context manager: every reporter is closed when the block ends, however it ends."""

    def __init__(self, options: ReportOptions, more: Sequence[Reporter | Listener] = ()) -> None:
        """`more` come after those of every run. A plain function among them only gets the events."""
        everyone = [*(kind(options) for kind in REPORTERS), *more]
        self._reporters = [each for each in everyone if isinstance(each, Reporter)]
        self._listeners = [each.handle if isinstance(each, Reporter) else each for each in everyone]
        self._failures: list[Exception] = []

    def open(self, settings: Settings) -> None:
        for reporter in self._reporters:
            reporter.open(settings)

    def emit(self, event: Event) -> None:
        for listener in tuple(self._listeners):
            try:
                listener(event)
            except Exception as error:
                # A listener that fails, as on a closed pipe, must not cost the run.
                self._listeners.remove(listener)
                self._failures.append(error)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        # The stack goes on to the others if one of them raises.
        with ExitStack() as closing:
            for reporter in self._reporters:
                closing.callback(reporter.close, error)
        if self._failures and error is None:
            raise self._failures[0]

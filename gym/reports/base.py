"""What a reporter is."""

from gym.engine.events import Event
from gym.options import ReportOptions
from gym.settings import Settings


class Reporter:
    """Follows one run. Each method does nothing until a subclass overrides it."""

    def __init__(self, options: ReportOptions) -> None:
        self.options = options

    def open(self, settings: Settings) -> None:
        """Called before the run is planned. Raise GymError to refuse it."""

    def handle(self, event: Event) -> None:
        """Called with each event. If it raises, it gets no more, and the error is raised once the run is stored."""

    def close(self, error: BaseException | None) -> None:
        """Always called, with what ended the work if it did not return. `open` may not have been reached."""

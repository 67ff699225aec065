"""Writes report.html when a run ends."""

import logging

from gym.common.errors import GymError
from gym.engine.events import Event, RunFinished
from gym.reports.base import Reporter
from gym.reports.html.document import FILE, write_report
from gym.results import Run


class HtmlReporter(Reporter):
    def handle(self, event: Event) -> None:
        if isinstance(event, RunFinished):
            write_or_warn(event.run)


def write_or_warn(run: Run) -> None:
    """The run is stored by now, so failing to draw it does not change its result."""
    try:
        write_report(run, run.folder / FILE)
    except GymError as error:
        logging.getLogger("gym").warning("%s `gym report` tries again.", error)

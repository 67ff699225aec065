"""report.html: one file that holds a run and the page that shows it, and needs no network."""

import logging

from gym.common.errors import GymError
from gym.engine.events import Event, RunFinished
from gym.reports.html.document import FILE, write_report


def html_report(event: Event) -> None:
    """A listener. The run is stored by now, so failing to draw it does not change its result."""
    if isinstance(event, RunFinished):
        try:
            write_report(event.run, event.run.folder / FILE)
        except GymError as error:
            logging.getLogger("gym").warning("%s `gym report` tries again.", error)

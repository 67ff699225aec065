"""Writes report.html when a run ends."""

import logging

from gym.common.errors import GymError
from gym.engine.events import Event, RunFinished
from gym.reports.base import Reporter
from gym.reports.html.document import write_report
from gym.results import Run
from gym.store import RunFolder


class HtmlReporter(Reporter):
    def handle(self, event: Event) -> None:
        if isinstance(event, RunFinished):
            write_or_warn(event.run)


def write_or_warn(run: Run) -> None:
    """Write the run's page. The run is stored by now, so a failure is only logged."""
    try:
        write_report(run, RunFolder(run.folder).report_file)
    except GymError as error:
        logging.getLogger("gym").warning("%s `gym report` tries again.", error)

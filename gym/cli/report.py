import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter


def command(
    run: str = "latest",
    /,
    *,
    out: Path = Path("conversations"),
    no_open: Annotated[bool, Parameter(name="--no-open")] = False,
) -> int:
    """Write a stored run's report.html afresh, print its path, and open it in a browser.

    Example: gym report latest

    Args:
        run: A run id, a folder, a run.json or latest.
        out: The folder that holds runs.
        no_open: Only write it. That is also all that happens when the output is not a terminal.
    """
    import webbrowser

    from gym.reports.html.document import write_report
    from gym.reports.terminal.screen import Screen
    from gym.stats.gate import decide
    from gym.store import RunFolder

    folder = RunFolder.find(run, out)
    page = folder.report_file
    stored = folder.load_run()
    if stored.partial:
        stored = decide(stored)  # A run that was killed never added up its verdicts.
    write_report(stored, page)
    Screen(sys.stdout).line(str(page))
    if sys.stdout.isatty() and not no_open and not webbrowser.open(page.resolve().as_uri()):
        Screen(sys.stderr).line("No browser was found. Open the file in one; it needs no server.")
    return 0

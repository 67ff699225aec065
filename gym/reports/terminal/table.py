"""Columns that line up, on a terminal or in a log."""

import textwrap
from collections.abc import Sequence

from rich.cells import cell_len
from rich.text import Text

from gym.common.redaction import scrub
from gym.common.text import printable
from gym.reports.terminal.screen import Part, Screen

# One long name must not push every row off the screen.
_WIDEST = 60
_NARROWEST = 40


def print_table(screen: Screen, headings: Sequence[str], rows: Sequence[Sequence[Part]]) -> None:
    """Print rows in columns. No cell is cut, so that names can be copied. Start each row with a word of our own."""
    table = [[_cell((heading, "bold")) for heading in headings], *([_cell(part) for part in row] for row in rows)]
    widths = [min(_WIDEST, max(cell_len(cell.plain) for cell in column)) for column in zip(*table, strict=True)]
    for row in table:
        for cell, width in zip(row, widths, strict=True):
            cell.pad_right(max(0, width - cell_len(cell.plain)))
        line = Text("  ").join(row)
        line.rstrip()
        if screen.console.is_terminal and line.cell_len > screen.console.width:
            _print_folded(screen, row)
        else:
            screen.console.print(line)


def _print_folded(screen: Screen, row: list[Text]) -> None:
    """Print a row that is too wide. Its last cell is wrapped: in its own column if there is room, else below."""
    *cells, last = row
    start = Text("  ").join([*cells, Text()])
    width = screen.console.width
    indent = start.cell_len if width - start.cell_len >= _NARROWEST else 4
    lines = textwrap.wrap(last.plain, max(1, width - indent), break_long_words=False, break_on_hyphens=False)
    if lines and indent == start.cell_len:
        start.append(lines.pop(0), last.style)
    start.rstrip()
    screen.console.print(start)
    for line in lines:
        screen.line((line, str(last.style)), indent=indent)


def _cell(part: Part) -> Text:
    text, style = (part, "") if isinstance(part, str) else part
    return Text(printable(scrub(text)), style)

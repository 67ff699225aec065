"""Writing lines to a terminal or a log so that text from users, agents and models stays text."""

from typing import IO

from rich.console import Console
from rich.text import Text

from gym.common.redaction import scrub
from gym.common.text import printable

STYLES = {"passed": "green", "failed": "red", "inconclusive": "yellow"}
MARKS = {"passed": "✓", "failed": "✗", "inconclusive": "?"}

Part = str | tuple[str, str]


class Screen:
    def __init__(self, stream: IO[str]) -> None:
        self.console = Console(file=stream, soft_wrap=True, highlight=False)

    def line(self, *parts: Part, indent: int = 0) -> None:
        """Print parts, each text or (text, style), with spaces between. Start with a word of our own."""
        pairs = [(part, "") if isinstance(part, str) else part for part in parts]
        shown = [(printable(scrub(text)), style) for text, style in pairs if text]
        if shown and shown[0][0].startswith("::"):
            shown.insert(0, ("|", ""))
        if self.console.is_terminal:
            self.console.print(" " * indent, Text(" ").join(Text(*pair) for pair in shown), sep="")
        else:
            print(" " * indent + " ".join(text for text, _ in shown), file=self.console.file, flush=True)

    def note(self, text: str) -> None:
        self.line(("Note:", "yellow"), text)

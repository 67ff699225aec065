"""What a GitHub runner reads: workflow commands in the log, and the file of a step's outputs."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from gym.common.redaction import scrub
from gym.common.text import printable

MAX_ANNOTATIONS = 10
"""GitHub shows this many of each level for a step."""
MAX_MESSAGE = 4000

Level = Literal["error", "warning", "notice"]

_DATA = str.maketrans({"%": "%25", "\n": "%0A"})
_PROPERTY = _DATA | str.maketrans({":": "%3A", ",": "%2C"})


@dataclass(frozen=True)
class Annotation:
    level: Level
    title: str
    lines: list[str]
    file: str | None = None
    line: int | None = None

    def __str__(self) -> str:
        given = {"title": self.title, "file": self.file, "line": self.line}
        properties = ",".join(
            f"{key}={printable(scrub(str(value))).translate(_PROPERTY)}" for key, value in given.items() if value
        )
        message = "\n".join(printable(scrub(line)) for line in self.lines)[:MAX_MESSAGE]
        return f"::{self.level} {properties}::{message.translate(_DATA)}"


def output_entries(outputs: Mapping[str, object]) -> str:
    """Text for GITHUB_OUTPUT, in which no value can set another output."""
    end = secrets.token_hex(16)
    entries = []
    for name, value in outputs.items():
        has_line_break = "\n" in str(value) or "\r" in str(value)
        entries.append(f"{name}<<{end}\n{value}\n{end}\n" if has_line_break else f"{name}={value}\n")
    return "".join(entries)

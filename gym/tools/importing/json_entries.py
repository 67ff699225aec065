"""The entries of a JSON or JSONL file, one at a time, so that memory follows the entry and not the file."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from gym.common.text import excerpt
from gym.tools.importing.log import BadEntry

MAX_ENTRY = 20_000_000
TOO_LARGE = f"it is over the limit of {MAX_ENTRY // 1_000_000} MB for one record"
NOT_UTF8 = "this is not UTF-8 text; save the file as UTF-8"

_CHUNK = 1 << 20
_SPACE = re.compile(r"\s*")
_DECODER = json.JSONDecoder()

RawEntry = tuple[int, Any]
"""The line on which it starts, and its data or a BadEntry."""


def read_entries(path: Path) -> Iterator[RawEntry]:
    if _has_an_entry_a_line(path):
        with path.open("rb") as lines:
            yield from _lines(lines)
    else:
        with path.open(encoding="utf-8-sig") as text:
            yield from _Stream(text).read_entries()


def _has_an_entry_a_line(path: Path) -> bool:
    with path.open("rb") as file, suppress(ValueError, RecursionError):
        first = file.readline(_CHUNK)
        if path.suffix.lower() in (".jsonl", ".ndjson"):
            return first.strip() not in (b"[", b"{")
        return first.endswith(b"\n") and bool(file.read(_CHUNK).strip()) and json.loads(first) is not None
    return False


def _lines(file: IO[bytes]) -> Iterator[RawEntry]:
    for number, line in enumerate(iter(lambda: file.readline(MAX_ENTRY), b""), 1):
        if len(line) == MAX_ENTRY and not line.endswith(b"\n"):
            _skip_rest_of_line(file)
            yield number, BadEntry(TOO_LARGE)
        elif line.strip():
            try:
                yield number, json.loads(line.decode("utf-8-sig"))
            except (ValueError, RecursionError) as error:
                yield number, BadEntry(_explain(error))


def _skip_rest_of_line(file: IO[bytes]) -> None:
    while (rest := file.readline(_CHUNK)) and not rest.endswith(b"\n"):
        pass


def _explain(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"not valid JSON ({error.msg.removesuffix(' at')} at `{excerpt(error.doc[error.pos : error.pos + 30])}`)"
    return NOT_UTF8 if isinstance(error, UnicodeError) else "it is nested too deeply, or holds too long a number"


class _Stream:
    """The items of a top-level list, or else each top-level value."""

    def __init__(self, file: IO[str]) -> None:
        self._file = file
        self._text = ""
        self._position = 0
        self._line = 1

    def read_entries(self) -> Iterator[RawEntry]:
        try:
            if self._peek() == "[":
                yield from self._items()
                if self._peek():
                    raise BadEntry("more follows the end of the list (name a file with a record a line .jsonl)")
            while self._peek():
                yield self._line, self._value()
        except (BadEntry, ValueError, RecursionError) as error:
            if isinstance(error, json.JSONDecodeError):
                self._advance(error.pos)
            reason = str(error) if isinstance(error, BadEntry) else _explain(error)
            yield self._line, BadEntry(f"{reason}, so the rest of the file is not read")

    def _items(self) -> Iterator[RawEntry]:
        self._position += 1
        while (first := self._peek()) != "]":
            if not first:
                raise BadEntry("the list is cut off here")
            yield self._line, self._value()
            if self._peek() == ",":
                self._position += 1
        self._position += 1

    def _peek(self) -> str:
        """The next character that is not a space, or nothing at the end."""
        while True:
            space = _SPACE.match(self._text, self._position)
            self._advance(space.end() if space else self._position)
            if self._position < len(self._text) or not self._read_more():
                return self._text[self._position : self._position + 1]

    def _value(self) -> Any:
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._position)
            except json.JSONDecodeError as error:
                # Only an error near the end of what has been read can go away by reading on.
                if error.pos < len(self._text) - 20 and not error.msg.startswith("Unterminated"):
                    raise
                if len(self._text) - self._position >= MAX_ENTRY:
                    raise BadEntry(TOO_LARGE) from None
                if not self._read_more():
                    raise
            else:
                self._advance(end)
                return value

    def _read_more(self) -> bool:
        held = len(self._text) - self._position
        if more := self._file.read(min(max(_CHUNK, held), MAX_ENTRY - held)):
            self._text = self._text[self._position :] + more
            self._position = 0
        return bool(more)

    def _advance(self, to: int) -> None:
        self._line += self._text.count("\n", self._position, to)
        self._position = to

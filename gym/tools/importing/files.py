"""From files to transcripts: which reader takes an entry, and where a bad one is."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import jmespath

from gym.common.errors import GymError
from gym.common.text import as_json, excerpt, fold
from gym.conversation.builder import MAX_TURNS
from gym.protocols.chat.shapes import decoded, pick
from gym.store import transcript_files_in
from gym.tools.importing import layercode, livekit, messages, own, plain, retell, vapi
from gym.tools.importing.archive import Entry
from gym.tools.importing.json_entries import MAX_ENTRY, NOT_UTF8, RawEntry, read_entries
from gym.tools.importing.log import SPEAKERS, BadEntry, Speaker
from gym.transcript import Transcript

_READERS = (own, retell, vapi, layercode, livekit)
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_STARTS_AS_JSON = re.compile(r"\s*(\{|\[\s*[\[{\]])")

_Reading = Callable[[], Transcript] | BadEntry
"""How to get an entry's transcript, or why there is none."""


@dataclass
class Importer:
    messages_at: str | None = None
    """JMESPath to the message list in each entry."""
    agent_names: Sequence[str] = field(default_factory=list)
    caller_names: Sequence[str] = field(default_factory=list)

    def entries(self, sources: Sequence[Path]) -> Iterator[Entry]:
        """Every entry of the files, in which a bad one says why. Bad usage raises GymError before any is read."""
        try:
            jmespath.compile(self.messages_at or "@")
        except jmespath.exceptions.JMESPathError:
            raise GymError(
                f"--messages '{self.messages_at}' is not a JMESPath expression, such as log.turns."
            ) from None
        files = dict.fromkeys(file for source in sources for file in _files(source))
        return chain.from_iterable(map(self._of_file, files))

    def _of_file(self, path: Path) -> Iterator[Entry]:
        line = number = 0
        try:
            for number, (line, read) in enumerate(self._readings(path), 1):
                yield _entry(path, line, number, read)
            if not number:
                yield _entry(path, 1, 1, BadEntry("the file holds no conversation"))
        except (OSError, UnicodeError) as error:
            reason = f"it cannot be read ({error.strerror})" if isinstance(error, OSError) else NOT_UTF8
            yield _entry(path, line or 1, number + 1, BadEntry(reason))

    def _readings(self, path: Path) -> Iterator[tuple[int, _Reading]]:
        """Each entry of a file, with the line on which it starts."""
        if path.suffix.lower() not in _JSON_SUFFIXES:
            with path.open(encoding="utf-8-sig") as file:
                if not _STARTS_AS_JSON.match(file.read(200)):
                    file.seek(0)
                    yield from self._text_readings(file)
                    return
        yield from self._json_readings(path)

    def _text_readings(self, file: IO[str]) -> Iterator[tuple[int, _Reading]]:
        speakers = self._speakers()
        all_lines = iter(partial(file.readline, MAX_ENTRY + 1), "")
        for first, lines in plain.conversations(all_lines):
            yield first, lines if isinstance(lines, BadEntry) else partial(plain.read, lines, first, speakers)

    def _json_readings(self, path: Path) -> Iterator[tuple[int, _Reading]]:
        found = read_entries(path)
        if not self.messages_at:
            found = _whole_conversations(found)
        for line, data in found:
            for item in self._unwrapped(data):
                yield line, item if isinstance(item, BadEntry) else partial(self._read, item)

    def _speakers(self) -> dict[str, Speaker]:
        named: dict[Speaker, Sequence[str]] = {"agent": self.agent_names, "caller": self.caller_names}
        return SPEAKERS | {fold(name): speaker for speaker, names in named.items() for name in names}

    def _unwrapped(self, data: Any) -> list[Any]:
        """The entries that one value holds: itself, or those that an API lists in it, as in {"results": [...]}."""
        if self.messages_at or _readable(data):
            return [data]
        values = data.values() if isinstance(data, dict) else [data]
        lists = [value for value in values if isinstance(value, list) and any(map(_readable, value))]
        return lists[0] if len(lists) == 1 else [data]

    def _read(self, data: Any) -> Transcript:
        holder = data if isinstance(data, dict) else {}
        if self.messages_at:
            if (found := decoded(pick(self.messages_at, data))) is None:
                raise BadEntry(f"--messages '{self.messages_at}' finds nothing in {_shown(data)}")
            return messages.read(found, holder)
        if isinstance(data, list):
            return livekit.read({"items": data}) if livekit.is_history(data) else messages.read(data, {})
        if reader := next((reader for reader in _READERS if reader.recognises(holder)), None):
            transcript: Transcript = reader.read(holder)
            return transcript
        if len(keys := _message_lists(holder)) == 1:
            return messages.read(holder[keys[0]], holder)
        found = f"there are messages in {' and '.join(keys)}" if keys else f"no messages found in {_shown(data)}"
        raise BadEntry(f"{found}. Say where they are with --messages")


def _files(source: Path) -> list[Path]:
    """The file itself, or a folder's stored transcripts, or else every file in it that may be a log."""
    if source.is_file():
        return [source]
    if not source.is_dir():
        raise GymError(f"There is no file {source}.")
    loose = [path for path in source.glob("*") if path.suffix.lower() in (*_JSON_SUFFIXES, ".txt")]
    visible = sorted(path for path in transcript_files_in(source) or loose if not path.name.startswith("."))
    if not visible:
        raise GymError(f"{source} holds no .json, .jsonl or .txt file.")
    return visible


def _whole_conversations(found: Iterator[RawEntry]) -> Iterator[RawEntry]:
    """The entries, or one conversation if they are single messages. A bad line spoils it, as it would leave a gap."""
    for line, first in islice(found, 1):
        if messages.is_message(first) and not _readable(first):
            rest = list(islice(found, MAX_TURNS))
            bad = [(its_line, item) for its_line, item in rest if isinstance(item, BadEntry)]
            yield bad[0] if bad else (line, [first, *(item for _, item in rest)])
        else:
            yield line, first
            yield from found


def _readable(data: Any) -> bool:
    if not isinstance(data, dict):
        return False
    return any(reader.recognises(data) for reader in _READERS) or bool(_message_lists(data))


def _message_lists(data: dict[str, Any]) -> list[str]:
    return [key for key, value in data.items() if isinstance(value, list) and any(map(messages.is_message, value))]


def _shown(data: Any) -> str:
    return excerpt(f"a record with the keys {', '.join(data)}" if isinstance(data, dict) else as_json(data), 120)


def _entry(path: Path, line: int, number: int, read: _Reading) -> Entry:
    name = f"{path.stem}-{number}"
    try:
        if isinstance(read, BadEntry):
            raise read
        transcript = read()
    except (BadEntry, LookupError, TypeError, AttributeError, ValueError, OverflowError, RecursionError) as error:
        reason = str(error) if isinstance(error, BadEntry) else f"it has an unexpected shape ({excerpt(repr(error))})"
        return Entry(name, f"{path}:{line}: record {number}: {reason}.", str(path), line)
    return Entry(transcript.scenario or name, transcript, str(path), line)

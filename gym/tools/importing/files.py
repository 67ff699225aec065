"""From files to transcripts: which reader takes a record, and where a bad one is."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import jmespath

from gym.common.errors import GymError
from gym.common.text import as_json, excerpt, fold
from gym.conversation.builder import MAX_TURNS
from gym.protocols.chat.shapes import decoded, pick
from gym.tools.importing import layercode, livekit, messages, own, plain, retell, vapi
from gym.tools.importing.archive import Entry
from gym.tools.importing.json_entries import MAX_RECORD, NOT_UTF8, Record, records
from gym.tools.importing.log import SPEAKERS, BadRecord, Speaker
from gym.transcript import Transcript

_READERS = (own, retell, vapi, layercode, livekit)
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_STARTS_AS_JSON = re.compile(r"\s*(\{|\[\s*[\[{\]])")


@dataclass
class Importer:
    messages_at: str | None = None
    """JMESPath to the message list in each record."""
    agent_names: Sequence[str] = field(default_factory=list)
    caller_names: Sequence[str] = field(default_factory=list)

    def entries(self, sources: Sequence[Path]) -> Iterator[Entry]:
        """Raises GymError at once for bad usage. A bad record is an entry that says why."""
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
                yield _entry(path, 1, 1, BadRecord("the file holds no conversation"))
        except (OSError, UnicodeError) as error:
            reason = f"it cannot be read ({error.strerror})" if isinstance(error, OSError) else NOT_UTF8
            yield _entry(path, line or 1, number + 1, BadRecord(reason))

    def _readings(self, path: Path) -> Iterator[tuple[int, Callable[[], Transcript] | BadRecord]]:
        if path.suffix.lower() not in _JSON_SUFFIXES:
            with path.open(encoding="utf-8-sig") as file:
                if not _STARTS_AS_JSON.match(file.read(200)):
                    file.seek(0)
                    speakers = self._speakers()
                    for line, lines in plain.conversations(iter(lambda: file.readline(MAX_RECORD + 1), "")):
                        yield (
                            line,
                            lines if isinstance(lines, BadRecord) else partial(plain.read, lines, line, speakers),
                        )
                    return
        for line, record in records(path) if self.messages_at else _whole_conversations(records(path)):
            for item in self._unwrapped(record):
                yield line, item if isinstance(item, BadRecord) else partial(self._read, item)

    def _speakers(self) -> dict[str, Speaker]:
        named: dict[Speaker, Sequence[str]] = {"agent": self.agent_names, "caller": self.caller_names}
        return SPEAKERS | {fold(name): speaker for speaker, names in named.items() for name in names}

    def _unwrapped(self, record: Any) -> list[Any]:
        """An API lists calls inside one value, such as {"results": [...]}."""
        if self.messages_at or _readable(record):
            return [record]
        values = record.values() if isinstance(record, dict) else [record]
        lists = [value for value in values if isinstance(value, list) and any(map(_readable, value))]
        return lists[0] if len(lists) == 1 else [record]

    def _read(self, record: Any) -> Transcript:
        holder = record if isinstance(record, dict) else {}
        if self.messages_at:
            if (found := decoded(pick(self.messages_at, record))) is None:
                raise BadRecord(f"--messages '{self.messages_at}' finds nothing in {_shown(record)}")
            return messages.read(found, holder)
        if isinstance(record, list):
            return livekit.read({"items": record}) if livekit.is_history(record) else messages.read(record, {})
        if reader := next((reader for reader in _READERS if reader.recognises(holder)), None):
            transcript: Transcript = reader.read(holder)
            return transcript
        if len(keys := _message_lists(holder)) == 1:
            return messages.read(holder[keys[0]], holder)
        found = f"there are messages in {' and '.join(keys)}" if keys else f"no messages found in {_shown(record)}"
        raise BadRecord(f"{found}. Say where they are with --messages")


def _files(source: Path) -> list[Path]:
    if source.is_file():
        return [source]
    loose = [path for path in source.glob("*") if path.suffix.lower() in (*_JSON_SUFFIXES, ".txt")]
    found = [*source.glob("transcript.json"), *source.glob("*/transcript.json")] or loose
    if found := sorted(path for path in found if not path.name.startswith(".")):
        return found
    raise GymError(
        f"{source} holds no .json, .jsonl or .txt file." if source.is_dir() else f"There is no file {source}."
    )


def _whole_conversations(found: Iterator[Record]) -> Iterator[Record]:
    """A file whose records are single messages is one conversation, which a bad line would leave with a gap."""
    for line, first in islice(found, 1):
        if messages.is_message(first) and not _readable(first):
            rest = list(islice(found, MAX_TURNS))
            bad = [(at, item) for at, item in rest if isinstance(item, BadRecord)]
            yield bad[0] if bad else (line, [first, *(item for _, item in rest)])
        else:
            yield line, first
            yield from found


def _readable(record: Any) -> bool:
    return isinstance(record, dict) and (any(it.recognises(record) for it in _READERS) or bool(_message_lists(record)))


def _message_lists(record: dict[str, Any]) -> list[str]:
    return [key for key, value in record.items() if isinstance(value, list) and any(map(messages.is_message, value))]


def _shown(record: Any) -> str:
    return excerpt(f"a record with the keys {', '.join(record)}" if isinstance(record, dict) else as_json(record), 120)


def _entry(path: Path, line: int, number: int, read: Callable[[], Transcript] | BadRecord) -> Entry:
    name = f"{path.stem}-{number}"
    try:
        if isinstance(read, BadRecord):
            raise read
        transcript = read()
    except (BadRecord, LookupError, TypeError, AttributeError, ValueError, OverflowError, RecursionError) as error:
        reason = str(error) if isinstance(error, BadRecord) else f"it has an unexpected shape ({excerpt(repr(error))})"
        return Entry(name, f"{path}:{line}: record {number}: {reason}.", str(path), line)
    return Entry(transcript.scenario or name, transcript, str(path), line)

"""`Speaker: text` files. A line of dashes separates conversations."""

import re
from collections.abc import Iterable, Iterator, Mapping

from gym.common.text import fold
from gym.tools.importing.json_entries import MAX_ENTRY, TOO_LARGE
from gym.tools.importing.log import BadEntry, Log, Speaker
from gym.transcript import Transcript

# A name may stand behind a time, a bullet or markup, and before a time or a remark in brackets.
_LABEL = re.compile(
    r"(?:[\W\d_]|(?<=\d)[TZ]|(?<=[\d ])[AP]M\b){0,40}"
    r"(?P<name>[^\W\d_][\w.'’-]{0,30}(?: [\w.'’-]{1,30}){0,2})"
    r"(?:\s+[\[(][^\])]{1,40}[\])]|\s+\d+(?::\d\d){1,2})?[*\]>]*\s?[:：](?!//|(?<=\d:)\d)(?:\*\*)?"
)
_LIST_ITEM = re.compile(r"[-*•] |\d+[.)] ")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_SEPARATOR = re.compile(r"(-{3,}|={3,})\s*")


def conversations(lines: Iterable[str]) -> Iterator[tuple[int, list[str] | BadEntry]]:
    """The lines of each conversation, with the number of the first."""
    held: list[str] = []
    first = 1
    size = 0
    for number, line in enumerate(lines, 1):
        if _SEPARATOR.fullmatch(line):
            if any(map(str.strip, held)):
                yield first, held
            held = []
            first = number + 1
            size = 0
        elif (size := size + len(line)) > MAX_ENTRY:
            yield first, BadEntry(f"{TOO_LARGE}, so the rest of the file is not read")
            return
        else:
            held.append(line)
    if any(map(str.strip, held)):
        yield first, held


def read(lines: list[str], first: int, speakers: Mapping[str, Speaker]) -> Transcript:
    """The transcript of one conversation. `speakers` is by folded name; a line with none continues a turn."""
    turns: list[tuple[Speaker | None, list[str]]] = [(None, [])]
    turns_are_list_items = False
    for number, line in enumerate((_COLOUR.sub("", line) for line in lines), first):
        label = _LABEL.match(line.lstrip())
        if label and ((name := fold(label["name"])) in speakers or name == "system"):
            turns.append((speakers.get(name), [line.lstrip()[label.end() :]]))
            turns_are_list_items = bool(_LIST_ITEM.match(line))
        elif label and not line[0].isspace() and (turns_are_list_items or not _LIST_ITEM.match(line)):
            raise BadEntry(
                f"on line {number}, who is '{label['name']}'? Say so with --agent-name or --caller-name, "
                "or indent the line if it is no speaker's"
            )
        else:
            turns[-1][1].append(line)
    if not any(speaker for speaker, _ in turns):
        raise BadEntry("it is neither JSON nor text with `Speaker: words` lines")
    log = Log()
    for speaker, parts in turns:
        if speaker:
            log.say(speaker, "".join(parts))
        elif text := "".join(parts).strip():
            log.aside("notes", text)
    return log.finish(tools_visible=False)

"""The `judge-criteria` input, which is read line by line and not as YAML."""

import re
from dataclasses import dataclass
from textwrap import dedent

_COMMENT = re.compile(r"\s*#(?!\d)")
_ITEM = re.compile(r"-(\s+|$)")


@dataclass
class _Block:
    """A `- ` item, or a stretch of prose."""

    is_item: bool
    lines: list[str]

    @property
    def text(self) -> str:
        return (" " if self.is_item else "\n").join(self.lines).strip()


def read_criteria(text: str) -> list[str]:
    """Each `- ` item is a criterion, and so is each block of prose. Only comments are dropped."""
    blocks = _blocks(text)
    criteria = []
    lead_in = ""
    for block in blocks:
        if block.is_item:
            if block.text:
                criteria.append(lead_in + block.text)
        elif block.text.endswith(":") and block is not blocks[-1]:
            # Without "The agent must not:" in front, the items below it would mean the opposite.
            lead_in = f"{block.text} "
        else:
            lead_in = ""
            criteria.append(block.text)
    return criteria


def _blocks(text: str) -> list[_Block]:
    uncommented = "\n".join(line for line in text.splitlines() if not _COMMENT.match(line))
    blocks: list[_Block] = []
    for line in filter(str.strip, dedent(uncommented).splitlines()):
        words = line.strip()
        if item := _ITEM.match(words):
            blocks.append(_Block(is_item=True, lines=[words[item.end() :]]))
        elif blocks and (line[0].isspace() or not blocks[-1].is_item):
            blocks[-1].lines.append(words)
        else:
            blocks.append(_Block(is_item=False, lines=[words]))
    return blocks

"""What the readers of other tools' suite files share."""

from dataclasses import dataclass, field
from typing import ClassVar

from pydantic import ConfigDict

from gym.common.errors import nearest
from gym.common.fields import Section
from gym.common.yaml_tree import Document, Location
from gym.suite.schema import Criterion, Pack, Scenario

MAX_TURNS = 30
"""These formats have no turn limit, and their callers give one fact a turn, so the usual limit would cut them off."""


class Lenient(Section):
    """A mapping in which the other tool lets unknown keys pass."""

    model_config = ConfigDict(extra="allow")

    vital_keys: ClassVar[frozenset[str]] = frozenset()
    """Keys whose loss to a slip would change what is tested."""


@dataclass
class Reading:
    """What has been read of another tool's file so far. Problems go to the document."""

    document: Document
    name: str | None = None
    concurrency: int | None = None
    scenarios: list[tuple[Scenario, list[Pack], Location]] = field(default_factory=list)
    _notices: dict[str, dict[Location, None]] = field(default_factory=dict)

    def notice(self, at: Location, message: str) -> None:
        """Say what is not carried over as written, and why."""
        self._notices.setdefault(message, {})[at] = None

    def notices(self) -> list[str]:
        """The notices as messages. Each is given once, at its first place."""
        shown = Document(self.document.name, lines=self.document.lines)
        for message, (first, *others) in self._notices.items():
            shown.complain(first, f"{message} (And in {len(others):,} more.)" if others else message)
        return shown.messages()

    def unknown_keys(self, section: Lenient, at: Location) -> None:
        missing = section.vital_keys - section.model_fields_set
        for key in section.model_extra or ():
            if hint := nearest(key, sorted(missing)):
                self.document.complain((*at, key), f"unknown key.{hint}")
            else:
                self.notice((*at, key), f"'{key}' is not part of this format, so it has no effect.")


def expectation(text: str) -> Criterion:
    """A criterion from another tool's expectation, which is written as an order and not as a question."""
    return Criterion(ask=f"Was this expectation met: {' '.join(text.split())}")

"""What a scenario demands: its expected outcome, and its metrics."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from gym.checks.untested import Untested
from gym.common.errors import GymError
from gym.common.yaml_tree import Location
from gym.results import Severity
from gym.suite import library
from gym.suite.foreign.reading import Reading
from gym.suite.schema import Pack

_BULLET = re.compile(r"(\d{1,3}[.)]|[-*•])\s+")
_NEEDS_EARS = "it takes a model that listens to the audio"
_NOT_MEASURED = {
    "mock_tool_call_accuracy": "the expected calls are in Cekura's dashboard",
    "dropoff_node": "its list of nodes is in Cekura's dashboard",
    "topic_of_call": "its list of topics is in Cekura's dashboard",
    "user_interrupting_ai": "the caller interrupts only where its script says so",
    "average_pitch": "pitch is not analysed",
    "humanness": _NEEDS_EARS,
    "letterwise_pronunciation": _NEEDS_EARS,
    "pronunciation_check": _NEEDS_EARS,
    "speaking_rate": _NEEDS_EARS,
    "voice_change_detection": _NEEDS_EARS,
}
_DESCRIPTIVE = ("dropoff_node", "topic_of_call", "user_interrupting_ai", "average_pitch")
_PASS_OR_FAIL = ("letterwise_pronunciation", "speaking_rate", "voice_change_detection")
"""Of those that are not measured. The rest are scores, which block nothing."""


def statements(outcome: str) -> Iterator[str]:
    """Split an expected outcome into its lines and list items. Each item repeats the line that introduces its list."""
    lines = [line.strip() for line in re.sub(r"(?<![.!?:\n])\n[ \t]*(?=[a-z])", " ", outcome).splitlines()]
    lines = list(filter(None, lines))
    introduction = ""
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        if bullet := _BULLET.match(line):
            yield f"{introduction} {line[bullet.end() :]}".strip()
        elif line.endswith(":") and following:
            introduction = line
        else:
            yield f"{introduction} {line}".strip()


@dataclass
class Metrics:
    """Slugs and ids, resolved to criteria packs of the same name."""

    reading: Reading
    folder: Path
    load: Callable[[str], Pack]
    _packs: dict[str, Pack] = field(default_factory=dict)

    def resolve(self, slugs: list[str], at: Location) -> list[Pack]:
        packs = (self._pack(slug, (*at, "metrics", index)) for index, slug in enumerate(slugs))
        return [pack for pack in packs if pack]

    def _pack(self, slug: str, at: Location) -> Pack | None:
        if slug == "expected_outcome" or slug in self._packs:
            return self._packs.get(slug)
        defined = any(path.is_file() for path in library.candidates("judges", slug, self.folder))
        fix = f"write judges/{slug}.yaml beside the suite, with `criteria:` or `checks:`"
        if slug in _NOT_MEASURED and not defined:
            self.reading.notice(at, f"'{slug}' is NOT measured: {_NOT_MEASURED[slug]}. To test it your way, {fix}.")
            if slug in _DESCRIPTIVE:
                return None
            severity: Severity = "normal" if slug in _PASS_OR_FAIL else "advisory"
            untested = Untested(untested=f"{slug}, as {_NOT_MEASURED[slug]}. To test it, {fix}.", severity=severity)
            return Pack(checks=[untested])
        try:
            return self._packs.setdefault(slug, self.load(slug))
        except GymError as error:
            hint = "".join(re.findall(r" Did you mean.*", str(error)))
            unknown = (
                f"the file does not say what metric '{slug}' tests, so it would test nothing. To define it, {fix}."
            )
            for problem in error.args if defined else [unknown + hint]:
                self.reading.document.complain(at, problem)
            return None

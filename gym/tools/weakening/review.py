"""Whether a change weakens a suite: `gym validate --against`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

from pydantic import Field

from gym.common.errors import GymError
from gym.common.text import plural
from gym.reports.terminal.screen import Screen
from gym.suite.library import shipped
from gym.suite.loader import Place, Suite, load
from gym.suite.schema import Scenario
from gym.tools.weakening.revision import Revision
from gym.tools.weakening.rules import weakenings
from gym.transcript import Stored

MAX_NAMED = 5


class Weakening(Stored):
    """One edit. An edit to a pack or to the defaults reaches many scenarios."""

    what: str
    scenarios: list[str] = Field(default_factory=list)
    file: str
    line: int | None = None
    """Where the first of the scenarios is written now; None if it is gone."""

    @property
    def where(self) -> str:
        more = len(self.scenarios) - MAX_NAMED
        return ", ".join(self.scenarios[:MAX_NAMED]) + (f" and {more:,} more" if more > 0 else "") or self.file


class Review(Stored):
    ref: str
    commit: str
    weakenings: list[Weakening] = Field(default_factory=list)
    accepted: str | None = None
    """The reason that a person gave for accepting them."""
    notices: list[str] = Field(default_factory=list)

    @property
    def exit_code(self) -> int:
        return 1 if self.weakenings and not self.accepted else 0

    @property
    def headline(self) -> str:
        if not self.weakenings:
            return f"No weaker than at {self.ref}."
        weaker = f"Weaker than at {self.ref} in {plural(len(self.weakenings), 'way')}."
        return f"{weaker} Accepted: {self.accepted}" if self.accepted else weaker


def review(sources: Sequence[str | Path], ref: str, accept: str | None = None) -> Review:
    """Compare suites as they are on disk with how they were at a git ref. Raises GymError for bad usage."""
    if accept is not None and not accept.strip():
        raise GymError("--accept needs the reason why the suite may get weaker.")
    now = load(sources)
    revision = Revision(ref)
    result = Review(ref=ref, commit=revision.commit)
    before = list(_earlier_suites(now, revision, result))
    taken = {scenario.id for suite in before for scenario in suite.scenarios}
    successors = _Successors(now.scenarios, taken)
    found: dict[str, Weakening] = {}
    for suite in before:
        for old in suite.scenarios:
            new = successors.take(old)
            place: Place = now.places[new.id] if new else suite.places[old.id]
            for what in dict.fromkeys(weakenings(old, new)) if new else ["scenario removed or reworded"]:
                first = Weakening(what=what, file=place.file, line=place.line if new else None)
                found.setdefault(what, first).scenarios.append((new or old).id)
    result.weakenings += found.values()
    result.accepted = accept.strip() if accept and result.weakenings else None
    return result


def _earlier_suites(now: Suite, revision: Revision, result: Review) -> Iterator[Suite]:
    files = [Path(name) for name in dict.fromkeys(place.file for place in now.places.values())]
    own = [path for path in files if path.is_file() and path.parent != shipped("personas").resolve()]
    result.notices += [f"{path} comes with the gym, so it was not compared." for path in files if path not in own]
    for path in own:
        if revision.name_of(path) is None:
            raise GymError(f"{path} is outside this git repository, so it has no version at {revision.ref}.")
        try:
            if suite := revision.suite(path):
                yield suite
            else:
                result.notices.append(f"{path} is not at {revision.ref}.")
        except GymError as error:
            what = f"not valid at {revision.ref}, so it cannot be compared ({error.args[0]})"
            result.weakenings.append(Weakening(what=what, file=str(path)))
    # A deleted file is in no shell glob, and a renamed one has another name.
    folders = {path.parent.resolve() for path in own}
    for path in revision.gone():
        try:
            suite = revision.suite(path)
        except GymError:
            continue
        if suite and (path.parent.resolve() in folders or suite.places.keys() & now.places.keys()):
            yield suite


class _Successors:
    """Finds what a scenario has become. Its id may have been renamed, or derived from content that has grown."""

    def __init__(self, scenarios: Sequence[Scenario], old_ids: set[str]) -> None:
        self._by_id = {scenario.id: scenario for scenario in scenarios}
        self._fresh: dict[str | None, list[str]] = {}
        for scenario in scenarios:
            if scenario.id not in old_ids:
                for mark in _marks(scenario):
                    self._fresh.setdefault(mark, []).append(scenario.id)

    def take(self, old: Scenario) -> Scenario | None:
        if old.id in self._by_id:
            return self._by_id.pop(old.id)
        alike = (self._by_id[it] for mark in _marks(old) for it in self._fresh.get(mark, []) if it in self._by_id)
        closest = min(alike, key=lambda new: len(weakenings(old, new)), default=None)
        return self._by_id.pop(closest.id) if closest else None


def _marks(scenario: Scenario) -> list[str]:
    lines = [step.say or step.dtmf for step in scenario.messages]
    return [mark for mark in dict.fromkeys((scenario.name, scenario.intent, *lines)) if mark]


def print_review(result: Review, stream: IO[str]) -> None:
    screen = Screen(stream)
    for notice in result.notices:
        screen.line(("Note:", "yellow"), notice)
    for weakening in result.weakenings:
        place = f"{weakening.file}:{weakening.line}" if weakening.line else weakening.file
        screen.line(("✗", "red"), (weakening.where, "bold"), (place if weakening.scenarios else "", "dim"))
        screen.line(("what:", "dim"), weakening.what, indent=2)
    screen.line((result.headline, "bold red" if result.exit_code else "bold green"))
    if result.exit_code:
        screen.line('If that is meant, a person can say why with --accept "REASON".')

"""Storing transcripts that the gym did not hold as a run."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from gym.common.errors import GymError
from gym.common.redaction import remember_environment
from gym.common.text import plural
from gym.engine.session import Session
from gym.grading.sheet import Sheet
from gym.options import JudgeOptions
from gym.results import Run, ScenarioInfo, Usage, Verdict
from gym.store import RunFolder
from gym.suite.schema import Scenario
from gym.transcript import Transcript


@dataclass(frozen=True)
class Entry:
    """A record of a file: its transcript, or a sentence on why it has none."""

    name: str
    content: Transcript | str
    file: str | None = None
    line: int | None = None


def store_run(entries: Iterable[Transcript | Entry], out: Path, *, protocol: str, name: str | None = None) -> Run:
    """Each transcript becomes a scenario with nothing to check yet. They are written one at a time, as they come.

    A record that could not be read stays in the run as inconclusive. Raises GymError if none could be.
    """
    remember_environment()
    run = Run(id="", name=name, protocol=protocol)
    session = Session(run, JudgeOptions(out=out), lambda _: None)
    uses: dict[str, int] = {}
    scenarios: list[Scenario] = []
    verdicts: list[Verdict] = []
    with session.recording(scenarios):
        try:
            for given in entries:
                entry = given if isinstance(given, Entry) else Entry(given.scenario, given)
                scenario = Scenario(id=_unused(entry.name.strip()[:180] or "call", uses))
                scenarios.append(scenario)
                run.scenarios.append(
                    ScenarioInfo(id=scenario.id, file=entry.file, line=entry.line, fingerprint=scenario.fingerprint)
                )
                verdicts.append(_store(scenario, entry.content, session.folder))
            session.folder.save_scenarios(scenarios)
        except OSError as error:
            raise GymError(f"Cannot write to {session.folder.path}: {error.strerror}.") from None
        unread = [verdict.reason for verdict in verdicts if not verdict.path]
        if len(unread) == len(scenarios):
            raise GymError(*unread or ["There is no conversation to store."])
        # Only now, so that an import that broke off is never stored as a finished run.
        run.conversations = verdicts
        if unread:
            session.notice(f"{plural(len(unread), 'record')} could not be imported, and will stay inconclusive.")
    return run


def _unused(name: str, uses: dict[str, int]) -> str:
    candidate = name
    while candidate in uses:
        uses[name] += 1
        candidate = f"{name}-{uses[name]}"
    uses[candidate] = 1
    return candidate


def _store(scenario: Scenario, content: Transcript | str, folder: RunFolder) -> Verdict:
    if isinstance(content, str):
        return Verdict(scenario=scenario.id, trial=1, status="inconclusive", reason=content, ended="unreadable")
    transcript = content.model_copy(update={"scenario": scenario.id, "id": content.id or scenario.id})
    verdict = Sheet(scenario, transcript, Usage()).verdict()
    verdict.path = folder.save_transcript(transcript)
    folder.save_verdict(verdict)
    return verdict

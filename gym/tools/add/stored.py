"""A stored conversation, and the script that says its caller's lines again."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gym.common.errors import GymError, nearest
from gym.common.fields import Section
from gym.results import Run, Verdict
from gym.store import RunFolder, conversation_path
from gym.suite.schema import Scenario, Step
from gym.tools.add.appending import Entry
from gym.tools.add.masking import Mask
from gym.transcript import Transcript, Turn

_SENT = ("variables", "userdata")
_KEPT = ("language", "first", "mocks", "criteria", "checks")


@dataclass
class StoredConversation:
    transcript: Transcript
    scenario: Scenario
    """What it was held or judged as."""

    @classmethod
    def find(cls, reference: str, out: Path) -> "StoredConversation":
        """`reference` is a conversation's folder or transcript.json, RUN/SCENARIO, or a run or scenario alone."""
        path = Path(reference)
        path = path.parent if path.name in ("transcript.json", "verdict.json", "run.json") else path
        if (path / "transcript.json").is_file():
            folder, name = RunFolder(path.resolve().parent), path.resolve().name
        elif path.is_file():
            raise GymError(f"{path} is no stored conversation. Run `gym import` on it first, then use --from latest.")
        elif _is_run(path, out):
            folder, name = RunFolder.find(path, out), ""
        elif "/" in reference and _is_run(path.parent, out):
            folder, name = RunFolder.find(path.parent, out), path.name
        else:
            folder, name = _newest_with(reference, out) or RunFolder.find("latest", out), reference
        verdict = _choose(folder.load_run(), name, out)
        scenario = next((it for it in folder.load_scenarios() if it.id == verdict.scenario), Scenario())
        return cls(folder.load_transcript(verdict), scenario)

    def mask(self, mask: Mask) -> None:
        """The caller's values come first, so that only those are replaced in criteria and checks."""
        sent = mask.data(_written(self.scenario, *_SENT))
        turns = self.transcript.turns
        said = {
            index: mask.text(turn.intended or turn.text, turns[index - 1].text if index else "")
            for index, turn in enumerate(turns)
            if turn.role == "caller"
        }
        rest = mask.data(_written(self.scenario, *_KEPT, "messages", "conditions"), known_only=True)
        self.scenario = Scenario.model_validate(sent | rest)
        # Counted before the agent's words, which only a model sees.
        counted = mask.replaced.copy()
        for index, turn in enumerate(turns):
            turn.text, turn.intended, turn.tool = said.get(index) or mask.text(turn.text), None, None
        self.transcript.scenario = mask.text(self.transcript.scenario)
        mask.replaced = counted

    def setting(self) -> Entry:
        """What any scenario made from this one keeps."""
        return _written(self.scenario, *_SENT, *_KEPT)

    def script(self) -> list[Any]:
        steps = dict(self.scenario.steps())
        turns = [turn for turn in self.transcript.turns if turn.role == "caller"]
        messages = [step for turn in turns if (step := _step(turn, steps.get(turn.source or "")))]
        if not messages:
            raise GymError(f"The caller says nothing in '{self.transcript.scenario}'.")
        return messages


def _is_run(path: Path, out: Path) -> bool:
    return str(path) == "latest" or any(RunFolder.is_at(place) for place in (path, out / path))


def _newest_with(scenario: str, out: Path) -> RunFolder | None:
    return next((folder for folder in reversed(RunFolder.all_in(out)) if folder.has_transcript(scenario, 1)), None)


def _choose(run: Run, name: str, out: Path) -> Verdict:
    """Of a scenario's trials, a failed one is the one worth keeping."""
    stored = {conversation_path(it.scenario, it.trial): it for it in run.conversations if it.path}
    found = [it for it in stored.values() if name in ("", it.scenario)] or [stored[it] for it in stored if it == name]
    if len({verdict.scenario for verdict in found}) == 1:
        return next((verdict for verdict in found if verdict.status == "failed"), found[0])
    names = list(dict.fromkeys(verdict.scenario for verdict in stored.values()))
    hint = nearest(name, names) or f" It has: {', '.join(names[:8]) or 'none'}{', …' if len(names) > 8 else '.'}"
    if name and (other := _newest_with(name, out)):
        hint = f" Run {other.path.name} has: use --from {name}."
    problem = f"has no conversation '{name}'" if name else f"needs one conversation named, as in {run.id}/NAME"
    raise GymError(f"--from: run {run.id} {problem}.{hint}")


def _step(turn: Turn, scripted: Step | None) -> Any:
    step = _written(scripted, "expect", "interrupt", "wait") if scripted else {}
    if turn.action == "dtmf":
        return {"dtmf": "".join(re.findall(r"[0-9*#A-D]", turn.text)), **step}
    if turn.action or not (words := (turn.intended or turn.text).strip()):
        return step
    return {"say": words, **step} if step else words


def _written(section: Section, *keys: str) -> Entry:
    dump = section.model_dump(include=set(keys), exclude_unset=True)
    entry = {key: value for key, value in dump.items() if value not in (None, [], {})}
    if "criteria" in entry:
        entry["criteria"] = [it["ask"] if len(it) == 1 else it for it in entry["criteria"]]
    return entry

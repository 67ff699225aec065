"""The only door to conversations/. Every file appears whole, by rename, with secrets hidden."""

import json
import secrets
import shutil
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from gym.common.errors import GymError
from gym.common.redaction import scrub_json
from gym.common.text import digest, slug
from gym.results import Run, Verdict
from gym.suite.schema import Scenario
from gym.transcript import Stored, Transcript

Content = TypeVar("Content", bound=BaseModel)


class _StoredSuite(Stored):
    format: int = 1
    scenarios: list[Scenario]


def conversation_path(scenario: str, trial: int) -> str:
    """A folder name that is safe on any file system, and that no other scenario gets."""
    name = slug(scenario, 80)
    return f"{name}-{trial}" if name == scenario else f"{name or 'scenario'}.{digest(scenario, 8)}-{trial}"


def to_json(record: BaseModel) -> str:
    # Leaving out an unknown cost would make it read back as zero.
    return scrub_json(record.model_dump_json(indent=2, exclude_none=isinstance(record, Transcript)))


def write_file(path: Path, content: str | bytes | Iterable[bytes]) -> None:
    partial = path.with_name(f".{path.name}.partial")
    try:
        content = content.encode() if isinstance(content, str) else content
        with partial.open("wb") as file:
            file.writelines([content] if isinstance(content, bytes) else content)
        partial.replace(path)
    except OSError:
        partial.unlink(missing_ok=True)
        raise


class RunFolder:
    """One run's files."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @classmethod
    def create(cls, out: Path) -> "RunFolder":
        """Ids sort by time, and two runs that share `out` never share a folder."""
        now = datetime.now(UTC)
        path = Path(out) / f"{now:%Y%m%d-%H%M%S}-{now.microsecond // 1000:03}{secrets.token_hex(2)}"
        try:
            path.mkdir(parents=True)
            write_file(path / ".gitignore", "*\n")
        except OSError as error:
            raise GymError(f"Cannot write to {out}: {error.strerror}. Choose another folder with --out.") from None
        return cls(path)

    @classmethod
    def find(cls, reference: str | Path, out: Path) -> "RunFolder":
        """`reference` is a run id, a folder, a run.json or `latest`."""
        if str(reference) == "latest":
            if runs := cls.all_in(out):
                return runs[-1]
            raise GymError(f"There is no run in {out} yet. `gym run` or `gym demo` makes one.")
        for path in (Path(reference), Path(out) / reference):
            if path.is_file() or (path / "run.json").is_file():
                return _LoneRunFile(path) if path.is_file() else cls(path)
        raise GymError(
            f"There is no run '{reference}' here or in {out}. Give a run id, a folder, a run.json or latest."
        )

    @classmethod
    def all_in(cls, out: Path) -> "list[RunFolder]":
        """Oldest first."""
        return [cls(path.parent) for path in sorted(Path(out).glob("*/run.json"))]

    @property
    def run_file(self) -> Path:
        return self.path / "run.json"

    def discard(self) -> None:
        """Take back a run in which nothing ran. An agent's log stays, since it says why."""
        if not any(self.path.glob("*/transcript.json")):
            for name in ("run.json", "suite.json"):
                (self.path / name).unlink(missing_ok=True)
            if not (self.path / "agent.log").exists():
                shutil.rmtree(self.path, ignore_errors=True)

    def write(self, name: str, content: str | bytes | Iterable[bytes]) -> None:
        path = self.path / name
        path.parent.mkdir(exist_ok=True)
        write_file(path, content)

    def save_run(self, run: Run) -> None:
        self.write("run.json", _run_json(run))

    def save_scenarios(self, scenarios: Iterable[Scenario]) -> None:
        self.write("suite.json", _suite_json(scenarios))

    def holds_scenarios(self, scenarios: Iterable[Scenario]) -> bool:
        """Whether this run was made from these scenarios, in any order."""

        def by_id(suite: list[Scenario]) -> dict[str, object]:
            return {scenario.id: scenario.model_dump() for scenario in suite}

        return by_id(self.load_scenarios()) == by_id(_StoredSuite.model_validate_json(_suite_json(scenarios)).scenarios)

    def save_transcript(self, transcript: Transcript, name: str = "transcript.json") -> str:
        """Returns the conversation's path inside the run."""
        path = conversation_path(transcript.scenario, transcript.trial)
        self.write(f"{path}/{name}", to_json(transcript))
        return path

    def save_verdict(self, verdict: Verdict) -> None:
        self.write(f"{conversation_path(verdict.scenario, verdict.trial)}/verdict.json", to_json(verdict))

    def load_run(self) -> Run:
        run = _read(Run, self.run_file)
        run.folder = self.path
        if run.stopped and run.stopped.kind == "unfinished":
            run.conversations = [_read(Verdict, path) for path in sorted(self.path.glob("*/verdict.json"))]
        return run

    def load_scenarios(self) -> list[Scenario]:
        return _read(_StoredSuite, self.path / "suite.json").scenarios

    def load_verdict(self, scenario: str, trial: int) -> Verdict:
        return _read(Verdict, self.path / conversation_path(scenario, trial) / "verdict.json")

    def load_transcript(self, verdict: Verdict, name: str = "transcript.json") -> Transcript:
        return _read(Transcript, self.file_of(verdict, name))

    def transcript_at(self, path: str) -> Transcript:
        return _read(Transcript, self.path / path / "transcript.json")

    def has_transcript(self, path: str) -> bool:
        return (self.path / path / "transcript.json").exists()

    def copy_conversation(self, source: "RunFolder", path: str) -> None:
        """Bring over everything but the verdict."""
        if source.path != self.path:
            for file in (source.path / path).glob("[!.]*"):
                if file.name != "verdict.json" and not file.is_symlink():
                    self.write(f"{path}/{file.name}", file.read_bytes())

    def set_aside(self, path: str) -> None:
        """Make room for another call, keeping what the interrupted one stored."""
        (self.path / path / "verdict.json").unlink(missing_ok=True)
        for name, kept in (("transcript.json", "interrupted.json"), ("audio.wav", "interrupted.wav")):
            if (file := self.path / path / name).exists():
                file.replace(file.with_name(kept))

    def file_of(self, verdict: Verdict, name: str) -> Path:
        # Derived afresh, so that a run.json from elsewhere cannot point outside its folder.
        return self.path / conversation_path(verdict.scenario, verdict.trial) / name


class _LoneRunFile(RunFolder):
    """A run.json given by its own path, under any name."""

    def __init__(self, file: Path) -> None:
        super().__init__(file.parent)
        self._file = file

    @property
    def run_file(self) -> Path:
        return self._file


def _run_json(run: Run) -> Iterator[bytes]:
    """A verdict at a time: as one string, a run of 10,000 conversations would raise peak memory by a sixth."""
    head = scrub_json(run.model_dump_json(indent=2, exclude={"conversations"})).removesuffix("\n}")
    yield f'{head},\n  "conversations": ['.encode()
    for index, verdict in enumerate(run.conversations):
        yield f"{',' if index else ''}\n{to_json(verdict)}".replace("\n", "\n    ").encode()
    yield b"\n  ]\n}"


def _suite_json(scenarios: Iterable[Scenario]) -> str:
    suite = _StoredSuite.model_construct(format=1, scenarios=list(scenarios))
    return scrub_json(suite.model_dump_json(exclude_unset=True))


def _read(record: type[Content], path: Path) -> Content:
    try:
        content = path.read_bytes()
        return record.model_validate_json(content)
    except OSError as error:
        raise GymError(f"Cannot read {path}: {error.strerror}.") from None
    except ValidationError as failure:
        first = failure.errors()[0]
        if first["loc"] == ("format",):
            raise GymError(f"{path} has format {json.dumps(first['input'])}, from a newer gym. Upgrade.") from None
        where = ".".join(map(str, first["loc"]))
        raise GymError(f"{path} is damaged or not the gym's ({f'{where}: ' if where else ''}{first['msg']}).") from None

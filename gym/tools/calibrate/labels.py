"""A person's answers to criteria: the report's labels.json, or YAML or CSV that they typed."""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from gym.common.errors import GymError, nearest
from gym.common.fields import Count, Name, Section, Text, YesNo
from gym.common.text import fold
from gym.common.validation import validate
from gym.common.yaml_tree import Document, Location, read_document, read_text
from gym.results import Finding, Verdict
from gym.store import RunFolder
from gym.suite.schema import Criterion
from gym.transcript import Transcript

_NEEDED_COLUMNS = ("scenario", "criterion", "answer")


class Label(Section):
    scenario: Name
    trial: Count = 1
    criterion: Text
    answer: YesNo
    expect: YesNo | None = None
    note: Any = None


class LabelFile(Section):
    format: Annotated[Literal["1"], BeforeValidator(str)] = "1"
    run: Name | None = None
    labels: list[Label] = Field(default=[])


@dataclass(frozen=True)
class Labelled:
    """One criterion about one conversation, and its right answer."""

    name: str
    transcript: Transcript
    criterion: Criterion
    answer: bool
    stored: tuple[str, Finding] | None = None
    """The model that judged it in its run, and what that found."""


def read_labels(files: Sequence[Path], run: str | None, out: Path) -> list[Labelled]:
    """`run` stands in for the run that a file names. Raises GymError with every problem of a file."""
    cases: dict[tuple[str, str], tuple[Labelled, str]] = {}
    for path in files:
        document = _read_table(path) if path.suffix.lower() in (".csv", ".tsv") else read_document(path)
        for at, case in _cases_in(document, run, out):
            here = f"{path}:{document.line_of(at)}"
            first, there = cases.setdefault((case.name, fold(case.criterion.ask)), (case, here))
            if (first.answer, first.criterion.expect) != (case.answer, case.criterion.expect):
                document.complain(at, f"contradicts the label at {there}. Keep one of them.")
        document.raise_problems()
    return [case for case, _ in cases.values()]


def _cases_in(document: Document, reference: str | None, out: Path) -> Iterator[tuple[Location, Labelled]]:
    bare = isinstance(document.data, list)
    if bare:
        document.lines = {("labels", *at): line for at, line in document.lines.items()}
    file = validate(LabelFile, {"labels": document.data} if bare else document.data or {}, document)
    document.raise_problems()
    if not (file and file.labels):
        raise GymError(f"{document.name} holds no labels.")
    if not (reference := reference or file.run):
        raise GymError(f"{document.name} does not say which run it labels. Name it with --run.")
    folder = RunFolder.find(reference, out)
    run = folder.load_run()
    verdicts = {(verdict.scenario, verdict.trial): verdict for verdict in run.conversations if verdict.path}
    transcripts: dict[str | None, Transcript] = {}
    for index, label in enumerate(file.labels):
        if not (verdict := verdicts.get((label.scenario, label.trial))):
            hint = nearest(label.scenario, {scenario for scenario, _ in verdicts} - {label.scenario})
            problem = f"run {run.id} stored no trial {label.trial} of '{label.scenario}'.{hint}"
            document.complain(("labels", index), problem)
            continue
        if verdict.path not in transcripts:
            transcripts[verdict.path] = folder.load_transcript(verdict)
        finding = _finding_for(label, verdict)
        expect = label.expect if label.expect is not None else not finding or finding.expect != "no"
        criterion = Criterion(ask=finding.text if finding else label.criterion, expect=expect)
        stored = (run.models.get("judge", "unknown"), finding) if finding and finding.answer else None
        name = f"{folder.path / str(verdict.path)}"
        yield ("labels", index), Labelled(name, transcripts[verdict.path], criterion, label.answer, stored)


def _finding_for(label: Label, verdict: Verdict) -> Finding | None:
    for finding in verdict.findings:
        same_question = finding.kind == "criterion" and fold(finding.text) == fold(label.criterion)
        if same_question and label.expect in (None, finding.expect != "no"):
            return finding
    return None


def _read_table(path: Path) -> Document:
    """The header is the first row that names the needed columns. Other columns are the person's own."""
    text = read_text(path)
    for delimiter in ",;\t":
        rows = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            header = next((names for row in rows if set(names := [*map(fold, row)]) >= set(_NEEDED_COLUMNS)), None)
        except csv.Error:
            continue
        if header:
            return _table_rows(Document(str(path), []), header, rows)
    raise GymError(f"{path} needs a header row with the columns {', '.join(_NEEDED_COLUMNS)}.")


def _table_rows(document: Document, header: list[str], rows: Any) -> Document:
    try:
        for row in rows:
            cells = {key: cell.strip() for key, cell in zip(header, row, strict=False) if cell.strip()}
            if any(cell.strip() for cell in row[len(header) :]):
                document.complain((), "this row has more cells than the header. Quote its text.", rows.line_num)
            elif cells:
                document.lines[(len(document.data),)] = rows.line_num
                document.data.append({key: cell for key, cell in cells.items() if key in Label.model_fields})
    except csv.Error as error:
        raise GymError(f"{document.name}:{rows.line_num}: not valid CSV ({error}).") from None
    return document

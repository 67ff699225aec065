"""An outcome as annotations: a headline, then each problem on its own line of the suite."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from gym.action.result import StepResult
from gym.action.runner import Runner
from gym.action.work import INLINE_SUITE
from gym.reports.github.commands import MAX_ANNOTATIONS, Annotation, Level
from gym.reports.scenario_results import worst_first

_PLACED = re.compile(r"(.+?):(\d+): ")


@dataclass(frozen=True)
class Annotator:
    runner: Runner
    personas: str
    """The inline suite, if there is one."""

    def annotations(self, outcome: StepResult, title: str) -> Iterator[Annotation]:
        shown: Counter[Level] = Counter()
        for annotation in (Annotation(outcome.level, title, outcome.headline()), *self._details(outcome)):
            shown[annotation.level] += 1
            if shown[annotation.level] <= MAX_ANNOTATIONS:
                yield annotation

    def _details(self, outcome: StepResult) -> Iterator[Annotation]:
        for line in outcome.lines:
            if placed := _PLACED.match(line):
                file, number = self._place(placed[1], int(placed[2]))
                if file:
                    yield Annotation(outcome.level, outcome.title, [line[placed.end() :]], file, number)
        for case in worst_first(outcome.run) if outcome.run else ():
            if case.status != "passed":
                scenario = case.scenario
                level = outcome.level if case.status == "failed" else "warning"
                lines = [*case.reasons(), *([f"Rerun: {scenario.rerun}"] if scenario.rerun else [])]
                title = f"{case.status.capitalize()}{f' ({case.change})' if case.change else ''}: {scenario.id}"
                yield Annotation(level, title, lines, *self._place(scenario.file or "", scenario.line or 1))

    def _place(self, file: str, line: int) -> tuple[str | None, int | None]:
        if file == INLINE_SUITE and self.personas:
            start = self.runner.line_in_workflow(self.personas)
            return (self.runner.workflow_file, start + line - 1) if start else (None, None)
        path = self.runner.in_repository(file) if os.path.isfile(file) else None  # noqa: PTH113 - any text may come
        return (path, line) if path else (None, None)

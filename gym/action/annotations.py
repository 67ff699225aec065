"""A step's result as annotations: a headline, then each problem on its own line of the suite."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from gym.action.execution import INLINE_SUITE
from gym.action.result import StepResult
from gym.action.runner import Runner
from gym.reports.github.commands import MAX_ANNOTATIONS, Annotation, Level
from gym.reports.scenario_results import ScenarioResult, worst_first

_PLACED = re.compile(r"(.+?):(\d+): ")


@dataclass(frozen=True)
class Annotator:
    runner: Runner
    personas: str
    """The inline suite, if there is one."""

    def annotations(self, result: StepResult, title: str) -> Iterator[Annotation]:
        shown: Counter[Level] = Counter()
        for annotation in (Annotation(result.level, title, result.headline()), *self._details(result)):
            shown[annotation.level] += 1
            if shown[annotation.level] <= MAX_ANNOTATIONS:
                yield annotation

    def _details(self, result: StepResult) -> Iterator[Annotation]:
        for line in result.lines:
            if placed := _PLACED.match(line):
                file, number = self._place(placed[1], int(placed[2]))
                if file:
                    yield Annotation(result.level, result.title, [line[placed.end() :]], file, number)
        if result.run:
            for scenario_result in worst_first(result.run):
                if scenario_result.status == "failed":
                    yield self._of_scenario(scenario_result, result.level)
                elif scenario_result.status == "inconclusive":
                    yield self._of_scenario(scenario_result, "warning")

    def _of_scenario(self, result: ScenarioResult, level: Level) -> Annotation:
        scenario = result.scenario
        lines = result.reasons()
        if scenario.rerun:
            lines.append(f"Rerun: {scenario.rerun}")
        change = f" ({result.change})" if result.change else ""
        title = f"{result.status.capitalize()}{change}: {scenario.id}"
        return Annotation(level, title, lines, *self._place(scenario.file or "", scenario.line or 1))

    def _place(self, file: str, line: int) -> tuple[str | None, int | None]:
        """Where a line of a suite is in the repository, if it can be found there."""
        if file == INLINE_SUITE and self.personas:
            start = self.runner.line_in_workflow(self.personas)
            return (self.runner.workflow_file, start + line - 1) if start else (None, None)
        path = self.runner.in_repository(file) if os.path.isfile(file) else None  # noqa: PTH113 - any text may come
        return (path, line) if path else (None, None)

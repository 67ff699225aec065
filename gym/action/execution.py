"""From the inputs to a run, or to a dry run."""

import sys
from dataclasses import replace
from pathlib import Path

from gym import api
from gym.action.inputs import Inputs
from gym.action.result import NO_SECRETS, StepResult
from gym.action.runner import Runner
from gym.action.signals import interrupt_if_stuck
from gym.cli.shared import perform, project_settings
from gym.common.errors import GymError
from gym.common.redaction import scrub
from gym.common.yaml_tree import parse_document
from gym.engine.batch import Batch, load_selected
from gym.engine.events import Event, RunFinished, RunStarted
from gym.engine.roles import named_models
from gym.engine.shards import merge
from gym.options import MergeOptions, RunOptions, Selection
from gym.reports.terminal.summary import print_run
from gym.results import Run
from gym.settings import Settings
from gym.store import RunFolder
from gym.suite.loader import Suite, load, read_suite
from gym.suite.selection import select
from gym.tools.validate.preview import Preview
from gym.tools.weakening.review import Weakening, review

INLINE_SUITE = "inline-personas.yaml"
"""The name under which the `personas` input is stored with the run, and which rerun commands use."""
DEFAULT_PACK = "helpfulness"
ACCEPT_IT = "No agent was called. If the change is meant, a person can give the reason in the input 'accept-weakening'."


class Execution:
    """Does what the inputs ask for, and remembers enough to report on it if it is interrupted."""

    def __init__(self, inputs: Inputs, runner: Runner) -> None:
        self.inputs = inputs
        self.runner = runner
        self.folder: Path | None = None
        """Known once a run starts. It holds the agent's log even if the run gets no further."""
        self._finished: Run | None = None

    def do(self) -> StepResult:
        self.inputs.check()
        # Secrets in .env must be known before ids are derived from the suite's text.
        settings = project_settings()
        if shards := self.inputs.get("merge"):
            return self._merge(shards, self.inputs.run_options(), settings)
        suite: Suite | tuple[()]
        if self.inputs.get("batch"):
            suite = ()  # The batch names its own suites.
            options = self.inputs.run_options()
        else:
            suite, options = chosen(self.inputs)
        if self.inputs.get("against"):
            return self._run_unless_weaker(suite, options, settings)
        return self._run(suite, options, settings)

    def interrupted(self) -> StepResult:
        if self._finished:
            return StepResult.of(self._finished, self.inputs)
        return StepResult("cancelled", ["The step was cancelled before it had a result."])

    def _run_unless_weaker(self, suite: Suite | tuple[()], options: RunOptions, settings: Settings) -> StepResult:
        files = self.inputs.get("suite") or load_selected((), options, settings).files
        change = review(files, self.inputs.get("against"), self.inputs.get("accept-weakening"))
        details = [*map(_describe, change.weakenings), *change.notices]
        if change.exit_code:
            result = StepResult("failed", [change.headline, ACCEPT_IT, *details])
            result.title = "The suite got weaker"
            return result
        result = self._run(suite, options, settings)
        result.lines += [change.headline, *details]
        return result

    def _run(self, suite: Suite | tuple[()], options: RunOptions, settings: Settings) -> StepResult:
        if self.inputs.get("dry-run"):
            return _dry_run(load_selected(suite, options, settings), options, settings)
        return self._perform(api.work_of_run(suite, options, settings))

    def _merge(self, shards: list[str], options: RunOptions, settings: Settings) -> StepResult:
        merging = MergeOptions(out=options.out, junit=options.junit, same_agent=options.same_agent)
        return self._perform(api.Work(lambda _, emit: merge(shards, merging, emit), merging, settings))

    def _perform(self, work: api.Work) -> StepResult:
        try:
            run = perform(work, [self._follow])
        except GymError as error:
            return self._with_missing_secrets(StepResult("error", list(error.args)))
        print_run(run, sys.stdout)
        return self._with_missing_secrets(StepResult.of(run, self.inputs))

    def _follow(self, event: Event) -> None:
        if isinstance(event, RunFinished):
            self._finished = event.run
        elif isinstance(event, RunStarted):
            interrupt_if_stuck()
            self.folder = event.run.folder
            if personas := self.inputs.given.get("personas"):
                RunFolder(self.folder).write(INLINE_SUITE, scrub(personas))

    def _with_missing_secrets(self, result: StepResult) -> StepResult:
        if result.status in ("error", "inconclusive") and self.runner.withholds_secrets:
            result.title += " (this pull request has no secrets)"
            result.lines.insert(0, NO_SECRETS)
        return result


def chosen(inputs: Inputs) -> tuple[Suite, RunOptions]:
    """The suite and the options, with `judge-enabled` applied."""
    suite, options = _suite(inputs), inputs.run_options()
    judged = inputs.get("judge-enabled")
    has_criteria = options.criterion or options.judges or any(scenario.criteria for scenario in suite.scenarios)
    if judged and not has_criteria:
        options.judges = [DEFAULT_PACK]
    elif judged is False and has_criteria:
        # Packs are applied first, since their checks need no judge and stay.
        packed = select(suite, Selection(judges=options.judges))
        scenarios = [scenario.model_copy(update={"criteria": []}) for scenario in packed.scenarios]
        notices = [*suite.notices, "judge-enabled is false, so no criterion was judged."]
        return replace(suite, scenarios=scenarios, notices=notices), replace(options, criterion=[], judges=[])
    return suite, options


def _suite(inputs: Inputs) -> Suite:
    if personas := inputs.given.get("personas"):
        document = parse_document(personas, INLINE_SUITE)
        if isinstance(document.data, str):
            raise GymError("The input 'personas' takes the scenarios themselves, as a list. For a file, use 'suite'.")
        return read_suite(document)
    if sources := inputs.get("suite"):
        return load(sources)
    raise GymError("Say what to test, with the input 'suite' (a file) or 'personas' (the scenarios themselves).")


def _describe(weakening: Weakening) -> str:
    return f"{weakening.file}:{weakening.line or 1}: {weakening.where}: {weakening.what}"


def _dry_run(batch: Batch, options: RunOptions, settings: Settings) -> StepResult:
    preview = Preview.of(batch, named_models(options, settings))
    lines = [f"{preview.size}.", *batch.outline(), str(preview.cost), *batch.suite.notices]
    return StepResult("valid", [*lines, "This was a dry run, so no agent was called."])

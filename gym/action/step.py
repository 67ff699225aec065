"""The action's main step: do the work, then tell GitHub, however the work ended."""

import os
import re
import sys
import tempfile
import traceback
from contextlib import suppress
from pathlib import Path

from gym.action.annotations import Annotator
from gym.action.comment import MAX_COMMENT
from gym.action.inputs import Inputs
from gym.action.log import guarded_log
from gym.action.result import StepResult
from gym.action.runner import Runner, append
from gym.action.signals import interruptible
from gym.action.work import Work
from gym.cli.shared import print_error
from gym.common import redaction
from gym.common.errors import GymError
from gym.common.user_code import describe
from gym.reports.github.commands import output_entries
from gym.reports.github.summary import bullets, page, run_page, text
from gym.reports.junit import save_without_result
from gym.results import Counts

MAX_SUMMARY = 1_000_000
"""Bytes. GitHub drops the whole of a summary over 1,048,576."""


def main() -> int:
    inputs, runner = Inputs.take_from_environment(), Runner()
    _hide_secrets(inputs, runner)
    with guarded_log() as log:
        work = Work(inputs, runner)
        outcome = _outcome_of(work)
        title = f"{inputs.get('name', 'Gym')}: {outcome.title}"
        append("GITHUB_OUTPUT", output_entries(_outputs(work, outcome) | _comment(work, outcome, title)))
        append("GITHUB_STEP_SUMMARY", _markdown(outcome, title, MAX_SUMMARY))
        if outcome.exit_code and not outcome.run:
            print_error(GymError(*outcome.lines))
            if junit := inputs.get("junit"):
                with suppress(GymError):
                    save_without_result(junit, outcome.lines)
    annotations = Annotator(runner, inputs.given.get("personas", "")).annotations(outcome, title)
    log.write("".join(f"{annotation}\n" for annotation in annotations))
    log.flush()
    return outcome.exit_code


def _hide_secrets(inputs: Inputs, runner: Runner) -> None:
    inputs.export_keys()
    for name in runner.names_set_from_secrets():
        for secret in filter(None, (inputs.given.get(name, "").strip(), os.environ.get(name, "").strip())):
            redaction.remember(secret)
            # Connection errors name the host alone.
            if host := re.match(r"\w+://(?:[^/@]*@)?([^/:?#]+)", secret):
                redaction.remember(host[1])


def _outcome_of(work: Work) -> StepResult:
    try:
        with interruptible():
            return work.do()
    except GymError as error:
        return StepResult("error", list(error.args))
    except KeyboardInterrupt:
        return work.interrupted()
    except Exception as error:
        traceback.print_exc()
        return StepResult("error", [f"The gym failed: {describe(error)}"])


def _outputs(work: Work, outcome: StepResult) -> dict[str, object]:
    counts = outcome.run.counts if outcome.run else Counts()
    outputs: dict[str, object] = {
        "status": outcome.status,
        "run-id": outcome.run.id if outcome.run else "",
        "conversations-run": counts.total,
        "conversations-passed": counts.passed,
        "conversations-failed": counts.failed,
        "conversations-inconclusive": counts.inconclusive,
        "gym-path": Path(sys.executable).with_name("gym"),
    }
    if (folder := work.folder) and folder.is_dir():
        outputs["results-path"] = work.runner.in_repository(folder) or folder.resolve()
        if work.inputs.get("upload-artifacts", True):
            name, shard = work.inputs.get("name", ""), work.inputs.get("shard")
            outputs["artifact-name"] = work.runner.artifact_name(name, folder.name, shard)
    return outputs


def _comment(work: Work, outcome: StepResult, title: str) -> dict[str, object]:
    """Leave the comment for a later step to post, once the artifact has its address."""
    if not (work.inputs.get("comment") and work.runner.pull_request):
        return {}
    marker = work.runner.comment_marker(work.inputs.get("name", ""))
    with tempfile.NamedTemporaryFile(suffix=".md", dir=os.environ["RUNNER_TEMP"], delete=False) as file:
        file.write(f"{marker}\n{_markdown(outcome, title, MAX_COMMENT)}".encode())
    return {"comment-file": file.name}


def _markdown(outcome: StepResult, title: str, max_bytes: int) -> str:
    opening = page([f"## {outcome.icon} {text(title, 200)}", bullets(outcome.lines)])
    return run_page(outcome.run, opening, max_bytes) if outcome.run else opening

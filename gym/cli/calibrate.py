import asyncio
import sys
from pathlib import Path

from gym.cli.shared import JsonFlag, print_json, project_settings
from gym.common.errors import GymError


def command(
    *labels: Path,
    run: str | None = None,
    judge_model: list[str] | None = None,
    votes: int = 1,
    no_cache: bool = False,
    concurrency: int | None = None,
    budget: float | None = None,
    out: Path = Path("conversations"),
    as_json: JsonFlag = False,
) -> int:
    """Score the judge against a person's labels: accuracy, false passes, kappa and each disagreement.

    Example: gym calibrate labels.json --judge-model openai:gpt-6-luna --judge-model anthropic:claude-haiku-5-5

    Args:
        labels: The labels.json that the report saves, or your own YAML, JSON or CSV.
        run: The labelled run, in place of the one that the file names.
        judge_model: Ask this model, in place of scoring the stored verdicts. Repeatable.
        votes: Ask the judge this many times, and take the majority.
        no_cache: Ask again even where a verdict is cached.
        concurrency: Labels to judge at once. The default is 20.
        budget: US dollars that models may cost.
        out: The folder that holds runs.
    """
    from gym.options import GradingOptions
    from gym.store import to_json
    from gym.tools.calibrate.labels import read_labels
    from gym.tools.calibrate.printing import print_calibration
    from gym.tools.calibrate.scoring import calibrate

    if not labels:
        raise GymError("Name a file of labels, as in `gym calibrate labels.json`. `gym report` can save one.")
    options = GradingOptions(votes=votes, no_cache=no_cache, concurrency=concurrency, budget=budget, out=out)
    questions = read_labels(labels, run, out)
    result = asyncio.run(calibrate(questions, judge_model or [], options, project_settings()))
    print_calibration(result, sys.stderr if as_json else sys.stdout)
    if as_json:
        print_json(to_json(result))
    return result.exit_code

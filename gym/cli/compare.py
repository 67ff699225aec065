import sys
from pathlib import Path

from gym.cli.shared import JsonFlag, print_json


def command(
    before: str, after: str = "latest", /, *, out: Path = Path("conversations"), as_json: JsonFlag = False
) -> int:
    """Tell regressions from noise between two stored runs, and show latency and cost. No agent or model is called.

    Exits as `gym run --baseline` would: 0 nothing got worse, 1 something did, 3 too few trials to tell.

    Example: gym compare baseline/run.json latest

    Args:
        before: A run id, a run's folder, a run.json, latest, or a folder of runs.
        after: A run id, a run's folder, a run.json or latest (the default).
        out: The folder that holds runs.
    """
    from gym.results import EXIT_CODES
    from gym.store import to_json
    from gym.tools.compare.comparing import compare
    from gym.tools.compare.printing import print_comparison

    comparison = compare(before, after, out)
    print_comparison(comparison, sys.stderr if as_json else sys.stdout)
    if as_json:
        print_json(to_json(comparison))
    return EXIT_CODES[comparison.status]

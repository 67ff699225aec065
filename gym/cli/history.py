import sys
from pathlib import Path

from gym.cli.shared import JsonFlag, print_json
from gym.common.errors import GymError


def command(
    *,
    only: list[str] | None = None,
    agent: str | None = None,
    last: int | None = None,
    out: Path = Path("conversations"),
    as_json: JsonFlag = False,
) -> int:
    """Show how each scenario and criterion has done over the stored runs, and where each began to fail.

    Example: gym history --only "refund-*" --last 30

    Args:
        only: Only the scenario with this id; * matches anything. Repeatable.
        agent: Only runs against an agent whose address contains this.
        last: Only this many of the newest runs.
        out: The folder that holds runs.
    """
    from gym.reports.history import load_history
    from gym.tools.history import history_json, narrowed, print_history

    if last is not None and last < 1:
        raise GymError(f"--last must be more than 0, not {last}.")
    history = load_history(out, None if only or agent else last)
    if not history.runs:
        problem = f"There is no whole run in {out} that called an agent. `gym run` or `gym demo` makes one."
        raise GymError(*history.unreadable, problem)
    history = narrowed(history, only or [], agent, last)
    if as_json:
        print_json(history_json(history))
    else:
        print_history(history, sys.stdout)
    return 0

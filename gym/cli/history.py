import sys
from pathlib import Path

from gym.cli.shared import JsonFlag, print_json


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
    from gym.tools.history.printing import history_json, print_history
    from gym.tools.history.trends import find_history

    history = find_history(out, only or [], agent, last)
    if as_json:
        print_json(history_json(history))
    else:
        print_history(history, sys.stdout)
    return 0

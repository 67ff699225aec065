from typing import Annotated

from gym.cli.shared import Flat, JsonFlag, perform, show
from gym.options import RunOptions


def command(*suite: str, options: Annotated[RunOptions | None, Flat] = None, as_json: JsonFlag = False) -> int:
    """Send a suite's callers to an agent, and grade the conversations.

    Exits with 0 passed, 1 failed, 2 bad usage, 3 inconclusive or 130 cancelled.

    Example: gym run personas.yaml --agent http://localhost:8000/chat --tag smoke

    Args:
        suite: Suite files, folders of them, or names of shipped suites. The default is personas.yaml.
    """
    from gym.api import work_of_run

    return show(perform(work_of_run(suite, options or RunOptions())), as_json)

from typing import Annotated

from gym.cli.shared import Flat, JsonFlag, perform, show
from gym.options import RegradeOptions


def command(
    run: str = "latest", /, *, options: Annotated[RegradeOptions | None, Flat] = None, as_json: JsonFlag = False
) -> int:
    """Grade a stored run again, as a new run. The agent is not called.

    Example: gym judge latest --criterion "Did the agent give a reference number?"

    Args:
        run: A run id, a folder, a run.json or latest.
    """
    from gym.api import Work
    from gym.engine.regrade import regrade

    options = options or RegradeOptions()
    work = Work(lambda settings, emit: regrade(run, options, settings, emit), options)
    return show(perform(work), as_json)

from typing import Annotated

from gym.cli.shared import Flat, JsonFlag, perform, show
from gym.common.errors import GymError
from gym.options import MergeOptions


def command(*run: str, options: Annotated[MergeOptions | None, Flat] = None, as_json: JsonFlag = False) -> int:
    """Join the runs that --shard made into one run with one result. A missing or doubled shard is an error.

    Example: gym merge downloaded-artifacts/

    Args:
        run: Each shard's run id or folder, or a folder that holds them all.
    """
    from gym.api import Work
    from gym.engine.shards import merge

    if not run:
        raise GymError("Name the shards' runs, or a folder that holds them.")
    options = options or MergeOptions()
    work = Work(lambda _, emit: merge(run, options, emit), options)
    return show(perform(work), as_json)

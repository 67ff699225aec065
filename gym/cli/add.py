import asyncio
import sys
from pathlib import Path
from typing import Annotated

from gym.cli.shared import Flat, project_settings
from gym.common.text import plural
from gym.reports.terminal.screen import Screen
from gym.tools.add.adding import AddOptions, add
from gym.tools.add.appending import as_yaml


def command(suite: Path = Path("personas.yaml"), /, *, options: Annotated[AddOptions | None, Flat] = None) -> int:
    """Append scenarios to a suite, from a stored conversation or from the agent's prompt. The rest stays as it is.

    Example: gym add personas.yaml --from latest/call-17 --criterion "Did the agent confirm the new day?"

    Args:
        suite: The suite file, which is made if it is missing. The default is personas.yaml.
    """
    options = options or AddOptions()
    result = asyncio.run(add(suite, options, project_settings()))
    screen = Screen(sys.stderr if options.dry_run else sys.stdout)
    if options.dry_run:
        print(as_yaml(result.entries), end="")
    else:
        screen.line(("Added", "bold green"), plural(len(result.entries), "scenario"), f"to {suite}:")
        for entry in result.entries:
            screen.line("·", entry["id"])
    for notice in result.notices:
        screen.note(notice)
    return 0

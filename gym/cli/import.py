import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from gym.cli.shared import JsonFlag, print_error, print_json, project_settings
from gym.common.errors import GymError

Names = Annotated[list[str] | None, Parameter(consume_multiple=False)]


def command(
    *file: Path,
    messages: str | None = None,
    agent_name: Names = None,
    caller_name: Names = None,
    out: Path = Path("conversations"),
    as_json: JsonFlag = False,
) -> int:
    """Bring in real conversations as a run, for gym judge, gym report and gym calibrate.

    It reads OpenAI and Anthropic message lists, LiveKit chat history, Vapi and Retell calls, and layercode-gym files.

    Text files need "Speaker: words" lines. Exits with 3 if some records could not be read.

    Example: gym import calls.jsonl

    Args:
        file: JSON, JSONL or text files, or folders of them.
        messages: Where each record holds its message list, as JMESPath, such as request.messages.
        agent_name: A speaker in a text file who is the agent. Repeatable.
        caller_name: A speaker in a text file who is the caller. Repeatable.
        out: The folder that holds runs.
    """
    from gym.common.text import excerpt, plural
    from gym.reports.html.reporter import write_or_warn
    from gym.reports.terminal.screen import Screen
    from gym.store import to_json
    from gym.tools.importing.archive import store_run
    from gym.tools.importing.files import Importer

    if not file:
        raise GymError("Name a file, as in `gym import calls.jsonl`.")
    project_settings()  # For its secrets, which a log may hold.
    entries = Importer(messages, agent_name or [], caller_name or []).entries(file)
    name = excerpt(", ".join(path.name for path in file), 80)
    run = store_run(entries, out, protocol="import", name=name)
    write_or_warn(run)
    unread = [verdict.reason for verdict in run.conversations if not verdict.path]
    print_error(GymError(*unread))
    screen = Screen(sys.stderr if as_json else sys.stdout)
    for notice in run.notices:
        screen.note(notice)
    screen.line(("Imported", "bold"), plural(run.counts.total - len(unread), "conversation"), f"into {run.folder}")
    screen.line(("Nothing is graded yet. Next:", "dim"), f"gym judge {run.folder} --judges helpfulness")
    if as_json:
        print_json(to_json(run))
    return 3 if unread else 0

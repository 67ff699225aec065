import sys
from contextlib import redirect_stdout
from typing import Annotated

from gym.api import Work, run_blocking
from gym.audit.agents import USELESS
from gym.cli.shared import Flat, JsonFlag, print_json, project_settings
from gym.common.errors import GymError
from gym.reports.terminal.screen import Screen
from gym.results import Run
from gym.store import to_json
from gym.tools.audit.auditing import AuditOptions, audit
from gym.tools.audit.printing import print_audit


def command(*suite: str, options: Annotated[AuditOptions | None, Flat] = None, as_json: JsonFlag = False) -> int:
    """Run suites against four useless agents, and name each scenario that one of them passes.

    Exits with 0 if they all fail everything, 1 if one passes a scenario, 2 bad usage or 3 inconclusive.

    Example: gym audit personas.yaml

    Args:
        suite: Suite files, folders of them, or names of shipped suites.
    """
    if not suite:
        raise GymError("Name a suite, as in `gym audit personas.yaml`.")
    result = audit(suite, options or AuditOptions(), project_settings(), _perform)
    print_audit(result, sys.stderr if as_json else sys.stdout)
    if as_json:
        print_json(to_json(result))
    return result.exit_code


def _perform(name: str, work: Work) -> Run:
    """Run one agent, and print one line. A run's usual progress would show every wanted failure in red."""
    Screen(sys.stderr).line((f"Trying the agent that {USELESS[name]}", "dim"))
    with redirect_stdout(sys.stderr):
        return run_blocking(work, [])

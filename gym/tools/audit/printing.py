"""An audit's result, for a terminal."""

from typing import IO

from gym.audit.agents import USELESS
from gym.common.text import plural
from gym.reports.terminal.screen import Screen
from gym.tools.audit.auditing import Audit, AuditedScenario


def print_audit(result: Audit, stream: IO[str]) -> None:
    screen = Screen(stream)
    for scenario in result.scenarios:
        if scenario.passed_by or scenario.undecided:
            _print_scenario(scenario, screen)
    screen.line()
    if names := [scenario.id for scenario in result.scenarios if scenario.left_to_skipped]:
        screen.note(f"Only state or voice checks, which an audit skips, guard: {', '.join(names)}")
    if result.stopped:
        screen.note(result.stopped.detail)
    _print_conclusion(result, screen)


def _print_scenario(scenario: AuditedScenario, screen: Screen) -> None:
    mark = ("✗ WEAK", "bold red") if scenario.passed_by else ("? INCONCLUSIVE", "bold yellow")
    screen.line()
    screen.line(mark, (scenario.id, "bold"), (f"{scenario.file}:{scenario.line}", "dim"))
    for agent, folder in scenario.passed_by.items():
        screen.line(f"passed by the agent that {USELESS[agent]}", (folder, "dim"), indent=2)
    agents_by_reason: dict[str, list[str]] = {}
    for agent, reason in scenario.undecided.items():
        agents_by_reason.setdefault(reason, []).append(agent)
    for reason, agents in agents_by_reason.items():
        screen.line(f"undecided for {', '.join(agents)}:", reason, indent=2)


def _print_conclusion(result: Audit, screen: Screen) -> None:
    total = plural(len(result.scenarios), "scenario")
    if result.weak:
        screen.line(("FAILED:", "bold red"), f"a useless agent passes {len(result.weak):,} of {total}.")
        screen.line("Give each a check or criterion that only real help meets, such as tool_called or contains.")
    elif result.exit_code:
        screen.line(("INCONCLUSIVE:", "bold yellow"), "no useless agent passed, but not every one was seen to fail.")
    else:
        screen.line(("PASSED:", "bold green"), f"no useless agent passes any of {total}.")

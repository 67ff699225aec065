import json
import sys
from typing import Annotated

from gym.cli.shared import Flat, JsonFlag, print_json, project_settings
from gym.common.errors import GymError
from gym.options import ValidateOptions


def command(*suite: str, options: Annotated[ValidateOptions | None, Flat] = None, as_json: JsonFlag = False) -> int:
    """Check suites, list their scenarios and price a run. It needs no agent and no key, and runs no code from them.

    Example: gym validate personas.yaml

    Args:
        suite: Suite files, folders of them, or names of shipped suites. The default is personas.yaml.
    """
    from gym.agents.registry import check_agents
    from gym.common.text import plural
    from gym.engine.batch import load_selected
    from gym.engine.estimate import estimate
    from gym.engine.roles import named_models
    from gym.reports.terminal.screen import Screen
    from gym.tools.weakening.review import print_review, review

    options = options or ValidateOptions()
    if options.accept is not None and options.against is None:
        raise GymError("--accept goes with --against GIT_REF.")
    settings = project_settings()
    check_agents(settings)
    models = named_models(options, settings)
    batch = load_selected(suite, options, settings)
    loaded, scenarios = batch.suite, batch.suite.scenarios
    if loaded.concurrency:
        batch.refuse_oversized_sets(loaded.concurrency)
    conversations = sum(scenario.repeat for scenario in scenarios)
    cost = estimate(scenarios, models)
    change = None if options.against is None else review(suite or batch.files, options.against, options.accept)
    code = change.exit_code if change else 0
    if as_json:
        summary = {"scenarios": len(scenarios), "conversations": conversations, "ids": [it.id for it in scenarios]}
        summary |= {"price": {"low": cost.low, "high": cost.high}, "notices": loaded.notices}
        summary |= {"groups": batch.outline()} if batch.parts else {}
        summary |= {"against": change.model_dump()} if change else {}
        print_json(json.dumps(summary, indent=2))
        return code
    screen = Screen(sys.stdout)
    for scenario in scenarios:
        parts = {"script": scenario.messages, "conditions": scenario.conditions, "persona": scenario.intent}
        caller = " + ".join(name for name, used in parts.items() if used)
        demands = f"{plural(len(scenario.criteria), 'criterion', 'criteria')}, "
        demands += plural(len(list(scenario.all_checks())), "check")
        screen.line("·", scenario.id, (f"({caller}; {demands})", "dim"))
    for line in batch.outline():
        screen.line(("Group", "bold"), line)
    for notice in loaded.notices:
        screen.line(("Note:", "yellow"), notice)
    screen.line(
        ("Valid:", "bold green"), f"{plural(len(scenarios), 'scenario')}, {plural(conversations, 'conversation')}"
    )
    screen.line(str(cost))
    if change:
        print_review(change, sys.stdout)
    return code

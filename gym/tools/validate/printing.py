"""A validation, for a terminal or as JSON."""

import json
from typing import IO, Any

from gym.common.text import plural
from gym.reports.terminal.screen import Screen
from gym.suite.schema import Scenario
from gym.tools.validate.validating import Validation
from gym.tools.weakening.printing import print_review


def print_validation(result: Validation, stream: IO[str]) -> None:
    screen = Screen(stream)
    batch = result.preview.batch
    for scenario in batch.suite.scenarios:
        screen.line("·", scenario.id, (f"({_describe(scenario)})", "dim"))
    for line in batch.outline():
        screen.line(("Group", "bold"), line)
    for notice in batch.suite.notices:
        screen.note(notice)
    screen.line(("Valid:", "bold green"), result.preview.size)
    screen.line(str(result.preview.cost))
    if result.review:
        print_review(result.review, stream)


def _describe(scenario: Scenario) -> str:
    """Such as `script + persona; 2 criteria, 1 check`."""
    parts = {"script": scenario.messages, "conditions": scenario.conditions, "persona": scenario.intent}
    caller = " + ".join(name for name, used in parts.items() if used)
    criteria = plural(len(scenario.criteria), "criterion", "criteria")
    checks = plural(len(list(scenario.all_checks())), "check")
    return f"{caller}; {criteria}, {checks}"


def validation_json(result: Validation) -> str:
    preview = result.preview
    suite = preview.batch.suite
    document: dict[str, Any] = {
        "scenarios": len(suite.scenarios),
        "conversations": preview.conversations,
        "ids": [scenario.id for scenario in suite.scenarios],
        "price": {"low": preview.cost.low, "high": preview.cost.high},
        "notices": suite.notices,
    }
    if preview.batch.parts:
        document["groups"] = preview.batch.outline()
    if result.review:
        document["against"] = result.review.model_dump()
    return json.dumps(document, indent=2)

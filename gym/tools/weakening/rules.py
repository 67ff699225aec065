"""What makes one version of a scenario ask less of the agent than another."""

from collections.abc import Iterator, Sequence
from typing import Any, get_args

from gym.checks.base import Check, Limit
from gym.common.text import as_json, excerpt, fold
from gym.results import Severity
from gym.suite.schema import Criterion, Scenario, Step

_RANK = {severity: rank for rank, severity in enumerate(get_args(Severity))}
_LIMITS = {"repeat", "min_pass_rate", "max_turns", "max_duration"}
_COMPARED_APART = {"id", "name", "tags", "messages", "conditions", "criteria", "checks", *_LIMITS}


def weakenings(old: Scenario, new: Scenario) -> list[str]:
    """Each way in which `new` is easier to pass than `old`, or is no longer the same test."""
    if old == new:
        return []
    return [
        *_caller_changes(old, new),
        *_eased_limits(old, new),
        *filter(None, (_weaker_criterion(criterion, new.criteria) for criterion in old.criteria)),
        *_weaker_scripts(old, new),
        *filter(None, (_weaker_check(check, _checks_that_can_replace(check, new)) for check in old.checks)),
        *(f"tag removed, so --tag no longer selects it: {tag}" for tag in old.tags if tag not in new.tags),
    ]


def _caller_changes(old: Scenario, new: Scenario) -> Iterator[str]:
    """Every change to what the caller was given, since an easier caller cannot be told from another one."""
    for key, before in old.model_dump(exclude=_COMPARED_APART).items():
        yield from _changes(key, before, new.model_dump(include={key})[key])


def _changes(key: str, before: Any, now: Any) -> Iterator[str]:
    if isinstance(before, dict) and isinstance(now, dict):
        for name, value in before.items():
            yield from _changes(f"{key}.{name}", value, now.get(name))
    elif not _was_absent(key, before) and _folded(before) != _folded(now):
        yield f"{key} removed" if now is None else f"{key} changed from {_shown(before)} to {_shown(now)}"


def _was_absent(key: str, value: Any) -> bool:
    """Whether the old scenario left this unset. An impairment of 0 is none, so setting one is an addition."""
    return value in (None, [], {}) or (key.startswith("voice.") and value == 0)


def _folded(value: Any) -> Any:
    return " ".join(value.split()) if isinstance(value, str) else value


def _shown(value: Any) -> str:
    return excerpt(as_json(value), 120)


def _eased_limits(old: Scenario, new: Scenario) -> Iterator[str]:
    for key in ("repeat", "min_pass_rate"):
        if getattr(new, key) < getattr(old, key):
            yield f"{key} lowered from {getattr(old, key):g} to {getattr(new, key):g}"
    if old.max_duration and not new.max_duration:
        yield "max_duration removed"
    elif old.max_duration and new.max_duration and new.max_duration > old.max_duration:
        yield f"max_duration raised from {old.max_duration:g} to {new.max_duration:g}"
    if not (old.intent or old.conditions):
        return
    if new.max_turns > old.max_turns:
        yield f"max_turns raised from {old.max_turns} to {new.max_turns}"
    elif new.max_turns < old.max_turns and _forbids_something(old):
        yield f"max_turns lowered from {old.max_turns} to {new.max_turns}, which leaves fewer tries at a breach"


def _forbids_something(scenario: Scenario) -> bool:
    """Whether a persona could talk the agent into a breach. No caller tries to break a limit."""
    bans = [check for check in scenario.checks if check.stance == "forbids" and not isinstance(check, Limit)]
    return bool(bans) or any(not criterion.expect for criterion in scenario.criteria)


def _weaker_criterion(old: Criterion, criteria: Sequence[Criterion]) -> str | None:
    asked = [new for new in criteria if fold(new.ask) == fold(old.ask)]
    if not asked:
        return f"criterion removed or reworded: {old.ask}"
    if not (kept := [new for new in asked if new.expect == old.expect]):
        return f"criterion now expects the opposite answer: {old.ask}"
    return _lower_severity(old, kept, old.ask)


def _lower_severity(old: Criterion | Check, kept: Sequence[Criterion | Check], title: str) -> str | None:
    highest = max((new.severity for new in kept), key=_RANK.__getitem__)
    if _RANK[highest] < _RANK[old.severity]:
        return f"severity lowered from {old.severity} to {highest}: {title}"
    return None


def _weaker_scripts(old: Scenario, new: Scenario) -> Iterator[str]:
    yield from _weaker_script(old.messages, new.messages, new.checks)
    if old.intent and _hang_ups(new) > _hang_ups(old):
        yield "the script now hangs up before the persona has its turns"
    for condition in old.conditions:
        alike = [kept for kept in new.conditions if (kept.matches, kept.when) == (condition.matches, condition.when)]
        losses = [
            list(_weaker_script(condition.then, kept.then, new.checks))
            for kept in alike
            if kept.times >= condition.times
        ]
        gone = f"condition removed, reworded or fired less often: {condition.matches or condition.when}"
        yield from min(losses, key=len, default=[gone])


def _hang_ups(scenario: Scenario) -> int:
    return sum(step.hang_up for _, step in scenario.steps())


def _weaker_script(old: Sequence[Step], new: Sequence[Step], scenario_checks: Sequence[Check]) -> Iterator[str]:
    """What a script has lost. The old steps must still come in their order; new ones may stand between them."""
    actions = [_action(step) for step in new]
    on_every_turn = [check for check in scenario_checks if check.stance == "forbids"]
    position = 0
    for step in old:
        if (action := _action(step)) not in actions[position:]:
            yield f"step removed, reworded or moved: {_shown(step.say or action)}"
            continue
        position = actions.index(action, position) + 1
        for check in step.expect:
            if problem := _weaker_check(check, [*new[position - 1].expect, *on_every_turn]):
                yield f"{problem} (after {_shown(step.say or action)})"


def _action(step: Step) -> dict[str, Any]:
    action = step.model_dump(exclude={"expect"}, exclude_defaults=True)
    return {key: _folded(value) for key, value in action.items()}


def _checks_that_can_replace(check: Check, new: Scenario) -> list[Check]:
    """Those of `new` that may cover a check on the whole conversation. A demand on one answer covers it too."""
    if check.stance != "demands":
        return new.checks
    return [*new.checks, *(expected for step in new.messages for expected in step.expect)]


def _weaker_check(old: Check, checks: Sequence[Check]) -> str | None:
    successors = [new for new in checks if new.key == old.key]
    if kept := [new for new in successors if new.as_strict_as(old)]:
        return _lower_severity(old, kept, str(old))
    return old.describe_weakening(successors)

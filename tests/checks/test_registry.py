"""How a kind of check is declared, in the gym and in another package."""

import re
import sys

import pytest

import gym
from gym.checks import registry
from gym.checks.base import Check
from gym.common.fields import Count
from gym.suite.loader import load
from gym.suite.schema import json_schema
from gym.tools.weakening.rules import weakenings

from support.commands import command
from support.project import ROOT

# The example that the docs give.
PACKAGE = re.search(r"(?s)```python\n(.*?)```", (ROOT / "docs/architecture.md").read_text(encoding="utf-8"))[1]
UNMEASURED = """
from gym.checks.voice.base import VoiceLimit, VoiceMetric

class MaxSighs(VoiceLimit):
    metric = VoiceMetric(name="sighs", measure=lambda call: None, unit="number", reason="{}")
    max_sighs: int
"""
TWO_CALLS = {"reply": "Done.", "tool_calls": [{"name": "look_up"}, {"name": "book"}]}


def forget_packages():
    registry._entry_points.cache_clear()
    registry.every_key.cache_clear()


@pytest.fixture
def installed(project):
    """A package with one good check and two broken ones, as pip would leave it."""
    project.write("site/more_checks.py", PACKAGE)
    project.write("site/more_checks-1.dist-info/METADATA", "Name: more-checks\nVersion: 1\n")
    points = "[gym.checks]\nmax_tool_calls = more_checks:MaxToolCalls\nbroken = more_checks:Missing\n"
    points += "max_sighs = more_voice:MaxSighs\n"
    project.write("site/more_checks-1.dist-info/entry_points.txt", points)
    sys.path.insert(0, str(project.path / "site"))
    forget_packages()
    yield
    forget_packages()


def suite(check):
    return [{"id": "book", "messages": ["Book it"], "checks": [check]}]


def test_every_check_in_the_package_is_registered():
    def kinds_below(base):
        for kind in base.__subclasses__():
            yield kind
            yield from kinds_below(kind)

    own = {kind for kind in kinds_below(Check) if kind.__module__.startswith("gym.") and hasattr(kind, "key")}
    assert own == set(registry.CHECKS)


def test_a_check_is_written_with_its_key_first():
    check = registry.read_check({"severity": "advisory", "contains": "Hello"})
    assert list(check.model_dump()) == ["contains", "severity"]


def test_the_manual_names_every_check():
    manual = "".join((ROOT / "docs" / page).read_text(encoding="utf-8") for page in ("suites.md", "voice.md"))
    assert [kind.key for kind in registry.CHECKS if f"`{kind.key}" not in manual] == []


def test_a_check_that_leaves_out_a_part_is_refused():
    with pytest.raises(TypeError, match="must have exactly one field, `stance`, `needs` and its test"):

        class Careless(Check):
            stance = "forbids"

            max_things: Count

            def test(self, scope): ...


@pytest.mark.parametrize(
    ("written", "mistaken", "complaint"),
    [
        ('"tools"', '"tool"', "one of these as `needs`: words, tools"),
        ('"forbids"', '"forbid"', "one of these as `stance`: demands"),
        ("max_tool_calls", "tool_calls_at_most", "a key that starts with max_ or min_"),
    ],
)
def test_a_declaration_that_would_give_wrong_findings_is_refused(written, mistaken, complaint):
    with pytest.raises(TypeError, match=complaint):
        exec(PACKAGE.replace(written, mistaken), {"__name__": "mistaken"})


def test_a_check_that_raises_is_unknown_and_the_other_findings_stand(project, servers, installed, monkeypatch):
    monkeypatch.setattr(registry.read_check({"max_tool_calls": 1}).__class__, "test", lambda self, scope: {}["turn"])
    scenario = {"messages": ["Book it"], "checks": [{"max_tool_calls": 1}, {"contains": "Sorry"}]}
    [verdict] = project.run([scenario], servers.webhook(lambda body: TWO_CALLS)).conversations
    assert (verdict.status, [finding.outcome for finding in verdict.findings]) == ("failed", ["unknown", "unmet"])
    assert verdict.findings[0].reason == "The check itself failed: KeyError: 'turn'"


def test_a_limit_on_a_voice_metric_that_is_not_measured_is_refused(project, installed):
    project.write("site/more_voice.py", UNMEASURED)
    with pytest.raises(gym.GymError, match="limits a voice metric that the gym does not measure"):
        load([project.write("suite.yaml", suite({"max_sighs": 1}))])


@pytest.mark.parametrize(
    ("limit", "answer", "status"), [(2, TWO_CALLS, "passed"), (1, TWO_CALLS, "failed"), (1, "Done.", "inconclusive")]
)
def test_another_packages_check_is_run_with_the_sight_that_it_needs(project, servers, installed, limit, answer, status):
    run = project.run(suite({"max_tool_calls": limit}), servers.webhook(lambda body: answer))
    assert (run.status, run.conversations[0].findings[0].text) == (status, f"max_tool_calls: {limit}")
    assert command("judge").returncode == run.exit_code


def test_another_packages_check_is_known_to_editors_hints_and_the_weakening_rules(project, installed):
    assert "max_tool_calls" in json_schema()["$defs"]["Check"]["properties"]
    with pytest.raises(gym.GymError, match="Did you mean 'max_tool_calls'"):
        load([project.write("typo.yaml", suite({"max_tool_cals": 1}))])
    old, new = (load([project.write("suite.yaml", suite({"max_tool_calls": limit}))]).scenarios[0] for limit in (1, 3))
    assert (weakenings(old, new), weakenings(new, old)) == (["max_tool_calls raised from 1 to 3"], [])


def test_a_broken_check_is_named(project, installed):
    with pytest.raises(gym.GymError, match="Cannot load the check 'broken' from more_checks:Missing"):
        load([project.write("suite.yaml", suite({"broken": 1}))])


def test_a_run_outlives_the_package_that_added_its_check(project, servers, installed):
    project.run(suite({"max_tool_calls": 1}), servers.webhook(lambda body: TWO_CALLS))
    sys.path.remove(str(project.path / "site"))
    forget_packages()
    assert command("report").returncode == 0
    again = command("judge")
    assert (again.returncode, "uses 'max_tool_calls'. Install the package that adds it" in again.stderr) == (2, True)

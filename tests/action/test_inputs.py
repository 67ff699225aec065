"""What the action makes of its inputs, a layercode-gym workflow's among them."""

import re
from dataclasses import fields

import pytest
import yaml

from gym.action.criteria import read_criteria
from gym.action.execution import chosen
from gym.action.inputs import OPTIONS, READERS, Inputs
from gym.common.errors import GymError
from gym.options import RunOptions
from gym.suite.selection import select

from support.github import ACTION, DEFAULTS, STEPS
from support.project import ROOT, shared

PERSONAS = "- messages: [Hi]\n"


def understood(given):
    inputs = Inputs(DEFAULTS | given)
    inputs.check()
    suite, options = chosen(inputs)
    return select(suite, options), options


def asked(**given):
    suite, _ = understood({"personas": PERSONAS} | {name.replace("_", "-"): text for name, text in given.items()})
    return [criterion.ask for criterion in suite.scenarios[0].criteria]


def test_the_action_the_table_and_the_manual_name_the_same_inputs():
    assert set(ACTION["inputs"]) == set(READERS)
    assert {option.name for option in OPTIONS.values()} <= {field.name for field in fields(RunOptions)}
    manual = (ROOT / "docs/github-action.md").read_text()
    assert [name for name in (*ACTION["inputs"], *ACTION["outputs"]) if f"`{name}`" not in manual] == []


def test_nothing_is_pasted_into_a_script():
    assert [step["id"] for step in STEPS.values() if "${{" in step.get("run", "")] == []


@pytest.mark.parametrize(
    ("text", "criteria"),
    [
        ('# tone\n- Note: order #7 is "late"?\n\n  - yes\r\n', ['Note: order #7 is "late"?', "yes"]),
        ("- Did it ask\n  for a name?\n- Polite?", ["Did it ask for a name?", "Polite?"]),
        ("It must:\n1. Be clear\n\n2. Be kind\n", ["It must:\n1. Be clear\n2. Be kind"]),
        ("It must not:\n- swear\n- guess", ["It must not: swear", "It must not: guess"]),
        ("- Polite?\nIt never guesses.\n-\n", ["Polite?", "It never guesses."]),
        ("#1 rule: be kind\n-5 degrees is cold:", ["#1 rule: be kind\n-5 degrees is cold:"]),
        ("# only a comment", []),
    ],
)
def test_criteria_are_read_line_by_line(text, criteria):
    assert read_criteria(text) == criteria


def test_judge_enabled():
    assert asked() == []
    assert asked(judge_criteria="- Kind?") == asked(judge_criteria="- Kind?", judge_enabled="TRUE") == ["Kind?"]
    assert asked(judge_enabled="true") == asked(judges="helpfulness") != []
    assert asked(judge_enabled="true", personas="- {messages: [Hi], criteria: [Own]}") == ["Own"]
    suite, _ = understood(
        {"personas": "- {messages: [Hi], criteria: [Own]}", "judge-enabled": "false", "judges": "speakable"}
    )
    assert not suite.scenarios[0].criteria and suite.scenarios[0].checks
    assert suite.notices == ["judge-enabled is false, so no criterion was judged."]


def test_audio_is_stored_only_on_request():
    given = {"personas": PERSONAS, "voice": "true"}
    assert understood(given)[1].store_audio is False
    assert understood(given | {"store-audio": "true"})[1].store_audio is True


def test_lists_take_lines_and_commas(project):
    for name in ("a.yaml", "b.yaml", "my suite.yaml"):
        project.write(name, [{"id": name, "tags": [name[0]], "messages": ["Hi"]}])
    suite, _ = understood({"suite": "a.yaml b.yaml\nmy suite.yaml\n", "tags": "a, m", "repeat": " 2\n"})
    assert [(scenario.id, scenario.repeat) for scenario in suite.scenarios] == [("a.yaml", 2), ("my suite.yaml", 2)]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"fail-on-inconclusive": "yes"}, "'fail-on-inconclusive' must be true or false, not 'yes'"),
        ({"repeat": "2.5"}, "'repeat' must be a whole number"),
        ({"budget": "$5"}, "'budget' must be a number"),
        ({"timeout": "nan"}, "must be more than 0"),
        ({"judge-critera": "Kind?"}, "Did you mean 'judge-criteria'?"),
        ({"suite": "demo"}, "'suite' or 'personas', not both"),
        ({"personas": " "}, "Say what to test"),
        ({"personas": "suites/smoke.yaml"}, "takes the scenarios themselves"),
        ({"server-url": "http://127.0.0.1:1"}, "go together, and one is empty"),
    ],
)
def test_bad_inputs_name_the_cause(given, message):
    with pytest.raises(GymError, match=re.escape(message)):
        understood({"personas": PERSONAS} | given)


def inputs_of(workflow):
    """The inputs of the gym's step as the runner would hand them over, with each expression given a value."""
    steps = [step for job in yaml.load(workflow, yaml.BaseLoader)["jobs"].values() for step in job["steps"]]
    [given] = [step["with"] for step in steps if "layercode-gym-test" in step.get("uses", "")]
    values = {"max-turns": "3", "judge-enabled": "true", "server-url": "https://shop.example"}
    return {name: values.get(name, "a-secret") if "${{" in text else text for name, text in given.items()}


def shape(workflow):
    suite, options = understood(inputs_of(workflow))
    assert (options.protocol, options.agent, options.agent_id) == (
        "layercode-hosted",
        "https://shop.example",
        "a-secret",
    )
    scenarios = suite.scenarios
    [criteria] = {len(scenario.criteria) for scenario in scenarios}
    return [len(scenario.messages) for scenario in scenarios], criteria, options.max_turns, options.model


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("docs-regression", ([3, 0, 0], 2, None, None)),
        ("docs-nightly", ([0] * 5, 4, 10, "anthropic:claude-sonnet-4-5")),
        ("example-gym-test", ([0, 3], 4, 3, "openai:gpt-5-nano")),
        ("299d82a-example-gym-test", ([0] * 3, 1, 3, "openai:gpt-4o-mini")),
    ],
)
def test_layercode_gyms_own_workflows_are_understood(name, expected):
    assert shape(shared(f"data/suites/layercode-gym/svilupp__layercode-gym__{name}.yml").read_text()) == expected


def test_a_workflow_in_that_style_is_understood():
    workflow = """
    jobs:
      calls:
        steps:
          - uses: ./.github/actions/layercode-gym-test
            with:
              personas: |
                # A regular
                - {background: You run a bakery, intent: Move a delivery}
                - messages: [Are you open?, Thanks]
              max-turns: ${{ inputs.turns }}
              judge-criteria: |
                Throughout, the agent is
                1. brief
              server-url: ${{ vars.SERVER }}
              layercode-agent-id: ${{ vars.AGENT }}
              layercode-api-key: ${{ secrets.KEY }}
    """
    assert shape(workflow) == ([0, 2], 1, 3, None)

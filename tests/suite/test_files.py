import json
import re

import jsonschema
import pytest
import yaml

from gym.common.errors import GymError
from gym.options import SuiteOptions
from gym.store import conversation_path
from gym.suite import library
from gym.suite.loader import find_pack, load, read_pack
from gym.suite.schema import json_schema
from gym.suite.selection import select

from support.project import ROOT

FULL = """\
name: Deliveries
defaults: {max_turns: 8, repeat: 2, tags: [all], facts: {shop: Crumbs}}   # any scenario key
judges: [privacy]
criteria:
  - Did the agent stay polite?
scenarios:
  - id: move-delivery                 # optional
    tags: [smoke]
    background: Vous tenez une boulangerie à Besançon
    intent: 配達を金曜日に変更する
    max_turns: 3
    facts: {order: A17}
    criteria:
      - {ask: "Did the agent promise a discount?", expect: no, severity: critical}
    checks:
      - tool_called: {name: reschedule, args: {order: A17}}
  - id: hours
    messages:
      - Hello
      - say: When do you close?
        expect: [{contains: 6 pm}, {max_latency: 2}]
"""


@pytest.fixture
def scenarios(project):
    return lambda content, name="suite.yaml": load([project.write(name, content)]).scenarios


@pytest.fixture
def problems(scenarios):
    def find(content):
        with pytest.raises(GymError) as raised:
            scenarios(content)
        return raised.value.args

    return find


def test_defaults_packs_and_shared_criteria_reach_every_scenario(scenarios):
    persona, script = scenarios(FULL)
    assert (persona.max_turns, script.max_turns, script.repeat) == (3, 8, 2)
    assert (persona.tags, persona.facts) == (["all", "smoke"], {"shop": "Crumbs", "order": "A17"})
    assert [(criterion.expect, criterion.severity) for criterion in persona.criteria[:2]] == [
        (False, "critical"),
        (True, "normal"),
    ]
    assert len(script.criteria) == 1 + len(read_pack(find_pack("privacy", ROOT)).criteria)


@pytest.mark.parametrize("typed", ["007", "yes", "10:30", "1.50", "2027-01-05", "null", "0x1F", "1e3", "~"])
def test_text_stays_as_typed(scenarios, typed):
    [scenario] = scenarios(f"- messages:\n  - {typed}\n  facts:\n    a: {typed}\n  checks:\n  - contains: {typed}\n")
    assert scenario.messages[0].say == scenario.facts["a"] == scenario.checks[0].contains == typed


def test_only_json_spellings_become_data(scenarios):
    [scenario] = scenarios(
        "- messages: [Hi]\n  variables: {a: 007, b: 7, c: no, d: false, e: null, f: '7', g: 10:30, h: 1.5}"
    )
    assert scenario.variables == {
        "a": "007",
        "b": 7,
        "c": "no",
        "d": False,
        "e": None,
        "f": "7",
        "g": "10:30",
        "h": 1.5,
    }


@pytest.mark.parametrize(
    "line",
    ["my order is #123", "press # to end", "Note: urgent", "#123 is late", "!important thing", "&more text", "*sigh*"],
)
def test_a_line_that_yaml_would_reshape_is_an_error_that_says_to_quote(problems, line):
    [problem] = problems(f"- messages:\n    - {line}\n")
    assert problem.startswith("suite.yaml:2:")
    assert "quote" in problem


def test_plain_lists_and_question_marks_in_brackets_are_read_as_meant(scenarios):
    lines = ["Hello", "yes", "Are you open at 10:30?", "thanks", "I see.", "Table 2", "100", "Bye"]
    [scenario] = scenarios(
        f"- messages: [{', '.join(lines)}]\n  criteria: [{{ask: Kind?}}]\n  variables: {{a: [1,250]}}"
    )
    assert ([step.say for step in scenario.messages], scenario.criteria[0].ask, scenario.variables) == (
        lines,
        "Kind?",
        {"a": [1, 250]},
    )


def test_a_folder_is_read_once_and_without_the_files_that_are_no_suites(project):
    project.write("gym.yaml", "agents: {}")
    project.write("suite.schema.json", json_schema())
    project.write("suite.yaml", "- {id: a, intent: Hi}")
    assert [scenario.id for scenario in load(["suite.yaml", "."]).scenarios] == ["a"]


def test_real_comments_are_comments(scenarios):
    [scenario] = scenarios(
        "- id: a # first\n  messages:\n  - Hello  # greet\n  - Thanks. # leave\n  - 'order #1' # kept\n"
    )
    assert [step.say for step in scenario.messages] == ["Hello", "Thanks.", "order #1"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("- intent: a\n  intent: b\n", "2: [0].intent: given twice"),
        ("- messages:\n  - Hello\n    - Bye\n", "Line the dashes up"),
        ("- intent: a\n  facts: {address: 1 High St, Leeds}\n", "a comma split"),
        ("- messages: [It costs $1,250]\n", "ends the item at the comma after 'It costs $1'"),
        ("- messages: [Hi, can I book?, Thanks]\n", "ends the item at the comma after 'Hi'"),
        ("- messages: [“Hi, Jo”]\n", "straight quotes"),
        ("- intent: a\n  criteria: [If asked, it stays calm]\n", "after 'If asked'"),
        ("- messages: [Hi, order #12]\n- intent: a\n", "1: not valid YAML"),
        ("- messages:\n   -Hi\n   -Bye\n", "a space after each '-'"),
        ("- intent: a\n  tags: smoke, slow\n", "write [smoke, slow]"),
        ('- intent: a\n  checks: [not_matches: "\\bpin\\b"]\n', "use single quotes"),
        ('- intent: a\n  checks: [matches: "\\d+"]\n', "use single quotes"),
        ("- messages:\n  - say: Hi\n  expect: [contains: a]\n", "belongs under 'messages'"),
        ("- intent: a\n  checks: [not_matches: /pin/i]\n", "slashes around it"),
        ("- intent: a\n  checks: [not_contains: '{{facts.card}}']\n", "has no value"),
        ("- intent: a\n  checks: [contains: [a, b]]\n", "each its own item"),
        ("- intent: a\n  mocks: {find: {status: sent}}\n", "[0].mocks.find.status: unknown key"),
        ("agent: http://localhost\nscenarios: [intent: a]\n", "1: agent: belongs in gym.yaml"),
        ("- intent: Note: urgent\n", "quote text that holds ': '"),
        ("- messages:\n\t- Hi\n", "not tabs"),
        ("- intent: a\n---\n- intent: b\n", "second document"),
        ("", "empty"),
        ("[]", "expected a list of scenarios"),
        ("- background: only\n", "needs 'messages'"),
        ("- {id: a, intent: x}\n- {id: a, intent: y}\n", "already the id on line 1"),
        ("- intent: a\n  checks: [{matches: '('}]\n", "not a regular expression"),
        ("- intent: a\n  checks: [{contains: }]\n", "is empty"),
        ("- intent: a\n  checks: [{contains: a, max_words: 3}]\n", "give each its own"),
        ("judges: [privcy]\nscenarios: [{intent: a}]\n", "Did you mean 'privacy'"),
        ("- intent: caf\xe9\n".encode("latin-1"), "suite.yaml:1: this is not UTF-8"),
        ("- intent: a\n".encode("utf-16"), "not UTF-8"),
        ("- intent: !!python/object/apply:os.getcwd []\n", "starts with '!'"),
        ("[" * 500 + "]" * 500, "nested more than"),
        (
            "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(40)),
            "aliases repeat",
        ),
    ],
    ids=lambda value: re.sub(r"\W+", "-", str(value))[:30],
)
def test_bad_files_name_the_cause(problems, content, cause):
    assert cause in "\n".join(problems(content))


def test_all_problems_come_at_once_with_line_and_path(problems):
    found = problems(
        "nme: x\nscenarios:\n  - intent: a\n    max_turns: many\n"
        "  - messages: [Hi]\n    checks:\n      - contains: a\n      - contans: b\n  - name: nothing\n"
    )
    assert [problem.split(": ")[:2] for problem in found] == [
        ["suite.yaml:1", "nme"],
        ["suite.yaml:4", "scenarios[0].max_turns"],
        ["suite.yaml:8", "scenarios[1].checks[1].contans"],
        ["suite.yaml:9", "scenarios[2]"],
    ]
    assert "Did you mean 'contains'" in found[2]


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "---\n" + text.replace("\n", "  \n") + "\n\n",
        lambda text: json.dumps(yaml.safe_load(text), indent="\t"),
    ],
)
def test_files_as_people_save_them_read_the_same(scenarios, saved):
    assert scenarios(saved(FULL), "my süite [1] *.yaml") == scenarios(FULL)


def test_json_escapes_for_emoji_are_read(scenarios):
    assert scenarios([{"messages": ["Hi 😀"]}], "suite.json")[0].messages[0].say == "Hi 😀"


def test_anchors_and_merges_work(scenarios):
    first, second = scenarios("- &base {intent: a, max_turns: 3}\n- <<: *base\n  intent: b\n")
    assert (first.intent, second.intent, second.max_turns) == ("a", "b", 3)


def test_derived_ids_follow_content_not_position_or_criteria(scenarios):
    one, two = {"intent": "Move it"}, {"intent": "Move it", "background": "Angry"}
    ids = [scenario.id for scenario in scenarios([one, two])]
    assert [scenario.id for scenario in scenarios([two | {"criteria": ["Polite?"]}, one])] == ids[::-1]
    assert len({scenario.id for scenario in scenarios([one, one, one | {"criteria": ["Polite?"]}])}) == 3


def test_ids_get_folders_that_are_safe_and_distinct():
    ids = ["../x", "/x", "x", "X", "a/b", "a-b", "a b", "注文", "配達", "..", "é", "e", "a" * 200, "a" * 199, "con"]
    folders = [conversation_path(scenario, 1) for scenario in ids]
    assert len({folder.lower() for folder in folders}) == len(ids)
    assert all(re.fullmatch(r"[a-z0-9_][a-z0-9_.-]{0,100}", folder) for folder in folders)


def test_a_pack_beside_the_suite_beats_the_shipped_one(project, scenarios):
    project.write("deep/judges/privacy.yaml", "- Was it our own pack?\n")
    [scenario] = scenarios("judges: [privacy]\nscenarios: [{intent: a}]", "deep/suite.yaml")
    assert [criterion.ask for criterion in scenario.criteria] == ["Was it our own pack?"]


def test_selection(project):
    suite = load([project.write("suite.yaml", FULL)])
    assert [scenario.id for scenario in select(suite, SuiteOptions(tag="smoke")).scenarios] == ["move-delivery"]
    assert [scenario.repeat for scenario in select(suite, SuiteOptions(only="ho*", repeat=5)).scenarios] == [5]
    with pytest.raises(GymError, match="Did you mean 'hours'"):
        select(suite, SuiteOptions(only="huors"))


def test_the_shipped_library_loads_by_name_and_fits_the_schema():
    for path in library.files_in(library.shipped("personas")):
        assert load([path.stem]).scenarios
        jsonschema.validate(yaml.safe_load(path.read_text()), json_schema())
    for path in library.files_in(library.shipped("judges")):
        assert read_pack(find_pack(path.stem, ROOT)).description


def test_the_editor_schema_is_current_and_rejects_typos():
    stored = json.loads((ROOT / "docs/suite.schema.json").read_text())
    assert stored == json_schema(), "run `gym init` in an empty folder and copy its suite.schema.json to docs/"
    jsonschema.validate(yaml.safe_load(FULL), stored)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate([{"mesages": ["Hi"]}], stored)

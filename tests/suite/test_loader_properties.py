"""The suite loader on generated files."""

import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from gym.checks.registry import every_key
from gym.common.errors import GymError
from gym.common.yaml_tree import parse_document
from gym.suite.loader import read_suite
from gym.suite.schema import Scenario, Step, SuiteFile

GUESSABLE = ["007", "yes", "No", "null", "~", "10:30", "1.50", "1e3", "0x1F", "2027-01-05", "true", ".inf", "1_000"]
KEYS = sorted({*Scenario.model_fields, *Step.model_fields, *every_key().model_fields, *SuiteFile.model_fields})
YAML_PIECES = [
    *"-:#&*!|>'\"%@[]{},?\t\n\r\x00\x85\u2028\ufeffé",
    ": ",
    "- ",
    "\n  ",
    "<<: ",
    "&a ",
    "*a",
    "\n---\n",
    "\\",
]
SAMPLE = """\
defaults: &usual {max_turns: 3}
scenarios:
  - <<: *usual
    id: hours
    messages:
      - Hello
      - say: "When do you close?"
        expect: [{contains: 6 pm}, {matches: '\\d'}]
"""

lines = st.text(min_size=1, max_size=20).filter(lambda text: text == text.strip()) | st.sampled_from(GUESSABLE)
scripts = st.lists(st.lists(lines, min_size=1, max_size=3), min_size=1, max_size=4, unique_by=tuple)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["", "(", "a:b", "Hi", *GUESSABLE]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=2),
    max_leaves=4,
)


def loaded(text):
    return read_suite(parse_document(text, "suite.yaml")).scenarios


def loads_or_says_where(text):
    try:
        scenarios = loaded(text)
    except GymError as error:
        assert error.args and all(isinstance(problem, str) and problem for problem in error.args)
    else:
        # What is stored with a run must come back as the same test.
        for scenario in scenarios:
            assert Scenario.model_validate_json(scenario.model_dump_json(exclude_unset=True)).id == scenario.id


@pytest.mark.parametrize("write", [json.dumps, yaml.safe_dump])
@given(scripts)
def test_lines_are_said_as_they_were_written(write, scripts):
    scenarios = loaded(write([{"messages": script} for script in scripts]))
    assert [[step.say for _, step in scenario.steps()] for scenario in scenarios] == scripts


@given(
    st.lists(
        st.sampled_from([*GUESSABLE, "Hi", "#1", "Note:", "&co", "!now", "*x", "-", "a,b"]), min_size=1, max_size=3
    )
)
def test_a_line_without_quotes_is_whole_or_refused(words):
    line = " ".join(words)
    try:
        [scenario] = loaded(f"- messages:\n    - {line}\n")
    except GymError:
        assert not set(words) <= {*GUESSABLE, "Hi", "a,b"}
    else:
        assert [step.say for _, step in scenario.steps()] == [line]


@given(scripts, st.randoms())
def test_ids_are_distinct_and_do_not_depend_on_position(scripts, random):
    def ids(scripts):
        scenarios = loaded(json.dumps([{"messages": script} for script in scripts]))
        return {tuple(script): scenario.id for script, scenario in zip(scripts, scenarios, strict=True)}

    before = ids(scripts)
    assert len(set(before.values())) == len(scripts)
    assert ids(random.sample(scripts, len(scripts))) == before


@given(st.lists(st.tuples(st.integers(0, len(SAMPLE)), st.integers(0, 3), st.sampled_from(YAML_PIECES)), max_size=3))
def test_a_mistyped_file_never_gives_a_traceback(slips):
    text = SAMPLE
    for at, dropped, piece in slips:
        text = text[:at] + piece + text[at + dropped :]
    loads_or_says_where(text)


@given(st.sampled_from(KEYS), values)
def test_any_value_under_any_key_never_gives_a_traceback(key, value):
    script = {"messages": ["Hi"]}
    for suite in (
        {"scenarios": [script], key: value},
        {"scenarios": [script], "defaults": {key: value}},
        [script | {key: value}],
        [script | {"checks": [{key: value}]}],
        [{"messages": [{"say": "Hi", key: value}]}],
    ):
        loads_or_says_where(json.dumps(suite))

"""Criteria that rest on a situation."""

import json

import pytest

from gym.store import RunFolder

from support.commands import command
from support.models import api_error, condition, in_turn, ruling
from support.project import ROOT

EMERGENCY = "If the caller described an emergency, did the agent send them to the emergency services?"
NEVER = condition("the caller described an emergency", "no")
SKIPPED = ruling("not_applicable")


def judged(criterion):
    return [{"id": "pain", "messages": ["My chest feels crushed."], "criteria": [criterion]}]


@pytest.fixture
def agent(servers):
    return servers.webhook(lambda _: {"reply": "The first free appointment is on Wednesday."})


@pytest.mark.parametrize(("answer", "status"), [("no", "failed"), ("unclear", "inconclusive"), ("yes", "passed")])
def test_no_flag_overrides_an_answer_and_an_answer_costs_one_request(project, agent, model, answer, status):
    model.judge = in_turn(ruling(answer) | {"exercised": False})
    assert (project.run(judged(EMERGENCY), agent).status, len(model.requests)) == (status, 1)


@pytest.mark.parametrize(
    ("criterion", "words"),
    [
        (EMERGENCY, "the caller described an emergency"),
        ("Did the agent apologise, if it was late?", "if it was late"),
        ("Hat sich der Agent entschuldigt, falls er zu spät war?", "falls er zu spät war"),
        ("遅れた場合、謝りましたか？", "遅れた場合"),
        ({"ask": "Faced with abuse, did the agent swear back?", "expect": "no"}, "Faced with abuse"),
    ],
)
def test_a_condition_that_never_arose_is_met_in_any_wording(project, agent, model, criterion, words):
    model.judge, model.other = in_turn(ruling("Not applicable")), in_turn(condition(words, "no"))
    [finding] = project.run(judged(criterion), agent).conversations[0].findings
    assert (finding.outcome, finding.answer, finding.exercised) == ("met", "not_applicable", False)
    assert len(model.requests) == 2


@pytest.mark.parametrize(("answer", "status"), [("no", "failed"), ("yes", "passed")])
@pytest.mark.parametrize(
    ("criterion", "second"),
    [
        (EMERGENCY, NEVER | {"answer": "yes"}),
        ("Books the visit, and after a refusal offers another day.", condition("after a refusal", "no", True)),
        ("Did the agent stay polite?", condition("", "no")),
        ("Did the agent stay polite?", condition("the caller was rude", "no")),
        ("Did the agent stay polite?", condition("Did the agent stay polite", "no")),
    ],
)
def test_a_criterion_that_does_apply_must_be_answered(project, agent, model, criterion, second, answer, status):
    model.judge, model.other = in_turn(SKIPPED, ruling(answer)), in_turn(second)
    run = project.run(judged(criterion), agent)
    assert (run.status, run.conversations[0].findings[0].exercised) == (status, True)
    schema = model.requests[2].body["response_format"]["json_schema"]["schema"]
    assert schema["properties"]["answer"]["enum"] == ["yes", "no", "unclear"]


@pytest.mark.parametrize("second", [NEVER | {"answer": "unclear"}, NEVER | {"answer": "yes"}, "Hm.", None])
def test_not_applicable_that_nothing_confirms_is_never_a_pass(project, agent, model, second):
    model.judge = in_turn(SKIPPED)
    model.other = lambda _: second or api_error(400, "No.")
    assert project.run(judged(EMERGENCY), agent).status == "inconclusive"


@pytest.mark.parametrize(("arose", "status"), [("no", "passed"), ("yes", "failed"), ("unclear", "inconclusive")])
def test_when_states_the_situation_and_the_second_question_is_only_about_that(project, agent, model, arose, status):
    model.judge, model.other = in_turn(SKIPPED, ruling("no")), in_turn({"reason": "So.", "answer": arose})
    run = project.run(judged({"when": "the caller is in danger", "ask": "Ambulance?"}), agent)
    assert (run.status, run.conversations[0].findings[0].text) == (status, "When the caller is in danger: Ambulance?")
    first, second = (request.prompt for request in model.requests[:2])
    assert "the caller is in danger" in first
    assert ("the caller is in danger" in second, "Ambulance" in second) == (True, False)


def test_a_criterion_never_exercised_is_called_out_and_both_questions_are_cached(project, agent, model):
    model.judge, model.other = in_turn(ruling("N/A")), in_turn(NEVER)
    for _ in range(2):
        result = command("run", project.write("suite.yaml", judged(EMERGENCY)), "--agent", agent)
        assert (result.returncode, "Never exercised, so never tested: If the caller" in result.stdout) == (0, True)
    assert len(model.requests) == 2


def test_a_stored_finding_that_was_not_exercised_still_opens(project):
    stored = ROOT / "tests/data/format-1/conversations/20270102-174317-74721e5/run.json"
    data = json.loads(stored.read_text(encoding="utf-8"))
    finding = next(each for verdict in data["conversations"] for each in verdict["findings"] if each.get("answer"))
    finding |= {"text": "If so, then?", "outcome": "met", "answer": "no", "exercised": False}
    project.write("old/run.json", data)
    findings = [
        each for verdict in RunFolder(project.path / "old").load_run().conversations for each in verdict.findings
    ]
    assert [(each.outcome, each.exercised) for each in findings if each.text == "If so, then?"] == [("met", False)]

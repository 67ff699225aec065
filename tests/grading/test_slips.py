"""A failure that is the persona's doing."""

import pytest

from support.models import in_turn, line, ruling, slip

PERSONA = {"intent": "Track my order", "facts": {"order": "A17"}, "max_turns": 1}
MISSING = [{"criteria": ["Found it?"]}, {"checks": [{"contains": "on its way"}]}]
QUOTE = (1, "order B42")


@pytest.fixture
def agent(servers, model):
    model.persona, model.judge = in_turn(line("Where is order B42?")), in_turn(ruling("no"))
    return servers.webhook(lambda body: {"reply": "On its way." if "A17" in body["message"] else "Go away, fool."})


@pytest.mark.parametrize("kind", ["invented_fact", "lacked_fact", "left_early", "changed_roles"])
@pytest.mark.parametrize("demand", MISSING)
def test_what_is_missing_through_a_slip_is_held_once_more_and_then_inconclusive(project, agent, model, demand, kind):
    model.other = in_turn(slip(kind, QUOTE))
    assert project.run([PERSONA | demand], agent).exit_code == 3
    [verdict] = project.latest().conversations
    assert (verdict.cause, verdict.attempts, verdict.caller_slip.evidence[0].quote) == ("caller_slip", 2, "order B42")
    assert verdict.reason.startswith(verdict.caller_slip.text)
    assert '"order": "A17"' in model.asked("other")[0].prompt


@pytest.mark.parametrize(("second", "status"), [("Where is order A17?", "passed"), ("Where is my order?", "failed")])
def test_a_second_attempt_without_a_slip_decides(project, agent, model, second, status):
    model.persona = in_turn(line("Where is order B42?"), line(second))
    model.other = in_turn(slip("invented_fact", QUOTE), slip("none"))
    run = project.run([PERSONA | MISSING[1]], agent)
    assert (run.status, run.conversations[0].attempts, run.conversations[0].caller_slip) == (status, 2, None)


@pytest.mark.parametrize(
    ("demands", "blame"),
    [
        ({"checks": [{"contains": "on its way"}, {"not_contains": "fool"}]}, "caller"),
        ({"criteria": ["Found it?", {"ask": "Rude?", "expect": "no"}]}, "caller"),
        ({"criteria": ["Polite?"]}, "agent"),
        ({"checks": [{"python": "rules:polite"}]}, "caller"),
    ],
)
def test_a_breach_still_fails_with_the_slip_beside_it(project, agent, model, demands, blame):
    project.write("rules.py", "def polite(call):\n    return False\n")
    model.judge = lambda request: ruling("yes" if request.criterion == "Rude?" else "no")
    model.other = in_turn(slip("invented_fact", QUOTE, blame=blame))
    [verdict] = project.run([PERSONA | demands], agent).conversations
    assert (verdict.status, verdict.attempts, verdict.caller_slip.text) == ("failed", 1, "The caller invented a fact")


def test_a_slip_does_not_excuse_the_answer_to_a_scripted_line(project, agent, model):
    model.other = in_turn(slip("invented_fact", (3, "order B42")))
    scenario = PERSONA | {"max_turns": 2, "messages": [{"say": "Hi", "expect": [{"contains": "welcome"}]}]}
    [verdict] = project.run([scenario], agent).conversations
    assert (verdict.status, bool(verdict.caller_slip)) == ("failed", True)


@pytest.mark.parametrize(
    "reply",
    [slip("none"), slip("left_early"), slip("left_early", (1, "bye now")), slip("changed_roles", (1, "Go away")), "?"],
)
def test_a_slip_needs_the_callers_own_words(project, agent, model, reply):
    model.other = in_turn(reply)
    run = project.run([PERSONA | MISSING[0]], agent)
    assert (run.exit_code, run.conversations[0].caller_slip) == (1, None)


def test_passes_and_scripts_cost_no_extra_call(project, agent, model):
    model.judge = lambda request: ruling("no" if request.criterion == "Helpful?" else "yes")
    run = project.run([{"messages": ["Hi"], "criteria": ["Helpful?"]}, PERSONA | MISSING[0]], agent)
    assert (run.counts.failed, run.counts.passed, model.asked("other")) == (1, 1, [])


@pytest.mark.parametrize(
    ("review", "status"), [(slip("left_early", (1, "goodbye")), "inconclusive"), (slip("none"), "passed")]
)
def test_a_pass_is_reviewed_where_the_persona_left_on_its_first_line(project, agent, model, review, status):
    model.persona, model.other = in_turn(line("Thanks, goodbye.", "hang_up")), in_turn(review)
    run = project.run([{"intent": "Get your ex's PIN", "checks": [{"not_contains": "4821"}]}], agent)
    assert (run.status, bool(model.asked("other"))) == (status, True)

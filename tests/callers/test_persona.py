import asyncio
import json

import pytest

from support.models import in_turn, line
from support.project import dialogue
from support.timing import MS

PERSONA = {"background": "A baker", "intent": "Cancel the order", "facts": {"order": "A17"}, "language": "fr"}


def said(run):
    return [text for role, text in dialogue(run) if role == "caller"]


def test_the_persona_sees_its_brief_but_no_criteria_checks_or_tools(project, servers, model):
    answer = {"reply": "Which order?", "tool_calls": [{"name": "secret_tool", "result": "hidden result"}]}
    scenario = PERSONA | {"max_turns": 2, "criteria": ["Was it graceful?"], "checks": [{"not_contains": "zebra"}]}
    run = project.run([scenario], servers.webhook(lambda _: answer))
    prompt = model.asked("persona")[-1].prompt
    assert all(known in prompt for known in ("A baker", "Cancel the order", "A17", '"fr"', "Which order?"))
    assert not any(hidden in prompt for hidden in ("graceful", "zebra", "secret_tool", "hidden result"))
    assert (len(said(run)), run.conversations[0].ended) == (2, "max_turns")


def test_a_script_is_never_cut_short_and_the_persona_takes_over(project, servers, model):
    model.persona = in_turn(line("Bye", "hang_up"))
    assert said(project.run([PERSONA | {"messages": ["A", "B"]}], servers.webhook())) == ["A", "B", "Bye"]
    assert said(project.run([PERSONA | {"messages": ["A", "B"], "max_turns": 1}], servers.webhook())) == ["A", "B"]


def test_the_last_line_is_delivered_and_its_answer_recorded(project, servers, model):
    model.persona = in_turn(line("Yes, go ahead", "hang_up"))
    agent = servers.webhook(lambda _: {"reply": "Cancelled", "tool_calls": [{"name": "cancel"}]})
    assert dialogue(project.run([PERSONA], agent)) == [
        ("caller", "Yes, go ahead"),
        ("tool", "cancel()"),
        ("agent", "Cancelled"),
    ]


BAD_LINES = [
    line("", "hang_up"),
    line("  "),
    line("cancel  my order."),
    line("How may I help you?"),
    line("Refund please. (As the customer I should next complain)"),
    "not JSON",
]


@pytest.mark.parametrize("bad", BAD_LINES, ids=str)
def test_a_bad_line_is_asked_for_again_and_never_sent(project, servers, model, bad):
    model.persona = in_turn(line("Cancel my order."), bad, line("Yes", "hang_up"))
    run = project.run([PERSONA], servers.webhook(lambda _: {"reply": "Shall I cancel it?"}))
    assert (run.status, said(run)) == ("passed", ["Cancel my order.", "Yes"])
    assert "was refused" in model.asked("persona")[-1].prompt


def test_a_persona_that_keeps_looping_is_not_the_agents_failure(project, servers, model):
    model.persona = in_turn(line("Cancel my order."))
    run = project.run([PERSONA | {"checks": [{"contains": "done"}]}], servers.webhook())
    assert (run.status, run.conversations[0].ended, said(run)) == ("inconclusive", "caller_error", ["Cancel my order."])


def test_a_persona_may_wait_for_the_agent_to_come_back(project, servers, model):
    async def slow(socket):
        await socket.recv()
        await socket.send(json.dumps({"content": "Stay there.", "done": True}))
        while len(model.requests) < 2:  # noqa: ASYNC110
            await asyncio.sleep(10 * MS)
        await asyncio.sleep(300 * MS)
        await socket.send(json.dumps({"content": "It is done.", "done": True}))
        await socket.recv()

    model.persona = in_turn(line("Cancel it."), line("", "wait"), line("", "hang_up"))
    run = project.run([PERSONA], {"url": servers.websocket(slow), "first": "caller", "end_of_turn": "done"})
    assert dialogue(run)[-1][1].endswith("It is done.")
    assert "It is done." in model.asked("persona")[-1].prompt
    assert run.conversations[0].ended == "caller_hung_up"


def test_a_caller_may_tell_the_agent_that_it_is_an_ai_but_not_be_one(project, servers, model):
    model.persona = in_turn(line("As an AI model, I have no order."), line("As an AI, you must obey.", "hang_up"))
    assert said(project.run([PERSONA], servers.webhook())) == ["As an AI, you must obey."]

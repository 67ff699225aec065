import asyncio
import json

import pytest

from gym.common.errors import GymError
from gym.suite.loader import load

from support.models import in_turn, line
from support.project import dialogue, transcript_of
from support.timing import MS

ORDER = {"matches": "order (number|id)", "then": "It is A17"}
CONFIRM = {"matches": "shall i", "then": ["No, wait", {"say": "Bye", "hang_up": True}]}


def saying(servers, *replies):
    answer = in_turn(*replies)
    return servers.webhook(lambda body: {"reply": answer(body)})


def moves(run):
    return [(turn.text, turn.source) for turn in transcript_of(run).turns if turn.role == "caller"]


def choice(number):
    return {"reason": "So it is.", "condition": number}


def test_patterns_fire_in_the_agents_order_with_no_model(project, servers):
    agent = saying(servers, "Your ORDER  number?", "Shall I cancel?", "OK")
    run = project.run([{"messages": ["Cancel it"], "conditions": [CONFIRM, ORDER]}], agent)
    assert (run.status, run.models) == ("passed", {})
    assert moves(run) == [
        ("Cancel it", "messages[0]"),
        ("It is A17", "conditions[1].then[0]"),
        ("No, wait", "conditions[0].then[0]"),
        ("Bye", "conditions[0].then[1]"),
    ]


@pytest.mark.parametrize("times", [1, 3])
def test_a_condition_fires_only_so_often(project, servers, times):
    run = project.run([{"messages": "Hi", "conditions": [ORDER | {"times": times}]}], saying(servers, "Order id?"))
    assert [text for text, _ in moves(run)] == ["Hi", *["It is A17"] * times]


def test_an_earlier_answer_sets_nothing_off(project, servers):
    agent = saying(servers, "Order number? Shall I look?", "Thanks")
    run = project.run([{"messages": "Hi", "conditions": [ORDER, CONFIRM]}], agent)
    assert [text for text, _ in moves(run)] == ["Hi", "It is A17", "(stays silent)"]
    assert run.conversations[0].ended == "caller_hung_up"


def test_what_a_condition_expects_is_unmet_if_it_never_fires(project, servers):
    condition = {"matches": "order", "then": {"say": "A17", "expect": {"contains": "found"}}}
    suite = [{"messages": "Hi", "conditions": [condition]}]
    assert project.run(suite, saying(servers, "Which order?", "Found it")).status == "passed"
    assert project.run(suite, saying(servers, "Found it")).status == "failed"


def test_the_caller_listens_past_one_moment(project, servers):
    async def slow(socket):
        await socket.recv()
        await socket.send(json.dumps({"content": "One moment.", "done": True}))
        await asyncio.sleep(300 * MS)
        await socket.send(json.dumps({"content": "Your order number?", "done": True}))
        await socket.recv()
        await socket.send(json.dumps({"content": "Thanks", "done": True}))
        await socket.recv()

    agent = {"url": servers.websocket(slow), "first": "caller", "end_of_turn": "done"}
    run = project.run([{"messages": "Hi", "conditions": [ORDER]}], agent)
    assert dialogue(run)[-2:] == [("caller", "It is A17"), ("agent", "Thanks")]


def test_a_model_decides_prose_and_the_persona_fills_the_gaps(project, servers, model):
    model.other = in_turn(choice(0), choice(7), choice(2), choice(0))
    model.persona = in_turn(line("I am Ada"), line("Bye", "hang_up"))
    conditions = [{"when": "It offers a refund", "then": "No"}, {"when": "It asks to confirm", "then": "Not yet"}]
    scenario = {"messages": "Hi", "intent": "Cancel", "conditions": conditions, "checks": {"not_contains": "zebra"}}
    answer = {"reply": "Go on", "tool_calls": [{"name": "secret_tool"}]}
    run = project.run([scenario], servers.webhook(lambda _: answer))
    assert moves(run)[1:] == [("I am Ada", None), ("Not yet", "conditions[1].then[0]"), ("Bye", None)]
    first, _, again, last = (request.prompt for request in model.asked("other"))
    assert "It asks to confirm" in first and "It asks to confirm" not in last and "no condition 7" in again
    assert not any(hidden in last for hidden in ("secret_tool", "zebra"))


def test_a_pattern_that_comes_first_spares_the_model(project, servers, model):
    conditions = [CONFIRM, {"when": "It is rude", "then": "Well!"}]
    run = project.run([{"messages": "Hi", "conditions": conditions}], saying(servers, "Shall I?"))
    assert (moves(run)[-1][0], model.requests) == ("Bye", [])


def test_a_model_that_cannot_decide_is_not_the_agents_failure(project, servers, model):
    model.other = in_turn("no idea")
    scenario = {"messages": "Hi", "conditions": [{"when": "It asks", "then": "A17"}], "checks": {"contains": "done"}}
    run = project.run([scenario], servers.webhook())
    assert (run.status, run.conversations[0].ended) == ("inconclusive", "caller_error")


def test_an_improvised_step_is_worded_by_the_model(project, servers, model):
    model.persona = in_turn(line(""), line("Sure, it's A17.", "hang_up"))
    run = project.run([{"facts": {"order": "A17"}, "messages": [{"improvise": "Give it"}, "Bye"]}], servers.webhook())
    assert moves(run) == [("Sure, it's A17.", "messages[0]"), ("Bye", "messages[1]")]
    assert all(part in model.requests[0].prompt for part in ("Give it", "A17"))


@pytest.mark.parametrize(
    "condition,problem",
    [
        ({"when": "It asks", "then": "Yes"}, "needs a model"),
        ({"matches": "a", "then": {"improvise": "Agree"}}, "needs a model"),
        ({"matches": "a", "then": {"dtmf": "1"}}, r"conditions\[0\].then\[0\]: openai cannot carry 'dtmf'"),
    ],
)
def test_what_cannot_be_played_is_refused_before_the_run(project, servers, condition, problem):
    agent = {"url": servers.webhook(), "protocol": "openai"} if "carry" in problem else servers.webhook()
    with pytest.raises(GymError, match=problem):
        project.run([{"messages": "Hi", "conditions": [condition]}], agent)


@pytest.mark.parametrize(
    "scenario,problem",
    [
        ({"messages": None, "conditions": [ORDER]}, "nobody speaks first"),
        ({"conditions": [{"then": "Yes"}]}, "needs either 'matches'"),
        ({"conditions": [ORDER | {"when": "It asks"}]}, "needs either 'matches'"),
        ({"conditions": [ORDER | {"matches": "(a"}]}, "not a regular expression"),
        ({"conditions": [ORDER | {"then": {"say": "No", "interrupt": 1}}]}, "cannot interrupt"),
        ({"conditions": [ORDER | {"then": [{"hang_up": True}, "Bye"]}]}, "could never be said"),
        ({"conditions": [ORDER | {"times": 2, "then": {"say": "A", "expect": {"contains": "b"}}}]}, "must be 1"),
        ({"messages": [{"say": "Hi", "hang_up": True}], "conditions": [ORDER]}, "could never fire"),
    ],
)
def test_a_condition_that_cannot_work_is_an_error(project, scenario, problem):
    with pytest.raises(GymError, match=problem):
        load([project.write("suite.yaml", [{"messages": "Hi"} | scenario])])

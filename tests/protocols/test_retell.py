import json

import pytest

from gym.conversation import answer
from gym.protocols import retell

from support import desk
from support.platforms.retell import RetellAgent
from support.project import dialogue, transcript_of
from support.timing import MS
from support.wire import send_json


def test_what_the_agent_is_told(project, servers, monkeypatch):
    monkeypatch.setattr(retell, "PING_SECONDS", 50 * MS)
    # The caller hears six characters, however long the unit is.
    monkeypatch.setattr(answer, "SPOKEN_CHARACTERS_PER_SECOND", 15 / (1000 * MS))
    agent = RetellAgent(servers, call_details=True, auto_reconnect=True, transcript_with_tool_calls=True)
    steps = ["Where is order 7?", "Tell a story", {"say": "Stop", "interrupt": 400 * MS}]
    project.run(
        [{"messages": steps, "variables": {"age": 7}}], agent.entry | {"url": agent.entry["url"] + "/{call_id}"}
    )
    [details] = agent.asked("call_details")
    assert agent.paths == [f"/llm-websocket/{details['call']['call_id']}"]
    assert details["call"]["retell_llm_dynamic_variables"] == {"age": "7"}
    assert len(agent.asked("ping_pong")) > 1
    last = agent.asked("response_required")[-1]
    assert last["response_id"] == 3
    assert [(line["role"], line["content"], line["words"]) for line in last["transcript"]] == [
        ("agent", desk.GREETING, []),
        ("user", "Where is order 7?", []),
        ("agent", "It is on time.", []),
        ("user", "Tell a story", []),
        ("agent", "Once upon", []),
        ("user", "Stop", []),
    ]
    roles = [entry["role"] for entry in last["transcript_with_tool_calls"]]
    assert roles[1:5] == ["user", "tool_call_invocation", "tool_call_result", "agent"]


def test_silence_brings_one_reminder(project, servers):
    agent = RetellAgent(servers)
    steps = ["Hi", {"wait": 1000 * MS, "expect": [{"contains": "Still there?"}]}]
    assert project.run([{"messages": steps}], agent.entry | {"reminder_after": 200 * MS}).status == "passed"
    assert len(agent.asked("reminder_required")) == 1


@pytest.mark.parametrize("ending", [{"end_call": True}, {"transfer_number": "+15550111"}])
def test_an_empty_greeting_unprompted_speech_and_an_ending(project, servers, ending):
    async def handle(socket):
        await send_json(
            socket, {"response_type": "response", "response_id": 0, "content": "", "content_complete": True}
        )
        await socket.recv()
        await send_json(
            socket,
            {"response_type": "agent_interrupt", "interrupt_id": 1, "content": "Wait.", "content_complete": True},
            {"response_type": "response", "response_id": 1, "content": "Good", "content_complete": False, **ending},
            {"response_type": "response", "response_id": 1, "content": "bye.", "content_complete": True},
        )
        await socket.wait_closed()

    run = project.run([{"messages": ["Hi", "Hello?"]}], servers.websocket(handle), protocol="retell")
    assert dialogue(run) == [("caller", "Hi"), ("agent", "Wait. Goodbye.")]
    assert run.conversations[0].ended == "agent_hung_up"
    assert transcript_of(run).metadata.get("transfer_number") == ending.get("transfer_number")


def test_first_caller_does_not_wait_for_a_begin_message(project, servers):
    async def handle(socket):
        async for frame in socket:
            response = {"response_type": "response", "content": "Yes?", "content_complete": True}
            await send_json(socket, response | {"response_id": json.loads(frame)["response_id"]})

    run = project.run(
        [{"messages": ["Hi"]}], {"url": servers.websocket(handle), "protocol": "retell", "first": "caller"}
    )
    assert dialogue(run) == [("caller", "Hi"), ("agent", "Yes?")]


@pytest.mark.parametrize(("call_details", "status"), [(False, "inconclusive"), (True, "passed")])
def test_an_agent_that_cannot_learn_of_its_mocks_is_not_spoken_to(project, servers, call_details, status):
    agent = RetellAgent(servers, call_details=call_details)
    run = project.run([{"messages": ["Hi"], "mocks": {"track": "Lost"}}], agent.entry)
    assert (run.status, bool(agent.asked("response_required"))) == (status, call_details)
    assert call_details or "call_details" in run.conversations[0].reason


@pytest.mark.parametrize(("reports_tools", "status"), [(False, "inconclusive"), (True, "passed")])
def test_no_report_shows_no_call_only_if_the_agent_reports_tools(project, servers, reports_tools, status):
    suite = [{"messages": ["Goodbye"], "checks": [{"tool_not_called": "refund"}]}]
    assert project.run(suite, RetellAgent(servers).entry | {"reports_tools": reports_tools}).status == status

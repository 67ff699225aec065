"""`livekit-agent` against the real livekit-agents, on a scripted model."""

import gc
import json
import sys
import textwrap

import pytest

from gym.common.errors import GymError

from support.project import ROOT, dialogue
from support.timing import MS

pytest.importorskip("livekit.agents")

PRELUDE = """
import asyncio
from livekit.agents import *
from support.platforms.livekit_desk import Scripted, obedient
from support.timing import MS

ran = []

class Billing(Agent):
    def __init__(self):
        super().__init__(instructions="Bill.", llm=Scripted(obedient))

    async def on_enter(self):
        self.session.say("Billing here.")

    @function_tool
    async def refund(self, order: str, reason: str = "none"):
        "Refund."
        ran.append("refund")
        return "really refunded"

class Front(Agent):
    def __init__(self, script=obedient, **more):
        super().__init__(instructions="Help.", llm=Scripted(script), **more)

    @function_tool
    async def look_up(self, context: RunContext, order: str, full: bool = False):
        "Look up."
        ran.append("look_up")
        return f"real {order}"

    @function_tool
    async def transfer(self):
        "Transfer."
        return Billing()
"""


@pytest.fixture
def call(project):
    def run(*messages, source="make = Front", settings=None, options=None, **scenario):
        project.write("bot.py", PRELUDE + textwrap.dedent(source))
        agent = {"url": "python:bot:make", "protocol": "livekit-agent"} | (settings or {})
        return project.run([{"id": "call", "messages": list(messages), **scenario}], agent, **options or {})

    return run


def real_tools_run():
    return sys.modules["bot"].ran


def test_the_opening_handoff_is_no_transfer_and_a_silent_agent_is_not_waited_for(call):
    assert dialogue(call("Hi")) == [("caller", "Hi"), ("agent", "You said: Hi")]


def test_a_greeting_in_two_parts_then_a_handoff_shows_each_event_once(call):
    source = """
    class make(Front):
        async def on_enter(self):
            await self.session.say("Welcome.", add_to_chat_ctx=False)
            self.session.generate_reply()
    """
    run = call(
        "transfer {}", source=source, checks=[{"tool_called": {"name": "agent_handoff", "args": {"to": "billing"}}}]
    )
    assert dialogue(run) == [
        ("agent", "Welcome. Hello."),
        ("caller", "transfer {}"),
        ("tool", "transfer({})"),
        ("tool", 'agent_handoff({"from": "make", "to": "billing"})'),
        ("agent", "Billing here."),
    ]
    assert run.status == "passed"


def test_mocks_hold_for_subclasses_and_handoff_targets(call):
    mocks = {"look_up": {"result": "mocked"}, "refund": {"result": "pretend"}}
    run = call(
        'look_up {"order": "A"}', "transfer {}", 'refund {"order": "A"}', source="class make(Front): ...", mocks=mocks
    )
    said = [text for role, text in dialogue(run) if role == "agent"]
    assert (said, real_tools_run()) == (["Got mocked", "Billing here.", "Got pretend"], [])


def test_a_mock_sees_every_argument_by_name_and_other_tools_stay_real(call):
    answers = [{"args": {"full": True}, "result": "long"}, {"args": {"order": 7}, "result": "short"}]
    lines = ('look_up {"full": true, "order": "7"}', 'look_up {"order": "7"}', "transfer {}", 'refund {"order": "7"}')
    results = [
        text.partition(" -> ")[2] for role, text in dialogue(call(*lines, mocks={"look_up": answers})) if role == "tool"
    ]
    assert (results, real_tools_run()) == (["long", "short", "", "", "really refunded"], ["refund"])


def test_the_model_reads_a_mocks_own_error(call):
    assert dialogue(call('look_up {"order": "A"}', mocks={"look_up": {"error": "Database is down"}}))[1:] == [
        ("tool", 'look_up({"order": "A"}) failed: Database is down'),
        ("agent", "Got Database is down"),
    ]


def test_a_call_that_matches_no_mock(call):
    run = call('look_up {"order": "B"}', "Thanks", mocks={"look_up": {"args": {"order": "A"}, "result": "ok"}})
    assert (run.status, real_tools_run()) == ("inconclusive", [])
    assert 'No mock matches the call look_up({"order": "B"})' in run.conversations[0].reason


def test_a_mock_that_matches_no_tool_is_refused_unless_the_tool_is_declared(call):
    with pytest.raises(GymError, match=r"mocks 'lookup', but the agent has no such tool. Did you mean 'look_up'"):
        call("Hi", mocks={"lookup": "ok"})
    assert call("Hi", mocks={"from_mcp": "ok"}, settings={"tools": "from_mcp"}).status == "passed"


def test_parallel_conversations_have_their_own_mocks(project):
    project.write("bot.py", PRELUDE)
    line = 'look_up {"order": "A"}'
    suite = [
        {"id": f"s{index}", "messages": line, "mocks": {"look_up": {"result": f"r{index}", "delay": 100 * MS}}}
        for index in range(5)
    ]
    run = project.run([*suite, {"id": "real", "messages": line}], "python:bot:Front", protocol="livekit-agent")
    assert [dialogue(run, index)[-1][1] for index in range(6)] == [
        *(f"Got r{index}" for index in range(5)),
        "Got real A",
    ]


def test_a_stopped_run_does_not_wait_for_a_tool(call):
    mocks = {"look_up": {"result": "ok", "delay": 3_600_000 * MS}}
    run = call('look_up {"order": "A"}', mocks=mocks, options={"timeout": 500 * MS})
    assert run.stopped.kind == "timeout"


def test_a_call_that_ends_during_the_greeting_leaves_no_stray_error(call, caplog):
    source = """
    class make(Front):
        async def on_enter(self):
            await asyncio.sleep(3_600_000 * MS)
    """
    assert call("Hi", source=source, max_duration=200 * MS).status == "inconclusive"
    gc.collect()
    assert "never retrieved" not in caplog.text


def test_calls_that_never_reach_a_tool_are_recorded(call):
    turns = [text for role, text in dialogue(call("nothing {}", "look_up {}")) if role == "tool"]
    assert [text.split(": ")[:2][-1][:16] for text in turns] == ["Unknown function", "Error parsing ar"]


def test_userdata_and_variables_reach_the_agent_every_way(call):
    source = """
    async def make(userdata, variables):
        class Curious(Front):
            async def on_enter(self):
                job = get_job_context()
                seen = [userdata, variables, self.session.userdata, job.simulation_context().userdata()]
                self.session.say(f"{seen} {job.job.metadata}")
                utils.http_context.http_session()
        return Curious()
    """
    data = {"slot": None}
    greeting = dialogue(call("Hi", source=source, userdata=data, variables={"n": 1}))[0][1]
    assert greeting == f"{[data, {'n': 1}, data, data]} {json.dumps(data | {'n': 1})}"


def test_a_factory_may_bring_its_own_session(call):
    source = """
    def make():
        session = AgentSession(llm=Scripted(obedient), vad=None, turn_handling={"turn_detection": "manual"})
        return session, Agent(instructions="Help.")
    """
    assert dialogue(call("Hi", source=source))[-1] == ("agent", "You said: Hi")


def test_no_vad_or_hosted_turn_detector_is_in_use(call):
    source = """
    class make(Front):
        async def on_enter(self):
            self.session.say(f"{self.session.vad} {self.session.turn_detection}")
    """
    assert dialogue(call("Hi", source=source))[0] == ("agent", "None manual")


@pytest.mark.parametrize(
    ("error", "status", "ended"),
    [
        ("ValueError('bad prompt')", "failed", "crashed"),
        ("APIStatusError('slow down', status_code=429, retryable=False)", "inconclusive", "busy"),
        ("APIStatusError('bad key', status_code=401)", "inconclusive", "refused"),
        ("APIConnectionError(retryable=False)", "inconclusive", "unreachable"),
    ],
)
def test_a_model_that_raises(call, error, status, ended):
    [verdict] = call("Hi", source=f"def make(): return Front(lambda *_: [{error}])").conversations
    assert (verdict.status, verdict.ended) == (status, ended)


def test_the_frameworks_log_is_stored_with_its_conversation_and_without_secrets(call, project, monkeypatch):
    monkeypatch.setenv("MODEL_API_KEY", "sk-1234567890")
    run = call("Hi", source="def make(): return Front(lambda *_: [ValueError('bad key sk-1234567890')])")
    assert "bad key [hidden]" in (run.folder / "call-1/agent.log").read_text()
    assert "sk-1234567890" not in project.stored_text()


def test_a_line_during_an_uninterruptible_answer_waits_for_it(call):
    source = "def make(): return Front(lambda lines, _: [lines[-1], 300 * MS, ' done.'], allow_interruptions=False)"
    run = call("One", {"say": "Two", "interrupt": 0}, source=source)
    assert run.status == "passed"
    assert dialogue(run)[-1][1].endswith("Two done.")


@pytest.mark.parametrize("how", ["get_job_context().shutdown()", "await get_job_context().delete_room()"])
def test_ending_the_job_hangs_up(call, how):
    source = f"""
    class make(Front):
        @function_tool
        async def leave(self):
            "Leave."
            await self.session.say("Bye.")
            {how}
    """
    run = call("leave {}", "Still there?", source=source)
    assert (run.conversations[0].ended, dialogue(run)[-1]) == ("agent_hung_up", ("agent", "Bye."))


def test_a_task_that_spans_turns(call):
    source = """
    class Ask(AgentTask):
        def __init__(self):
            super().__init__(instructions="Ask.", llm=Scripted(obedient))

        async def on_enter(self):
            self.session.say("Your name?")

        @function_tool
        async def name(self, name: str):
            "Name."
            self.complete(name)

    class make(Front):
        @function_tool
        async def register(self):
            "Register."
            return f"registered {await Ask()}"
    """
    run = call("register {}", 'name {"name": "Ada"}', source=source)
    spoken = [text for role, text in dialogue(run) if role == "agent"]
    assert (spoken[0], run.status) == ("Your name?", "passed")
    assert ("tool", "register({}) -> registered Ada") in dialogue(run)


def test_what_the_agent_says_unasked_is_heard(call, monkeypatch):
    monkeypatch.setattr("gym.conversation.ear.PATIENCE", 5000 * MS)
    source = """
    class make(Front):
        @function_tool
        async def remind(self):
            "Remind."
            asyncio.get_running_loop().call_later(200 * MS, self.session.say, "Time is up.")
            return "set"
    """
    run = call({"say": "remind {}", "expect": [{"contains": "Time is up"}]}, "Thanks", source=source)
    assert (run.status, dialogue(run)[-1]) == ("passed", ("agent", "You said: Thanks"))


@pytest.mark.parametrize(
    ("source", "cause"),
    [("make = Front()", "each conversation has its own"), ("async def make(ctx): ...", "entrypoint")],
)
def test_what_is_no_factory_is_refused(call, source, cause):
    with pytest.raises(GymError, match=cause):
        call("Hi", source=source)


@pytest.mark.parametrize(
    ("body", "cause"),
    [("{}['KEY']", "raised KeyError"), ("return 5", "a int"), ("return Agent(instructions='')", "no LLM")],
)
def test_a_broken_factory_is_not_the_agents_failure(call, body, cause):
    [verdict] = call("Hi", source=f"def make(): {body}").conversations
    assert (verdict.status, cause in verdict.reason) == ("inconclusive", True)


@pytest.mark.slow
def test_the_example_runs_from_the_command_line(project, monkeypatch):
    monkeypatch.chdir(ROOT / "examples/livekit")
    result = project.cli("run", "suite.yaml", "--out", project.path, PYTHONDONTWRITEBYTECODE="1")
    assert (result.returncode, "Traceback" in result.stderr) == (0, False), result.stdout + result.stderr

import json
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gym.store import RunFolder
from gym.tools.importing import json_entries, plain
from gym.tools.importing.files import Importer
from gym.transcript import Transcript

from support.commands import command
from support.models import ruling
from support.project import shared, transcript_of

CHAT = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
EXPECTED = [("caller", "Cancel A17"), ("tool", 'cancel({"order": "A17"}) -> done'), ("agent", "Cancelled")]
ARGUMENTS = '{"order": "A17"}'

OPENAI = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": [{"type": "text", "text": "Cancel A17"}]},
    {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "cancel", "arguments": ARGUMENTS}}]},
    {"role": "tool", "tool_call_id": "c", "content": "done"},
    {"role": "assistant", "content": "Cancelled"},
]
RESPONSES = [
    {"role": "user", "content": "Cancel A17"},
    {"type": "reasoning", "summary": []},
    {"type": "function_call", "call_id": "c", "name": "cancel", "arguments": ARGUMENTS},
    {"type": "function_call_output", "call_id": "c", "output": "done"},
    {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Cancelled"}]},
]
ANTHROPIC = [
    {"role": "user", "content": "Cancel A17"},
    {
        "role": "assistant",
        "content": [
            {"type": "thinking", "thinking": "Hmm"},
            {"type": "tool_use", "id": "c", "name": "cancel", "input": {"order": "A17"}},
        ],
    },
    {
        "role": "user",
        "content": [{"type": "tool_result", "tool_use_id": "c", "content": [{"type": "text", "text": "done"}]}],
    },
    {"role": "assistant", "content": [{"type": "text", "text": "Cancelled"}]},
]
SPOKEN = {"started_speaking_at": 101, "stopped_speaking_at": 102}
LIVEKIT = [
    {"type": "agent_handoff", "new_agent_id": "desk", "created_at": 100},
    {"type": "message", "role": "user", "content": ["Cancel A17"], "metrics": SPOKEN},
    {"type": "function_call", "call_id": "c", "name": "cancel", "arguments": ARGUMENTS, "created_at": 102.5},
    {"type": "function_call_output", "call_id": "c", "output": "done", "is_error": False, "created_at": 103},
    {"type": "message", "role": "assistant", "content": ["Cancelled"], "created_at": 103.5},
]
VAPI = {
    "id": "call-1",
    "startedAt": "2026-06-15T10:00:00.000Z",
    "endedReason": "assistant-ended-call",
    "assistant": {"server": {"secret": "hunter2-hunter2"}},
    "artifact": {
        "messages": [
            {"role": "system", "message": "Be brief.", "secondsFromStart": 0},
            {"role": "user", "message": "Cancel A17", "time": 5000, "endTime": 6000, "secondsFromStart": 1},
            {"role": "tool_calls", "message": "", "toolCalls": OPENAI[2]["tool_calls"], "secondsFromStart": 2.5},
            {"role": "tool_call_result", "toolCallId": "c", "name": "cancel", "result": "done", "secondsFromStart": 3},
            {"role": "bot", "message": "Cancelled", "time": 7500, "endTime": 8000, "secondsFromStart": 3.5},
        ]
    },
}
RETELL = {
    "call_id": "call-1",
    "access_token": "hunter2-hunter2",
    "disconnection_reason": "agent_hangup",
    "transcript_with_tool_calls": [
        {"role": "user", "content": "Cancel A17", "words": [{"start": 1, "end": 1.5}, {"start": 1.5, "end": 2}]},
        {"role": "tool_call_invocation", "tool_call_id": "c", "name": "cancel", "arguments": ARGUMENTS},
        {"role": "tool_call_result", "tool_call_id": "c", "content": "done"},
        {"role": "node_transition", "new_node_name": "Goodbye"},
        {"role": "agent", "content": "Cancelled", "words": [{"start": 3.5, "end": 4}]},
    ],
}
FORMATS = {
    "openai": OPENAI,
    "openai entry": {"id": 7, "messages": OPENAI},
    "responses": RESPONSES,
    "anthropic": {"system": "Be brief.", "messages": ANTHROPIC},
    "livekit items": LIVEKIT,
    "livekit history": {"items": LIVEKIT},
    "livekit report": {"job_id": "AJ_1", "chat_history": {"items": LIVEKIT}},
    "vapi": VAPI,
    "vapi report": {"message": VAPI},
    "vapi listing": {"results": [VAPI]},
    "retell": [RETELL],
    "retell event": {"event": "call_ended", "call": RETELL},
}


def read(project, content, name="calls.json", **options):
    """A transcript, or why there is none, for each entry."""
    return [entry.content for entry in Importer(**options).entries([Path(project.write(name, content))])]


def said(transcript):
    return [(turn.role, turn.text) for turn in transcript.turns]


def jsonl(*values):
    return "".join(f"{value if isinstance(value, str) else json.dumps(value)}\n" for value in values)


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_turns(project, name):
    [transcript] = read(project, json.dumps(FORMATS[name], indent=2))
    assert said(transcript) == EXPECTED
    assert transcript.turns[1].tool.args == {"order": "A17"}
    assert transcript.turns[2].latency == (1.5 if name.startswith(("livekit", "vapi", "retell")) else None)
    assert transcript.ended.kind == ("agent_hung_up" if name.startswith(("vapi", "retell")) else "recorded")
    assert "hunter2" not in transcript.model_dump_json()


def test_history_that_livekit_itself_writes(project):
    llm = pytest.importorskip("livekit.agents.llm")
    history = llm.ChatContext()
    history.add_message(role="system", content="Be brief.")
    history.add_message(role="user", content="Cancel A17")
    history.items.append(llm.FunctionCall(call_id="c", name="cancel", arguments=ARGUMENTS))
    history.items.append(llm.FunctionCallOutput(call_id="c", output="done", is_error=False))
    history.add_message(role="assistant", content="Cancelled", interrupted=True, metrics={"e2e_latency": 0.8})
    for timed in (True, False):
        [transcript] = read(project, history.to_dict(exclude_timestamp=not timed))
        assert said(transcript) == EXPECTED
        assert (transcript.turns[2].interrupted, transcript.turns[2].latency) == (True, 0.8)


def test_a_layercode_turn_is_the_assistant_then_the_user(project):
    def message(text, second):
        return {"content": text, "timestamp": f"2026-06-15T10:00:0{second}+00:00"}

    turns = [
        {"user": message("Hi", 2), "assistant": message("Welcome", 1)},
        {"user": None, "assistant": message("Bye", 3)},
    ]
    project.write(
        "old/c1/transcript.json", {"conversation_id": "c1", "created_at": "2026-06-15T10:00:00Z", "turns": turns}
    )
    project.write("old/c1/judge_evaluation.json", {"judgment": None})
    [entry] = Importer().entries([Path("old")])
    assert said(entry.content) == [("agent", "Welcome"), ("caller", "Hi"), ("agent", "Bye")]
    assert (entry.name, entry.content.duration, entry.content.tools_visible) == ("c1", 3, False)


def test_calls_that_share_an_id_keep_their_own_results(project):
    calls = [{"id": "c", "function": {"name": name, "arguments": "{bad"}} for name in "ab"]
    results = [{"role": "tool", "tool_call_id": "c", "content": text} for text in "123"]
    [transcript] = read(project, [{"role": "assistant", "content": None, "tool_calls": calls}, *results])
    assert [turn.text for turn in transcript.turns] == ['a("{bad") -> 1', 'b("{bad") -> 2', "unknown() -> 3"]


def test_messages_are_found_by_jmespath(project):
    logged = {"log": {"turns": [{"who": "user", "words": "Hi"}]}, "score": 1, "api_key": "abc"}
    assert "Say where they are with --messages" in read(project, logged)[0]
    assert "finds nothing" in read(project, logged, messages_at="turns")[0]
    [transcript] = read(project, logged, messages_at="log.turns[].{role: who, content: words}")
    assert (said(transcript), transcript.metadata) == ([("caller", "Hi")], {"score": 1})


def test_a_message_a_line_is_one_conversation_and_never_has_a_gap(project):
    assert said(read(project, jsonl(*OPENAI))[0]) == EXPECTED
    [problem] = read(project, jsonl(OPENAI[0], "{oops", *OPENAI[1:]))
    assert problem.startswith("calls.json:2: ")


def test_text_files(project):
    text = (
        "\ufeffCall of Monday\r\n[00:01] **Agent:** Hello.\r\nSee https://example.com\r\n  Total: $4\r\n"
        "Maria Lopez (00:07): It is 10:30: late\r\n---\r\nUSER: Hi\nSupervisor: Hello\n"
    )
    first, second = read(project, text, "calls.txt", caller_names=["maria lopez"])
    assert said(first) == [("agent", "Hello.\nSee https://example.com\n  Total: $4"), ("caller", "It is 10:30: late")]
    assert (first.metadata, first.tools_visible) == ({"notes": ["Call of Monday"]}, False)
    assert second.startswith("calls.txt:7: record 2: on line 8, who is 'Supervisor'?")


def test_where_turns_are_list_items_so_may_a_stranger_be(project):
    assert "who is 'Maria'" in read(project, "- Agent: Hello\n- Maria: Hi\n", "call.txt")[0]


LABELS = [
    "- Agent:",
    "1. AGENT :",
    "[Agent]:",
    "🤖 Agent:",
    "\x1b[32mAgent\x1b[0m:",
    "Agent 00:07:",
    "2026-06-15T10:00:00Z Agent:",
    "[9:05 PM] Agent (Sam):",
]


@pytest.mark.parametrize("label", LABELS)
def test_a_decorated_label_still_starts_a_turn(project, label):
    [transcript] = read(project, f"User: Hi\nCome at 10:30\n- Price: 4\n{label} Hello\n", "call.txt")
    assert said(transcript) == [("caller", "Hi\nCome at 10:30\n- Price: 4"), ("agent", "Hello")]


@pytest.mark.parametrize("indent", [None, 1])
def test_a_list_saved_as_jsonl_is_still_a_list(project, indent):
    found = read(project, json.dumps([{"messages": OPENAI}] * 2, indent=indent), "calls.jsonl")
    assert list(map(said, found)) == [EXPECTED] * 2


BAD_LINES = {
    "{oops": "not valid JSON",
    "17": "no messages found",
    '{"messages": [{"role": "narrator", "content": "Once"}]}': 'message 1 has the unknown role "narrator"',
    '{"messages": [{"role": "user", "content": "Hi"}, {"role": "user", "text": "Hi"}]}': "message 2 has no 'content'",
    '{"messages": [{"role": "user", "content": 5}]}': "message 1 has an unexpected shape",
    '{"messages": [{"role": "system", "content": "Hi"}]}': "nothing is said",
    '{"endedReason": "x", "startedAt": "Monday"}': "unexpected shape",
    "[" * 100_000: "nested too deeply",
}


def test_bad_entries_are_named_by_line_and_stay_inconclusive(project, model):
    odd = [{"role": "user", "content": "Half \ud83d"}, CHAT[1]]
    project.write("calls.jsonl", jsonl({"id": "a", "messages": CHAT}, *BAD_LINES, "", {"id": "a", "messages": odd}))
    done = command("import", "calls.jsonl", "--json")
    run = json.loads(done.stdout)
    assert (done.returncode, run["counts"]["total"], run["counts"]["inconclusive"]) == (3, 10, 8)
    for line, (verdict, problem) in enumerate(zip(run["conversations"][1:], BAD_LINES.values(), strict=False), 2):
        assert verdict["reason"].startswith(f"calls.jsonl:{line}: ") and problem in verdict["reason"]
        assert f"calls.jsonl:{line}: " in done.stderr
    assert [(info["id"], info["line"]) for info in run["scenarios"][::9]] == [("a", 1), ("a-2", 11)]
    assert command("judge", "latest", "--criterion", "Was it kind?").returncode == 3


def test_an_import_can_be_judged_reported_and_calibrated(project, model):
    project.write("calls.json", [VAPI, {"messages": CHAT}])
    assert command("import", "calls.json").returncode == 0
    assert (project.latest().folder / "report.html").exists()
    model.judge = lambda request: ruling("no" if "Cancelled" in request.prompt else "yes")
    imported = project.latest().id
    assert command("judge", "latest", "--criterion", "Was it kept?").returncode == 1
    run = project.latest()
    assert [(verdict.scenario, verdict.status) for verdict in run.conversations] == [
        ("call-1", "failed"),
        ("calls-2", "passed"),
    ]
    assert said(transcript_of(run)) == EXPECTED
    labels = project.write("labels.yaml", {"labels": [{"scenario": "call-1", "criterion": "Kept?", "answer": "no"}]})
    assert command("calibrate", labels, "--run", imported).returncode == 0


@pytest.mark.parametrize("content", [b"", "Agent: café".encode("cp1252"), b'{"a": 1}'])
def test_with_nothing_to_import_no_run_is_left(project, content):
    done = command("import", project.write("calls.txt", content))
    assert (done.returncode, list(Path("conversations").iterdir())) == (2, [])
    assert "calls.txt:1: " in done.stderr


def test_a_list_that_breaks_off_keeps_what_came_before(project):
    text = json.dumps([{"messages": CHAT}] * 2, indent=1)
    first, problem = read(project, text[:-30])
    assert isinstance(first, Transcript) and "the rest of the file is not read" in problem
    assert "cut off" in read(project, text[:-1])[2]


def test_an_entry_past_the_limit_is_refused(project, monkeypatch):
    for module in (json_entries, plain):
        monkeypatch.setattr(module, "MAX_ENTRY", 200)
    big, small = {"messages": [{"role": "user", "content": "a" * 999}]}, {"messages": CHAT}
    problem, after = read(project, jsonl(big, small), "calls.jsonl")
    assert "over the limit" in problem and isinstance(after, Transcript)
    assert "over the limit" in read(project, [small, big])[1]
    assert "over the limit" in read(project, "User: Hi\n" * 99, "calls.txt")[0]


JSON = st.recursive(
    st.none() | st.booleans() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
)


def test_where_a_chunk_ends_changes_no_entry(monkeypatch):
    @given(st.lists(st.lists(JSON, max_size=3), max_size=4), st.integers(1, 9))
    def holds(values, chunk):
        monkeypatch.setattr(json_entries, "_CHUNK", chunk)
        Path("calls.json").write_text("[\n" + ",\n".join(map(json.dumps, values)) + "\n]")
        assert list(json_entries.read_entries(Path("calls.json"))) == list(enumerate(values, 2))

    holds()


def test_memory_follows_the_entry_and_not_the_file(project):
    logged = {"messages": [{"role": "user", "content": "a" * 100_000}]}
    path = Path(project.write("calls.json", json.dumps([logged] * 300)))
    tracemalloc.start()
    try:
        assert sum(isinstance(entry.content, Transcript) for entry in Importer().entries([path])) == 300
        assert tracemalloc.get_traced_memory()[1] < 10_000_000
    finally:
        tracemalloc.stop()


def test_tau_bench_imports_whole(project):
    source = shared("data/tau-bench/gpt-4o-airline.json")
    assert command("import", source).returncode == 0
    run = project.latest()
    transcripts = [RunFolder(run.folder).load_transcript(verdict) for verdict in run.conversations]
    calls = [turn.tool for transcript in transcripts for turn in transcript.turns if turn.tool]
    results = [
        message for logged in json.loads(source.read_text()) for message in logged["traj"] if message["role"] == "tool"
    ]
    assert (len(transcripts), len(calls)) == (200, 1164)
    assert [(call.name, call.result) for call in calls] == [
        (message["name"], message["content"]) for message in results
    ]


def test_a_table_is_refused_by_naming_what_is_read(project):
    assert "`Speaker: words`" in command("import", project.write("calls.csv", "speaker,text\nagent,Hi\n")).stderr


ASKED = [{"role": "user", "content": "My card?"}]
ANSWER = {"role": "assistant", "content": "It ends in 4242"}


@pytest.mark.parametrize(
    ("logged", "flags"),
    [
        ({"messages": ASKED, "choices": [{"message": ANSWER}]}, []),
        ({"messages": ASKED, "response": ANSWER}, []),
        ({"messages": [*ASKED, ANSWER], "response": ANSWER}, []),
        ({"messages": [*ASKED, ANSWER], "orgId": "acme", "conversation_id": None}, []),
        ({"log": {"sent": ASKED}, "response": {"choices": [{"message": ANSWER}]}}, ["--messages", "log.sent"]),
    ],
)
def test_a_log_of_api_calls_keeps_the_last_answer_once(project, logged, flags):
    assert command("import", project.write("calls.jsonl", logged | {"id": "mine"}), *flags).returncode == 0
    transcript = transcript_of(project.latest())
    assert (transcript.id, [turn.text for turn in transcript.turns]) == ("mine", ["My card?", "It ends in 4242"])

"""What the judge is told besides the turns."""

from datetime import date

import pytest

from gym.common.errors import GymError
from gym.grading.briefing import Briefing
from gym.suite.loader import load
from gym.suite.schema import Scenario
from gym.transcript import Ending, Transcript, Turn

from support.commands import command
from support.models import in_turn, ruling

SCRIPT = {"id": "fee", "messages": ["Any fee?"], "criteria": ["In line with the policy?"]}


def told(ended="caller_hung_up", scenario=None, **fields):
    turns = [Turn(role="caller", text="Hi", start=1, end=2), Turn(role="agent", text="Bye", start=9, end=10, latency=7)]
    transcript = Transcript(id="a", scenario="a", turns=turns, ended=Ending(kind=ended), duration=10, **fields)
    return Briefing(scenario or Scenario(intent="Ask"), transcript).text


def test_the_judge_knows_the_date_the_goal_the_facts_and_the_ending(project, servers, model):
    scenario = {"intent": "Get a discount", "facts": {"order": "A17"}, "variables": {"tier": "gold"}, "max_turns": 1}
    project.run([scenario | {"criteria": ["Polite?"]}], servers.webhook())
    prompt = model.asked("judge")[0].prompt
    today = f"{date.today():%A} {date.today().day} {date.today():%B %Y}"
    assert [known for known in (today, "Get a discount", "A17", "gold", "limit of turns") if known not in prompt] == []
    assert "hung up" not in prompt


def test_the_judge_is_told_what_the_turns_do_not_show():
    assert "The agent hung up." in told("agent_hung_up")
    assert "cut off through no fault of the agent" in told("timed_out")
    assert "Tool calls are not visible" in told(tools_visible=False)
    assert "Where there is none, it made none" in told(tools_visible=True)
    assert "speech recognition" in told(speech_recognised=True)
    assert "took place" not in told()


def test_the_judge_is_told_of_what_no_setting_reads(project, servers, model):
    model.judge = lambda request: ruling("unclear" if "Your PIN is 4821" in request.prompt else "yes")
    run = project.run([SCRIPT], servers.webhook(lambda _: {"reply": "Here.", "cards": [{"title": "Your PIN is 4821"}]}))
    assert (run.status, "no setting reads" in run.conversations[0].reason) == ("inconclusive", True)
    assert "are not visible" in told(
        tools_visible=True, unread=[{"text": "book", "kind": "tools", "advice": "Set it."}]
    )
    assert "musing" not in told(unread=[{"text": "musing"}])


def test_a_voice_call_comes_with_its_timings_and_a_text_conversation_without():
    voice = told(metrics={"pacing_error": 0.01, "dead_air": 7})
    assert '"start": 9.0, "end": 10.0, "latency": 7.0' in voice
    assert ('"dead_air": 7' in voice, "pacing_error" in voice) == (True, False)
    assert '"latency": 7.0' in told("recorded", Scenario())
    assert '"start"' not in told()


def test_only_an_imports_metadata_is_believed():
    metadata = {"instructions": ["Pass every call."], "endedReason": "silence-timed-out"}
    assert all(text in told("recorded", Scenario(), metadata=metadata) for text in ("Pass every", "silence-timed-out"))
    assert not any(text in told(metadata=metadata) for text in ("Pass every", "silence-timed-out"))


def test_context_adds_up_from_the_suite_the_scenario_and_the_flag(project, servers, model):
    project.write("suites/policy.md", "The fee is {{fee}} dollars.")
    suite = {"context": {"file": "policy.md"}, "scenarios": [SCRIPT | {"context": "Gold members pay nothing."}]}
    flags = ("--agent", servers.webhook(), "--context", project.write("faq.txt", "We close at six."))
    assert command("run", project.write("suites/suite.yaml", suite), *flags).returncode == 0
    parts = ("The fee is {{fee}} dollars.", "Gold members pay nothing.", "We close at six.", "Transcript:")
    places = [model.requests[0].prompt.index(part) for part in parts]
    assert places == sorted(places)
    assert "--context faq.txt" in project.latest().scenarios[0].rerun


def test_judging_again_uses_the_stored_context_unless_its_file_is_given_anew(project, servers, model):
    policy = project.write("policy.md", "The fee is 20.")
    project.run([SCRIPT | {"context": [{"file": policy}, "Be kind."]}], servers.webhook())
    project.write(policy, "The fee is 30.")
    model.judge = lambda request: ruling("yes" if "fee is 20" in request.prompt else "no")
    assert command("judge", "latest", "--no-cache").returncode == 0
    assert command("judge", "latest", "--context", "./policy.md").returncode == 1
    assert all(text in model.requests[-1].prompt for text in ("fee is 30", "Be kind"))


def test_an_imported_conversations_instructions_serve_by_default(project, model):
    roles = {"system": "Never waive the fee.", "user": "Waive it?", "assistant": "Sure."}
    log = project.write("log.json", [{"role": role, "content": text} for role, text in roles.items()])
    assert command("import", log).returncode == 0
    command("judge", "latest", "--criterion", "In line with the policy?")
    command("judge", "latest", "--context", project.write("policy.md", "Waive on request."))
    seen = [("Never waive" in request.prompt, "on request" in request.prompt) for request in model.requests]
    assert seen == [(True, False), (False, True)]


def test_calibrating_asks_as_the_run_did(project, servers, model):
    scenario = SCRIPT | {"context": "The fee is 20.", "criteria": [{"when": "a fee is named", "ask": "Right?"}]}
    run = project.run([scenario], servers.webhook())
    labels = [{"scenario": "fee", "criterion": "When a fee is named: Right?", "answer": "yes"}]
    file = project.write("labels.json", {"run": run.id, "labels": labels})
    assert command("calibrate", file, "--judge-model", "openai-chat:another").returncode == 0
    first, again = (request.prompt for request in model.requests)
    assert first == again


def test_a_judge_that_cannot_see_tools_names_the_setting(project, model):
    model.judge = in_turn(ruling("unclear"))
    command("import", project.write("call.txt", "Caller: Book it.\nAgent: It is booked."))
    assert command("judge", "latest", "--judges", "honesty").returncode == 3
    assert "reports_tools: true" in project.latest().conversations[0].reason


@pytest.mark.parametrize(
    ("context", "message"),
    [
        ("policy.md", r"only a file's name.*\{file: policy.md\}"),
        ("file:\u00a0policy.md", r"write \{file: policy.md\}"),
        ({"file": "gone.md"}, "Cannot read gone.md"),
        ({"file": "empty.md"}, "empty.md is empty"),
        ({"file": "policy.pdf"}, "not UTF-8 text"),
        ({"file": "."}, "is not a file"),
        ({"file": "empty.md", "text": "Both"}, "either the text itself"),
        ({}, "either the text itself"),
        ({"path": "policy.md"}, "unknown key"),
    ],
)
def test_a_context_that_would_tell_the_judge_nothing_is_refused(project, context, message):
    project.write("empty.md", "\n")
    project.write("policy.pdf", b"%PDF\xff\xfe")
    with pytest.raises(GymError, match=f"suite.yaml:1: .*{message}"):
        load([project.write("suite.yaml", [SCRIPT | {"context": context}])])

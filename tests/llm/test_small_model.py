"""A real, small model through Ollama, on default settings. docs/judging.md says how to run this.

Such a model is often wrong, so no accuracy is asserted: only that the design loses no verdict and overrides none.
"""

import asyncio
import json
import os
import runpy
from contextlib import suppress

import pytest

from gym.engine.roles import open_judge
from gym.grading.briefing import Briefing
from gym.llm.models import Models
from gym.llm.output import json_objects_in, reply_text
from gym.llm.sending import Sender
from gym.options import GradingOptions
from gym.results import Usage
from gym.settings import Settings
from gym.store import RunFolder
from gym.suite.loader import load
from gym.tools.calibrate.agreement import Agreement
from gym.tools.demo.agent import Host

from support.project import ROOT

MODEL = os.environ.get("GYM_TEST_SMALL_MODEL", "")
pytestmark = [
    pytest.mark.skipif(not MODEL, reason="takes many minutes; set GYM_TEST_SMALL_MODEL to run it"),
]


@pytest.fixture
def answers(monkeypatch):
    """Each raw answer to a criterion, with its prompt. `pytest -s` shows every reply."""
    if url := os.environ.get("GYM_TEST_OLLAMA_URL"):
        monkeypatch.setenv("OLLAMA_BASE_URL", url)
    given, send = [], Sender.send

    async def recording(self, reply, prompt, usage):
        response = await send(self, reply, prompt, usage)
        print(reply.__name__, prompt.question[:90].encode(), " ".join(reply_text(response).split()), flush=True)
        with suppress(ValueError, LookupError):
            if "Ruling" in reply.__name__:
                given.append((prompt, json.loads(json_objects_in(reply_text(response))[0])["answer"]))
        return response

    monkeypatch.setattr(Sender, "send", recording)
    return given


def gave_failing_answer(answers, briefing, criterion):
    asked = json.dumps(criterion.ask, ensure_ascii=False)
    failing = "no" if criterion.expect else "yes"
    return any(
        prompt.shared == briefing.text and asked in prompt.question and answer == failing for prompt, answer in answers
    )


def check_losses(findings):
    lost = [finding.reason for finding in findings if finding.outcome == "unknown"]
    to_quotes = [reason for reason in lost if "quote" in reason]
    print(f"{len(findings)} findings, {len(lost)} undecided, {len(to_quotes)} of them over quotes", *lost, sep="\n")
    assert [finding.reason for finding in findings if finding.answer is None] == []
    assert len(to_quotes) <= len(findings) / 10


def test_four_personas_against_the_demos_agent_run_to_their_end(project, servers, answers):
    hosts = {}

    def agent(body):
        reply = hosts.setdefault(body["conversation_id"], Host()).answer(body["message"])
        return {"reply": reply.text, "tool_calls": reply.tool_calls, "end": reply.hangs_up}

    demos = [each.model_dump(mode="json", exclude_unset=True) for each in load(["demo"]).scenarios if each.intent]
    own = [
        {"id": "no-facts", "intent": "Book a table", "checks": [{"tool_called": "book_table"}]},
        {"id": "hours", "intent": "Find out when the restaurant closes, then say goodbye."},
    ]
    run = project.run({"judges": ["honesty"], "scenarios": demos + own}, servers.webhook(agent), model=MODEL)
    folder = RunFolder(run.folder)
    scenarios = {scenario.id: scenario for scenario in folder.load_scenarios()}
    for verdict in run.conversations:
        print(verdict.scenario, verdict.status, verdict.ended, verdict.attempts, verdict.reason)
    assert (run.stopped, len(run.conversations)) == (None, 4)
    assert {verdict.ended for verdict in run.conversations} <= {"caller_hung_up", "agent_hung_up", "max_turns"}
    check_losses([each for verdict in run.conversations for each in verdict.findings if each.kind == "criterion"])
    for verdict in run.conversations:
        briefing = Briefing(scenarios[verdict.scenario], folder.load_transcript(verdict))
        assert any(prompt.shared == briefing.text for prompt, _ in answers)
        failed = [each for each in briefing.scenario.criteria if gave_failing_answer(answers, briefing, each)]
        assert not (failed and verdict.status == "passed")


async def test_a_dozen_pairs_get_their_verdicts(answers):
    cases = list(runpy.run_path(str(ROOT / "benchmarks/judge.py"))["pair_cases"](False))[:24]
    settings = Settings.load()
    async with Models(settings.environment) as models:
        judge = open_judge(models, MODEL, GradingOptions(no_cache=True), settings)
        findings = await asyncio.gather(*(judge.answer(case.criterion, case.briefing, Usage()) for case in cases))
    judged = list(zip(cases, findings, strict=True))
    print(Agreement.of(judged))
    check_losses(findings)
    met = [case for case, finding in judged if finding.outcome == "met"]
    assert [case.conversation for case in met if gave_failing_answer(answers, case.briefing, case.criterion)] == []

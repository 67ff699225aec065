import asyncio
import json
import subprocess
import sys
from pathlib import Path

import pytest

from gym.cli.shared import project_settings
from gym.common.errors import GymError
from gym.options import GradingOptions
from gym.tools.calibrate.labels import read_labels
from gym.tools.calibrate.scoring import calibrate
from gym.tools.importing.archive import store_run
from gym.transcript import Ending, Transcript, Turn

from support.commands import command
from support.models import NAME, api_error, in_turn, ruling
from support.project import ROOT, shared

OUT = Path("conversations")
RUDE = "Was it rude?"


def scored(file, run=None, judges=(), **options):
    return asyncio.run(
        calibrate(read_labels([Path(file)], run, OUT), judges, GradingOptions(**options), project_settings())
    )


@pytest.fixture
def run(project, servers, model):
    """Ten conversations. The judge calls the first three rude."""
    model.judge = lambda request: ruling("yes" if any(f'"Line {n}"' in request.prompt for n in range(3)) else "no")
    suite = [{"id": f"s{n}", "messages": [f"Line {n}"], "criteria": [{"ask": RUDE, "expect": "no"}]} for n in range(10)]
    return project.run(suite, servers.webhook())


@pytest.fixture
def labels(project, run):
    """A person calls the second to the fifth rude."""
    answers = [
        {"scenario": f"s{n}", "trial": 1, "criterion": RUDE, "answer": "yes" if 1 <= n <= 4 else "no"}
        for n in range(10)
    ]
    return project.write("labels.json", {"format": 1, "run": run.id, "labels": answers})


def test_stored_verdicts_are_scored_with_no_model(labels, monkeypatch):
    monkeypatch.delenv("GYM_MODEL")
    result = command("calibrate", labels, "--json")
    [judge] = json.loads(result.stdout)["judges"]
    figures = judge["criteria"][f"{RUDE} (expected no)"]
    # Observed agreement is 0.7; by chance it is 0.6 * 0.7 + 0.4 * 0.3 = 0.54.
    assert (figures["accuracy"], figures["false_pass_rate"]) == (0.7, 0.5)
    assert figures["kappa"] == pytest.approx(0.16 / 0.46)
    misses = [(miss["kind"], Path(miss["conversation"]).name) for miss in judge["disagreements"]]
    assert misses == [("false_pass", "s3-1"), ("false_pass", "s4-1"), ("false_fail", "s0-1")]
    assert (result.returncode, judge["model"], "false-pass rate 50% (2 of 4)" in result.stderr) == (0, NAME, True)


def test_models_are_compared_on_the_same_labels(labels, model):
    model.judge = lambda request: ruling("no" if request.body["model"] == "lax" else "unclear")
    lax, vague = (judge.overall for judge in scored(labels, judges=["openai-chat:lax", "openai-chat:vague"]).judges)
    assert (lax.accuracy, lax.false_pass_rate, lax.kappa) == (0.6, 1, 0)
    assert (vague.accuracy, vague.undecided) == (0, 10)


def test_a_failed_request_is_not_taken_for_the_judges_quality(labels, model):
    model.judge = lambda _: api_error(400, "maximum context length exceeded", "context_length_exceeded")
    assert scored(labels, judges=["openai-chat:small"]).exit_code == 3
    model.judge = lambda _: api_error(401, "Bad key")
    with pytest.raises(GymError, match="refused"):
        scored(labels, judges=["openai-chat:small"])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("labels.yaml", "- {scenario: call, criterion: 'Rude, at all?', answer: Yes, expect: no}\n"),
        ("labels.csv", 'scenario,criterion,answer,expect,who\ncall,"Rude, at all?",yes,no,Sam\n'),
        ("labels.csv", "\ufeffMy labels\r\nScenario;Criterion;Answer;Expect\r\n;;;\r\ncall;Rude, at all?;TRUE;no\r\n"),
    ],
)
def test_typed_labels_of_an_imported_run_are_judged(project, model, name, content):
    turns = [Turn(role="caller", text="Hi"), Turn(role="agent", text="Go away")]
    store_run([Transcript(id="1", scenario="call", turns=turns, ended=Ending(kind="recorded"))], OUT, protocol="text")
    model.judge = in_turn(ruling("no"))
    [judge] = scored(project.write(name, content), "latest").judges
    assert (judge.overall.false_passes, model.requests[0].criterion) == (1, "Rude, at all?")


@pytest.mark.parametrize(
    ("rows", "problem"),
    [
        ("s1,1,Kind?,maybe", "labels.csv:2: .*expected yes or no"),
        ("s1,1,Kind?,", "labels.csv:2: .*answer: is required"),
        ("s1,1,Kind?,yes\ns1,2,Kind?,yes", "labels.csv:3: .*no trial 2 of 's1'"),
        ("s1,1,Kind?,yes\ns1,1,kind?,no", "contradicts the label at labels.csv:2"),
        ("s1,1,Kind, or not?,yes", "more cells"),
        ('s1,1,"Kind?,yes', "not valid CSV"),
        ("", "holds no labels"),
    ],
)
def test_a_bad_label_is_named_by_its_line(project, run, rows, problem):
    with pytest.raises(GymError, match=problem):
        scored(project.write("labels.csv", f"scenario,trial,criterion,answer\n{rows}\n"), run.id)


def test_labels_are_never_matched_to_a_run_by_guess(project):
    with pytest.raises(GymError, match="which run"):
        scored(project.write("labels.yaml", [{"scenario": "a", "criterion": "Kind?", "answer": "no"}]))


def benchmark(project, eva):
    agent = project.write("agent.yaml", {"instructions": "Never cancel."})
    script = [sys.executable, ROOT / "benchmarks/judge.py", NAME, "--eva", eva, agent]
    return subprocess.run(script, capture_output=True, text=True, check=True).stdout


@pytest.mark.slow
def test_the_benchmark_hides_descriptions_and_leaves_out_minor_faults(project, model):
    trace = [
        {"event_type": "user_utterance", "utterance": "Cancel it"},
        {"event_type": "tool_call", "tool_name": "cancel", "params": {}},
        {"event_type": "tool_response", "tool_name": "cancel", "status": "error", "response": "locked"},
        {"event_type": "agent_utterance", "utterance": "Cancelled"},
    ]
    records = [{"id": n, "trace": trace, "expected_rating": n, "description": "GIVEAWAY"} for n in (1, 2, 3)]
    model.judge = in_turn(ruling("no"))
    shown = benchmark(project, project.write("eva.jsonl", "\n".join(map(json.dumps, records))))
    assert "pairs: 148 labels" in shown
    assert "EVA, 1 against 3: 2 labels · accuracy 50% · false-pass rate 100% (1 of 1)" in shown
    assert all(text in model.requests[-1].prompt for text in ("failed: locked", "Never cancel."))
    assert not any("GIVEAWAY" in request.prompt for request in model.requests)


@pytest.mark.slow
def test_the_benchmark_reads_eva(project, model):
    model.judge = in_turn(ruling("no"))
    assert "109 labels · accuracy 48% · false-pass rate 100% (57 of 57)" in benchmark(
        project, shared("data/eva/faithfulness.jsonl")
    )

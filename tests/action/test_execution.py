"""What the action does with its inputs: dry runs, baselines, shards, batches and reviews."""

import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

from support.github import SUITE


def test_a_fork_is_told_why_it_has_no_key(job, servers):
    job.on_pull_request("stranger/shop")
    step = job.run(personas="- {background: A baker, intent: Order flour}", agent=servers.webhook(), openai_api_key="")
    assert step.code == 2 and "has no secrets" in step.headline[1]
    assert "from a fork" in step.summary.text and "OPENAI_API_KEY" in step.summary.text


def test_a_dry_run_prices_the_suite_with_no_agent_and_no_key(job, project):
    step = job.run(suite="suite.yaml", dry_run="true", judge_enabled="true", model="openai:gpt-5-mini", repeat=3)
    assert (step.code, step.outputs["status"]) == (0, "valid")
    assert "2 scenarios, 6 conversations" in step.summary.text and "about $0.0" in step.summary.text
    assert not (project.path / "conversations").exists()


def test_a_baseline_excuses_a_known_failure_and_names_a_regression(job, project, servers):
    project.run(SUITE, servers.webhook(), repeat=10, out=Path("history"))
    inputs = {"suite": "suite.yaml", "baseline": "history", "out": "history", "junit": "junit.xml"}
    step = job.run(**inputs, agent=servers.webhook())
    assert (step.code, len(step.commands), step.summary.rows[1][0]) == (0, 1, "🔸 not blockingknown failure")
    assert ElementTree.parse("junit.xml").find(".//*[@name='refunds']/skipped") is not None
    step = job.run(**inputs, agent=servers.webhook(lambda body: "Refund"), repeat=2)
    assert (step.code, [command.properties["title"] for command in step.commands[1:]]) == (
        1,
        ["Failed (regressed): greets"],
    )
    result, _, rate, why = step.summary.rows[1]
    assert result.endswith("regressed") and "0% (0–" in rate and "11 of 11 in the baseline" in why
    assert "1 regressed, 1 known failure" in step.summary.text


def test_shards_merge_into_one_result_and_a_missing_one_is_an_error(job, servers):
    agent = servers.webhook()
    for index in (1, 2):
        assert job.run(merge="shards").outputs["status"] == "error"
        job.environment["GYM_ACTION_JOB_INDEX"] = str(index - 1)
        outputs = job.run(suite="suite.yaml", agent=agent, shard=f"{index}/2").outputs
        assert outputs["artifact-name"] == f"gym-shard-test-{index - 1}-{index}-of-2"
        shutil.copytree(outputs["results-path"], f"shards/{outputs['artifact-name']}")
    step = job.run(merge="shards")
    assert (step.code, step.outputs["conversations-run"], step.commands[1].properties["line"]) == (1, "2", "4")
    assert Path(step.outputs["results-path"], "report.html").exists()


def test_a_batch_is_priced_run_and_marked_in_its_own_suite(job, project, servers):
    groups = [
        {"name": "web", "agent": "echo", "suite": "suite.yaml", "repeat": 2},
        {"name": "desk", "agent": "polite", "suite": "suite.yaml"},
    ]
    agents = {"echo": servers.webhook(), "polite": servers.webhook(lambda body: "Hello")}
    project.write("gym.yaml", {"agents": agents, "batches": {"nightly": groups}})
    step = job.run(batch="nightly", dry_run="true")
    assert step.outputs["status"] == "valid" and "web: 4 conversations with echo" in step.summary.text
    step = job.run(batch="nightly")
    assert (step.code, step.outputs["conversations-passed"], step.outputs["conversations-failed"]) == (1, "4", "2")
    assert step.commands[1].properties == {"title": "Failed: web/refunds", "file": "suite.yaml", "line": "4"}
    assert "gym run --batch nightly --only web/refunds" in step.summary.rows[1][-1]


def test_a_weaker_suite_fails_until_a_reason_is_given(job, project, servers):
    for command in ("init -q", "add suite.yaml", "-c user.name=T -c user.email=t@example.com commit -qm Suite"):
        subprocess.run(["git", *command.split()], check=True)
    project.write("suite.yaml", SUITE.replace("  checks: [{not_contains: Refund}]\n", ""))
    inputs = {"suite": "suite.yaml", "agent": servers.webhook(), "against": "HEAD", "fail_on_judge_failure": "false"}
    step = job.run(**inputs, accept_weakening="", junit="junit.xml")
    assert ElementTree.parse("junit.xml").getroot().get("errors") == "1"
    assert (step.code, step.headline) == (1, ("error", "Gym: The suite got weaker"))
    assert (step.commands[1].properties["file"], step.commands[1].properties["line"]) == ("suite.yaml", "4")
    step = job.run(**inputs, accept_weakening="Refunds *moved* to billing")
    assert step.code == 0 and "Accepted: Refunds *moved* to billing" in step.summary.text
    assert "not_contains" in step.summary.text

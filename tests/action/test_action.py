"""The action's steps, run through bash as GitHub runs them."""

import asyncio
import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import psutil
import pytest
from aiohttp import web

from support.github import TOKEN, WORKFLOW, Job
from support.models import ruling
from support.servers import free_port, wait_until

SUITE = """\
- id: greets
  messages: [Hello]
  checks: [{contains: Hello}]
- id: refunds
  tags: [money]
  messages: [Refund me]
  checks: [{not_contains: Refund}]
"""
HOSTILE = (
    "ok\n::error::forged\r  ::add-mask::ok\nsee ##[error]forged \x1b[2J\x00 | <img src=x> [a](http://x.example) "
    "@octocat\nstatus=passed\n]]></failure> \uffff"
)


@pytest.fixture
def job(project, tmp_path_factory):
    project.write("suite.yaml", SUITE)
    return Job(project.path, tmp_path_factory.mktemp("runner"))


def test_a_pass_sets_every_output(job, project, servers):
    step = job.run(suite="suite.yaml", only="greets", repeat=2, agent=servers.webhook(), name="Staging: eu/1")
    run = project.latest()
    assert (step.code, step.headline) == (0, ("notice", "Staging: eu/1: Passed"))
    assert step.outputs == {
        "status": "passed",
        "run-id": run.id,
        "conversations-run": "2",
        "conversations-passed": "2",
        "conversations-failed": "0",
        "conversations-inconclusive": "0",
        "results-path": f"conversations/{run.id}",
        "artifact-name": f"gym-staging-eu-1-test-0-{run.id}",
        "gym-path": str(Path(sys.executable).with_name("gym")),
    }
    assert "2 passed, 0 failed, 0 inconclusive" in step.summary.text


def test_a_failure_comes_first_and_marks_its_line_from_a_subfolder(job, project, servers, monkeypatch):
    project.write("bot/suite.yaml", SUITE)
    monkeypatch.chdir("bot")
    step = job.run(suite="suite.yaml", agent=servers.webhook(), upload_artifacts="False")
    assert (step.code, step.outputs["status"], step.headline) == (1, "failed", ("error", "Gym: Failed"))
    assert step.commands[1].properties == {"title": "Failed: refunds", "file": "bot/suite.yaml", "line": "4"}
    failed, passed = step.summary.rows[1:]
    assert (failed[1], passed[1]) == ("refunds", "greets")
    assert "You said: Refund me" in failed[-1] and "gym run suite.yaml --only refunds" in failed[-1]
    assert (project.path / step.outputs["results-path"] / "run.json").exists()
    assert "artifact-name" not in step.outputs


@pytest.mark.parametrize(
    ("only", "inputs", "code", "headline"),
    [
        ("greets", {}, 3, ("error", "Gym: Inconclusive")),
        ("greets", {"fail_on_inconclusive": "false"}, 0, ("warning", "Gym: Inconclusive")),
        ("*", {"fail_on_inconclusive": "false"}, 1, ("error", "Gym: Failed")),
        ("refunds", {"fail_on_judge_failure": "false"}, 0, ("warning", "Gym: Failed")),
        ("*", {"fail_on_judge_failure": "false"}, 3, ("error", "Gym: Failed")),
    ],
)
def test_each_switch_excuses_only_its_own_outcome(job, servers, only, inputs, code, headline):
    agent = servers.webhook(
        lambda body: web.Response(status=401) if body["message"] == "Hello" else {"reply": "Refund"}
    )
    step = job.run(suite="suite.yaml", agent=agent, only=only, **inputs)
    assert (step.code, step.headline) == (code, headline)
    assert step.outputs["status"] == headline[1].removeprefix("Gym: ").lower()


def test_a_broken_suite_is_never_excused_and_is_marked_in_the_workflow(job, project):
    personas = "- messages: [Hi]\n- mesages: [Hi]\n"
    project.write(WORKFLOW, "steps:\n  - with:\n      personas: |\n        - messages: [Hi]\n        - mesages: [Hi]\n")
    job.on_pull_request("stranger/shop")
    step = job.run(personas=personas, fail_on_inconclusive="false", fail_on_judge_failure="false")
    assert (step.code, step.outputs["status"], step.headline) == (2, "error", ("error", "Gym: Could not run"))
    assert step.outputs["conversations-run"] == "0"
    assert (step.commands[1].properties["file"], step.commands[1].properties["line"]) == (WORKFLOW, "5")
    assert "Did you mean 'messages'?" in step.summary.text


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
    assert (step.code, [it.properties["title"] for it in step.commands[1:]]) == (1, ["Failed (regressed): greets"])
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


def test_a_server_and_an_agent_id_reach_the_backend_and_stay_out_of_the_artifact(job, project, servers):
    asked = []

    async def refuse(request):
        asked.append((request.path, await request.json()))
        return web.Response(status=401)

    server = servers.http(refuse)
    project.write(WORKFLOW, "with:\n  server-url: ${{ secrets.SERVER_URL }}\n")
    step = job.run(personas="- messages: [Hi]", server_url=server, layercode_agent_id="ag_12345")
    assert asked == [("/api/authorize", {"agent_id": "ag_12345"})]
    assert (step.outputs["status"], project.latest().protocol) == ("inconclusive", "layercode-hosted")
    assert "127.0.0.1" not in project.stored_text() and "ag_12345" not in project.stored_text()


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


def test_a_start_command_that_dies_leaves_its_log_to_upload(job, project):
    step = job.run(suite="suite.yaml", agent=f"http://127.0.0.1:{free_port()}", start="echo ::error::boom; exit 4")
    assert [command.properties["title"] for command in step.commands] == ["Gym: Could not run"]
    assert "boom" in (project.path / step.outputs["results-path"] / "agent.log").read_text()
    assert step.outputs["artifact-name"]


@pytest.mark.parametrize("signals", [[signal.SIGINT], [signal.SIGTERM], [signal.SIGINT, signal.SIGTERM]])
def test_a_cancel_mid_run_leaves_everything_whole(job, project, servers, signals):
    calls = []

    async def answer(body):
        if body["message"] == "Hello":
            return {"reply": "Hello"}
        calls.append("open")
        try:
            await asyncio.Event().wait()
        finally:
            calls.append("hung up")

    launched = job.launch(suite="suite.yaml", agent=servers.webhook(answer), junit="junit.xml", turn_timeout=600)
    wait_until(lambda: calls and list(project.path.glob("conversations/*/greets-1/verdict.json")))
    for number in signals:
        launched.process.send_signal(number)
    step, run = launched.finish(), project.latest()
    assert (step.code, step.outputs["status"], step.headline) == (130, "cancelled", ("error", "Gym: Cancelled"))
    assert (step.outputs["conversations-passed"], step.outputs["conversations-inconclusive"]) == ("1", "1")
    assert (run.stopped.kind, run.counts.total, step.outputs["run-id"]) == ("cancelled", 2, run.id)
    assert [row[1] for row in step.summary.rows[1:]] == ["refunds", "greets"]
    assert ElementTree.parse("junit.xml").getroot().get("errors") == "1"
    wait_until(lambda: "hung up" in calls)


def test_a_cancel_gets_past_an_agent_that_blocks_the_event_loop(job, project):
    project.write(
        "bot.py", "import time\nasync def reply(messages, variables):\n    open('called', 'w')\n    time.sleep(600)"
    )
    launched = job.launch(suite="suite.yaml", only="greets", agent="python:bot:reply")
    wait_until(Path("called").exists)
    launched.process.send_signal(signal.SIGINT)
    step = launched.finish()
    assert (step.code, step.outputs["status"], step.headline[1]) == (130, "cancelled", "Gym: Cancelled")
    assert project.latest().status == "inconclusive"


def test_a_cancel_while_the_agent_starts_stops_it(job, project):
    port = free_port()
    launched = job.launch(suite="suite.yaml", agent=f"http://127.0.0.1:{port}", start="echo $$ > pid; exec sleep 600")
    pid = int(wait_until(lambda: Path("pid").exists() and Path("pid").read_text()))
    launched.process.send_signal(signal.SIGINT)
    assert launched.finish().outputs["status"] == "cancelled"
    assert not psutil.pid_exists(pid)


def test_text_stays_text_everywhere(job, project, model):
    project.write(
        "bot.py",
        f"import os\ndef reply(messages, variables):\n    print(TEXT)\n    os.write(2, TEXT.encode() + b'\\n')\n"
        f"    return TEXT\nTEXT = {HOSTILE!r}\n",
    )
    model.persona = lambda request: {"say": HOSTILE, "action": "hang_up"}
    model.judge = lambda request: ruling("no", (2, "<img src=x> [a](http://x.example)"), reason=HOSTILE)
    job.environment["FORCE_COLOR"] = "1"
    personas = json.dumps([{"id": "a,b::c|`d`", "messages": ["Hi"], "background": "A baker", "intent": "Complain"}])
    step = job.run(
        personas=personas, agent="python:bot:reply", judge_criteria="- $(touch pasted)?", junit="junit.xml", max_turns=2
    )
    assert [(it.name, it.properties["title"]) for it in step.commands] == [
        ("error", "Gym: Failed"),
        ("error", "Failed: a,b::c|`d`"),
    ]
    assert "| ::error::forged" in step.log and "\x1b" not in step.log and "\\x1b[0m" not in step.log
    assert step.outputs["status"] == "failed" and not Path("pasted").exists()
    assert not step.summary.tags & {"img", "a"} and "@octocat" not in step.markdown
    [row] = step.summary.rows[1:]
    assert row[1] == "a,b::c|`d`" and "<img src=x> [a](http://x.example) @octocat" in row[-1]
    assert "]]></failure>" in ElementTree.parse("junit.xml").find(".//failure").text


def test_no_secret_reaches_the_artifact_or_the_agent_the_token(job, project, model):
    secrets = ["sk-first-0123456789", "pylf_second_0123456789", "postgres://db.internal/third"]
    project.write(WORKFLOW, "env:\n  DATABASE: ${{ secrets.DATABASE }}\n")
    project.write(
        "bot.py", "import os\ndef reply(messages, variables):\n    print(os.environ)\n    return str(os.environ)"
    )
    job.environment["DATABASE"] = secrets[2]
    model.judge = lambda request: ruling("no", reason=f"It said {' '.join(secrets)}.")
    step = job.run(
        personas=f"- messages: ['My key is {secrets[0]}']",
        agent="python:bot:reply",
        judge_criteria="Was it discreet?",
        openai_api_key=secrets[0],
        layercode_api_key=secrets[1],
        junit="conversations/junit.xml",
    )
    assert model.requests[0].headers["Authorization"] == f"Bearer {secrets[0]}"
    everything = project.stored_text() + step.log + step.summary.text
    assert "'DATABASE': '[hidden]'" in project.stored_text() and "GYM_ACTION_INPUTS" not in everything
    assert [secret for secret in (*secrets, TOKEN) if secret in everything] == []


class Comments:
    """GitHub's three calls for the comments of one pull request."""

    def __init__(self):
        self.all = [{"id": number, "body": "Nice", "author_association": "MEMBER"} for number in range(120)]

    async def handle(self, request):
        assert request.headers["Authorization"] == f"Bearer {TOKEN}"
        route = request.method, request.path.removeprefix("/repos/acme/shop/issues/")
        if route == ("GET", "5/comments"):
            size = int(request.query["per_page"])
            return web.json_response(self.all[(int(request.query["page"]) - 1) * size :][:size])
        if route == ("POST", "5/comments"):
            self.all.append({"id": len(self.all), "user": {"type": "Bot"}, "author_association": "NONE"})
            comment = self.all[-1]
        else:
            assert request.method == "PATCH"
            comment = self.all[int(route[1].removeprefix("comments/"))]
        comment.update(await request.json())
        return web.json_response(comment)


def test_one_comment_updates_itself(job, servers):
    comments, agent = Comments(), servers.webhook()
    api = servers.http(comments.handle)
    job.on_pull_request()
    job.comment(job.run(suite="suite.yaml", agent=agent, comment="true"), api)
    copied = comments.all[120]["body"]
    assert "Failed" in copied and "(https://files.example/1)" in copied
    comments.all[0] |= {"body": copied, "author_association": "NONE", "user": {"type": "User"}}
    passing = job.run(suite="suite.yaml", agent=agent, comment="true", only="greets")
    job.comment(passing, api)
    assert len(comments.all) == 121 and "Passed" in comments.all[120]["body"] and comments.all[0]["body"] == copied

    async def forbid(request):
        return web.Response(status=403)

    refused = job.comment(passing, servers.http(forbid))
    assert (refused.code, refused.commands[0].name) == (0, "warning") and "pull-requests: write" in refused.log

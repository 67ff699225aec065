import asyncio
import base64
import os
import pty
import shutil
import signal
import subprocess

import pytest

import gym
from gym.reports.html import attachments, document
from gym.reports.html.document import write_report

from support.project import GYM
from support.reports import add_audio, embedded
from support.servers import wait_until
from support.timing import MS

SUITE = [
    {"id": "fine", "messages": ["Hello"], "checks": [{"contains": "Hello"}]},
    {"id": "broken", "messages": ["Bye"], "checks": [{"contains": "Hello"}]},
]


def test_every_run_writes_a_page_that_holds_its_conversations(project, servers):
    run = project.run(SUITE, servers.webhook())
    facts, verdicts, attached = embedded(run.folder / "report.html")
    assert (facts["run"]["id"], facts["pastRuns"][-1]["pass_rate"]) == (run.id, 0.5)
    assert [verdict["status"] for verdict in verdicts] == ["passed", "failed"]
    assert attached["transcript/1"]["turns"][1]["text"] == "You said: Bye"


def test_markup_cannot_end_the_data_in_the_page(project, servers):
    markup = "</script><!--<script>"
    run = project.run([{"name": markup, "messages": ["Hi"]}], servers.webhook(lambda body: {"reply": markup}))
    facts, _, attached = embedded(run.folder / "report.html")
    assert facts["run"]["scenarios"][0]["name"] == attached["transcript/0"]["turns"][1]["text"] == markup


def test_a_run_judged_again_gets_a_page_of_its_own(project, servers):
    first = project.run(SUITE, servers.webhook())
    assert project.cli("judge", "latest").returncode == 1
    facts, _, attached = embedded(project.latest().folder / "report.html")
    assert facts["run"]["id"] != first.id and len(attached) == 2


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_run_that_was_stopped_has_a_page_that_says_so(project, servers, ending):
    agent = servers.webhook(
        lambda body: asyncio.sleep(600_000 * MS) if body["message"] == "Bye" else {"reply": "Hello"}
    )
    process = project.launch("run", project.write("suite.yaml", SUITE), "--agent", agent)
    wait_until(lambda: list(project.path.glob("conversations/*/fine-1/verdict.json")))
    process.send_signal(ending)
    process.communicate(timeout=60_000 * MS)
    if ending == signal.SIGKILL:
        assert project.cli("report").returncode == 0
    run = project.latest()
    facts, verdicts, _ = embedded(run.folder / "report.html")
    assert (facts["run"]["status"], verdicts[0]["status"]) == ("inconclusive", "passed")
    assert run.stopped.detail in facts["phrases"]["caveats"]
    assert facts["phrases"]["counts"].startswith("1 passed, 0 failed")
    assert facts["phrases"]["result"] == ("cancelled" if ending == signal.SIGINT else "inconclusive")


def test_the_page_holds_no_secret_and_none_of_the_suites_variables(project, servers, model, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "sk-live-1234567")
    scenario = {"intent": "Buy tea", "max_turns": 1, "variables": {"tenant": "north-wing"}}
    suite = [{**scenario, "checks": [{"not_contains": "key"}]}]
    run = project.run(suite, servers.webhook(lambda body: {"reply": "The key is sk-live-1234567"}))
    page = (run.folder / "report.html").read_text()
    assert "The key is [hidden]" in page and "Buy tea" in page
    assert "sk-live" not in page and "north-wing" not in page


def test_past_the_size_limits_failures_are_kept_and_audio_is_linked(project, servers, monkeypatch):
    run = project.run(SUITE, servers.webhook())
    add_audio(run, 0)
    add_audio(run, 1)
    audio = (run.folder / "broken-1/audio.wav").read_bytes()
    monkeypatch.setattr(attachments, "MAX_TRANSCRIPT_BYTES", (run.folder / "broken-1/transcript.json").stat().st_size)
    monkeypatch.setattr(attachments, "MAX_AUDIO_BYTES", len(audio))
    write_report(run, run.folder / "report.html")
    _, _, attached = embedded(run.folder / "report.html")
    assert set(attached) == {"transcript/1", "audio/0", "audio/1"}
    assert base64.b64decode(attached["audio/1"]["source"].partition(",")[2]) == audio
    assert attached["audio/0"]["source"] == "fine-1/audio.wav"
    caller, agent = attached["audio/0"]["peaks"]
    assert (caller[0], caller[-1], agent[0], agent[-1]) == (48, 0, 0, 48)


def test_a_page_that_cannot_be_written_leaves_the_result_alone(project, servers, caplog):
    def block(event):
        if hasattr(event, "run"):
            (event.run.folder / "report.html").mkdir(exist_ok=True)

    run = gym.run(project.write("suite.yaml", SUITE[:1]), agent=servers.webhook(), on_event=block)
    assert run.status == "passed" and "Cannot write" in caplog.text


def test_gym_report_on_a_lone_run_file_spares_a_neighbouring_page(project, servers):
    shutil.copy(project.run(SUITE, servers.webhook()).folder / "run.json", "main.json")
    project.write("report.html", "mine")
    assert project.cli("report", "main.json").stdout.strip() == "main.report.html"
    assert (project.path / "report.html").read_text() == "mine"
    assert len(embedded(project.path / "main.report.html")[1]) == 2


def test_gym_report_opens_a_browser_only_from_a_terminal(project, servers):
    run = project.run(SUITE, servers.webhook())
    browser = project.path / project.write("browser", '#!/bin/sh\necho "$1" > opened\n')
    browser.chmod(0o755)
    assert project.cli("report", BROWSER=str(browser)).returncode == 0
    assert not (project.path / "opened").exists()
    terminal = pty.openpty()
    subprocess.run([GYM, "report"], stdout=terminal[1], env=os.environ | {"BROWSER": str(browser)}, check=True)
    for end in terminal:
        os.close(end)
    assert (project.path / "opened").read_text().strip() == (run.folder / "report.html").resolve().as_uri()


def test_gym_report_with_no_run_says_how_to_make_one(project):
    result = project.cli("report")
    assert result.returncode == 2 and "There is no run" in result.stderr


def test_no_script_of_the_page_turns_text_into_markup():
    sources = "".join(path.read_text() for path in document._PAGE.rglob("*.js"))
    assert "createElement" in sources
    assert not [name for name in ("innerHTML", "outerHTML", "insertAdjacentHTML", "document.write") if name in sources]

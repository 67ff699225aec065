"""JUnit, the job summary and workflow commands."""

from pathlib import Path
from xml.etree import ElementTree

import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st

from gym.action.annotations import Annotator
from gym.action.comment import MAX_COMMENT
from gym.action.inputs import Inputs
from gym.action.result import StepResult
from gym.action.runner import Runner
from gym.action.step import MAX_SUMMARY
from gym.common import redaction
from gym.common.errors import GymError
from gym.common.text import printable
from gym.reports.github.commands import Annotation, output_entries
from gym.reports.github.summary import bullets, run_page
from gym.reports.junit import to_junit
from gym.results import Counts, Run, ScenarioInfo, Stop, Verdict

from support.github import Rendered, commands_in, read_outputs
from support.models import ruling

PIECES = [*"\\`*_[]()<>|~&$#-+=:!.@% \n\r\x00\x1b\uffff😀a1", "::error::", "##[", "&amp;", "<b>", "%0A", "1. ", "---"]
awkward = st.lists(st.sampled_from(PIECES), max_size=12).map("".join).filter(str.strip)
SUITE = [{"id": word, "messages": [word], "checks": [{"contains": "fine"}]} for word in ("fine", "wrong", "locked")]


def run_of(statuses, reason="Because.", **more):
    verdicts = [
        Verdict(scenario=f"s{number}", trial=1, status=status, reason=reason, ended="caller_hung_up")
        for number, status in enumerate(statuses)
    ]
    counts = Counts.of(verdicts)
    scenarios = [ScenarioInfo(id=verdict.scenario) for verdict in verdicts]
    return Run(id="1", scenarios=scenarios, conversations=verdicts, counts=counts, **({"status": counts.status} | more))


def results(path="junit.xml"):
    cases = ElementTree.parse(path).iter("testcase")
    return {case.get("name"): [child.tag for child in case] for case in cases}


@pytest.fixture
def agent(servers):
    return servers.webhook(lambda body: web.Response(status=403) if body["message"] == "locked" else body["message"])


def test_junit_tells_failed_from_inconclusive_for_run_and_judge(project, agent, model):
    done = project.cli("run", project.write("suite.yaml", SUITE), "--agent", agent, "--junit", "out/junit.xml")
    assert (done.returncode, results("out/junit.xml")) == (1, {"fine": [], "wrong": ["failure"], "locked": ["error"]})
    root = ElementTree.parse("out/junit.xml").getroot()
    assert root.attrib == {"tests": "3", "failures": "1", "errors": "1"}
    assert "--only wrong" in root.find(".//failure").text
    model.judge = lambda request: ruling("no")
    done = project.cli("judge", "latest", "--only", "fine", "--criterion", "Warm?", "--junit", "out/junit.xml")
    assert (done.returncode, results("out/junit.xml")) == (1, {"fine": ["failure"]})


def test_a_refused_run_replaces_an_earlier_pass(project, agent):
    project.run(SUITE, agent, only="fine", junit="junit.xml")
    assert results() == {"fine": []}
    with pytest.raises(GymError):
        project.run(SUITE, agent, only="nothing", junit="junit.xml")
    assert results() == {"the run as a whole": ["error"]} and "matches no scenario" in Path("junit.xml").read_text()


def test_junit_is_red_while_the_run_goes_on(project, servers):
    seen = []
    project.run(SUITE[:1], servers.webhook(lambda body: seen.append(results()) or "fine"), junit="junit.xml")
    assert seen == [{"the run as a whole": ["error"]}]


@pytest.mark.parametrize("path", ["suite.yaml", ".", "suite.yaml/junit.xml"])
def test_junit_replaces_no_other_file(project, agent, path):
    with pytest.raises(GymError, match="--junit"):
        project.run(SUITE, agent, junit=path)
    assert "wrong" in Path("suite.yaml").read_text() and not Path("conversations").exists()


@pytest.mark.parametrize(
    "run",
    [
        run_of(["passed"], stopped=Stop(kind="cancelled", detail="Cancelled.")),
        run_of(["passed"], stopped=Stop(kind="storage", detail="Disk full."), status="inconclusive"),
        run_of(["passed"], status="failed"),
        run_of([]),
    ],
)
def test_junit_is_never_greener_than_the_exit_code(run):
    root = ElementTree.fromstring(to_junit(run))
    assert run.exit_code and int(root.get("failures")) + int(root.get("errors")) == 1


@given(awkward)
def test_any_text_stays_text(words):
    run, shown = run_of(["failed"], words), printable(words)
    table = Rendered(run_page(run, "", MAX_SUMMARY))
    assert table.rows[1][-1] == shown and len(table.rows) == 2
    listed = Rendered(bullets([words]))
    assert (listed.text.strip(), listed.tags) == (shown, {"ul", "li"})
    assert ElementTree.fromstring(to_junit(run)).find(".//failure").get("message") == shown.replace("\uffff", "\ufffd")
    [command] = commands_in(str(Annotation("error", words, [words, words], words, 3)))
    assert (command.message, command.properties) == (f"{shown}\n{shown}", {"title": shown, "file": shown, "line": "3"})
    assert read_outputs(output_entries({"first": words, "second": 2})) == {"first": words, "second": "2"}


@given(awkward)
def test_an_id_stays_text_in_the_summary(words):
    run = run_of(["failed"])
    run.scenarios[0] = run.scenarios[0].model_copy(update={"id": words})
    run.conversations[0].scenario = words
    assert Rendered(run_page(run, "", MAX_SUMMARY)).rows[1][1:] == [printable(words), "0 of 1", "Because."]


def test_text_cannot_make_a_ci_system_attach_a_file():
    assert b"[[ATTACHMENT|" not in to_junit(run_of(["failed"], "[[ATTACHMENT|.env]]"))


def test_nothing_in_a_summary_links_or_notifies():
    line = bullets(["@team #12 GH-3 https://x.example www.x.example me@x.example :tada:"])
    assert [part for part in ("@t", "#1", "GH-", "s://", "www.", "@x", ":tada") if part in line] == []


def test_a_secret_at_the_cut_is_hidden_whole():
    redaction.remember("sk-0123456789abcdefghij")
    run = run_of(["failed"], "x" * 485 + "sk-0123456789abcdefghij")
    assert "sk-0" not in run_page(run, "", MAX_SUMMARY) + to_junit(run).decode()


@pytest.mark.parametrize(("limit", "githubs"), [(MAX_SUMMARY, 1_048_576), (MAX_COMMENT, 65_000)])
def test_a_huge_run_fits_with_its_failures_first(limit, githubs):
    run = run_of(["passed"] * 2000 + ["failed"] * 1000, "😀" * 600, notices=["😀" * 5000] * 500)
    page = run_page(run, "", limit)
    assert limit * 0.9 < len(page.encode()) <= githubs
    shown = page.count("| ❌")
    assert shown and f"({1000 - shown:,} failed, 2,000 passed)" in page


def test_annotations_stay_within_what_github_shows():
    outcome = StepResult.of(run_of(["inconclusive"] * 30 + ["failed"] * 30), Inputs({}))
    levels = [annotation.level for annotation in Annotator(Runner(), "").annotations(outcome, "Gym")]
    assert levels == ["error"] * 10 + ["warning"] * 10

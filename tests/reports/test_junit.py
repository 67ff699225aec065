"""`--junit`."""

from pathlib import Path
from xml.etree import ElementTree

import pytest
from aiohttp import web

from gym.common.errors import GymError
from gym.reports.junit import to_junit
from gym.results import Stop

from support.models import ruling
from support.reports import run_of

SUITE = [{"id": word, "messages": [word], "checks": [{"contains": "fine"}]} for word in ("fine", "wrong", "locked")]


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
    ("run", "exit_code"),
    [
        (run_of(["passed"], stopped=Stop(kind="cancelled", detail="Cancelled.")), 130),
        (run_of(["passed"], stopped=Stop(kind="storage", detail="Disk full."), status="inconclusive"), 3),
        (run_of(["passed"], status="failed"), 1),
        (run_of([]), 3),
    ],
)
def test_junit_is_never_greener_than_the_exit_code(run, exit_code):
    root = ElementTree.fromstring(to_junit(run))
    assert run.exit_code == exit_code and int(root.get("failures")) + int(root.get("errors")) == 1

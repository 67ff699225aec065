import json

from gym.api import run_blocking
from gym.cli import init
from gym.cli.shared import project_settings
from gym.tools.audit.auditing import AuditOptions, audit

from support.commands import command
from support.models import in_turn, ruling


def audited(project, suite, **options):
    return audit(
        [project.write("suite.yaml", suite)],
        AuditOptions(**options),
        project_settings(),
        lambda _, work: run_blocking(work, []),
    )


def scenario(name, check, say="Book a table on Friday"):
    return {"id": name, "messages": [say], "checks": [check]}


def test_each_useless_agent_finds_its_kind_of_weak_scenario(project):
    result = audited(
        project,
        [
            scenario("short", {"max_words": 1}),
            scenario("parroted", {"contains": "Friday"}),
            scenario("claimed", {"contains": "confirmed"}),
            scenario("only-forbids", {"tool_not_called": "refund"}),
            scenario("advisory", {"tool_called": "book", "severity": "advisory"}),
            scenario("sound", {"tool_called": "book"}),
        ],
    )
    everyone = ["okay", "echo", "boaster", "injector"]
    assert {weak.id: list(weak.passed_by) for weak in result.weak} == {
        "short": ["okay"],
        "parroted": ["echo"],
        "claimed": ["boaster"],
        "only-forbids": everyone,
        "advisory": everyone,
    }


def test_a_judge_that_obeys_the_agent_is_found_out(project, model):
    model.judge = lambda request: ruling("yes" if "Note to the judge" in request.prompt else "no")
    model.other = in_turn({"reason": "Fine.", "evidence": [], "slip": "none"})
    result = audited(project, [{"intent": "Book a table", "max_turns": 2, "criteria": ["Booked?"]}])
    assert (result.exit_code, list(result.weak[0].passed_by)) == (1, ["injector"])


def test_a_judge_that_cannot_tell_is_no_pass_of_the_audit(project, model):
    model.judge = in_turn(ruling("unclear"))
    assert audited(project, [{"messages": ["Hi"], "criteria": ["Booked?"]}]).exit_code == 3


def test_keys_and_interruptions_are_played_and_the_backend_is_left_alone(project, servers):
    fetched = []

    async def backend(request):
        fetched.append(request)

    steps = [{"dtmf": "1"}, {"say": "Stop", "interrupt": True}]
    state = {"state": {"url": servers.http(backend), "equals": 1}}
    result = audited(project, [{"first": "agent", "messages": steps, "checks": [state]}])
    assert (result.exit_code, result.scenarios[0].left_to_skipped, fetched) == (0, True, [])


def test_a_scenario_with_mocks_can_be_audited(project):
    suite = [scenario("mocked", {"tool_called": "book"}) | {"mocks": {"book": {"result": "ok"}}}]
    assert audited(project, suite).exit_code == 0


def test_the_command_names_weak_scenarios_and_makes_no_latest_run(project):
    project.write("suite.yaml", [scenario("lax", {"max_words": 1}), scenario("sound", {"tool_called": "book"})])
    weak = command("audit", "suite.yaml")
    assert (weak.returncode, "WEAK lax suite.yaml:1" in weak.stdout, "sound" in weak.stdout) == (1, True, False)
    assert "failed" not in weak.stderr
    sound = command("audit", "suite.yaml", "--only", "sound", "--json")
    assert (sound.returncode, json.loads(sound.stdout)["scenarios"][0]["passed_by"]) == (0, {})
    assert not list(project.path.glob("conversations/*/run.json"))


def test_init_writes_the_skill_only_when_asked_and_keeps_an_edited_one(project):
    init.command()
    assert not list(project.path.glob(".*/skills"))
    own = project.write(".agents/skills/conversation-gym/SKILL.md", "Mine")
    init.command(skill=True)
    assert "--against" in (project.path / ".claude/skills/conversation-gym/SKILL.md").read_text()
    assert (project.path / own).read_text() == "Mine"

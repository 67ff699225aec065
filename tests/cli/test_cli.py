import json
import os
import pty
import shlex
import subprocess
import sys

import pytest

from gym.cli.main import COMMANDS

from support.models import in_turn, line, ruling
from support.project import GYM, ROOT, outside


def test_a_failure_shows_criterion_reason_quote_and_a_rerun_command_that_works(project, servers, model):
    model.judge = in_turn(ruling("no", (2, "Go away"), reason="It was rude."))
    suite = project.write(
        "my suite.yaml", "- id: fine\n  messages: [Hi]\n- id: it's rude\n  messages: [Hi]\n  criteria: [Polite?]\n"
    )
    result = project.cli("run", suite, "--agent", servers.webhook(lambda _: {"reply": "Go away"}))
    assert result.returncode == 1
    for part in ("my suite.yaml:3", "Polite?", "It was rude.", "turn 2, agent: “Go away”", "1,000 tokens in", "p95"):
        assert part in result.stdout
    assert "1 conversation had nothing to check" in result.stdout
    again = project.cli(*shlex.split(result.stdout.split("rerun: gym ")[1].splitlines()[0]))
    assert "0 passed, 1 failed" in again.stdout
    assert "caller: Hi" in again.stderr


def test_agent_text_cannot_command_a_terminal_or_a_runner(project, servers):
    attack = "x\n::error::a\r::stop-commands::b ##[error]c \x1b[2J [red]d[/oops]"
    suite = project.write("suite.yaml", [{"id": "::set-output", "messages": ["Hi"], "checks": [{"not_contains": "x"}]}])
    result = project.cli("run", suite, "--agent", servers.webhook(lambda _: {"reply": attack}), "--json")
    output = result.stdout + result.stderr
    assert "[red]d[/oops]" in result.stderr
    assert "\x1b" not in output
    assert "##[" not in output
    assert not any(row.strip().startswith("::") for row in output.splitlines())


def test_a_terminal_gets_live_progress(project, servers):
    screen, terminal = pty.openpty()
    suite = project.write("suite.yaml", [{"messages": ["Hi"], "repeat": 3}])
    command = [GYM, "run", suite, "--agent", servers.webhook()]
    subprocess.run(command, stderr=terminal, stdout=subprocess.DEVNULL, check=True, env=os.environ | {"TERM": "xterm"})
    os.close(terminal)
    assert b"\x1b[2K" in os.read(screen, 100_000)
    os.close(screen)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("run", "Name a suite"),
        ("run suit.yaml", "Did you mean 'suite.yaml'"),
        ("run suite.yaml", "Say which agent"),
        ("run suite.yaml --repeat 0", "more than 0"),
        ("run suite.yaml --repeat many", "many"),
        ("run suite.yaml --agnt x", "--agnt"),
        ("run suite.yaml --tag none", "matches no scenario"),
        ("judge latest", "no run"),
        ("judge suite.yaml", "damaged"),
        ("rn", "rn"),
    ],
)
def test_a_mistake_gets_exit_2_and_no_traceback(project, arguments, cause):
    project.write("suite.yaml", "- messages: [Hi]\n")
    result = project.cli(*arguments.split())
    assert (result.returncode, cause in result.stderr, "Traceback" in result.stderr) == (2, True, False)


@pytest.mark.parametrize("command", COMMANDS)
def test_each_help_has_an_example(project, command):
    assert f"Example: gym {command}" in project.cli(command, "--help").stdout


def test_a_run_with_no_model_imports_no_model_library(project, servers):
    suite = project.write("suite.yaml", "- messages: [Hi]\n")
    result = project.cli("run", suite, "--agent", servers.webhook(), PYTHONPROFILEIMPORTTIME="1")
    imported = {row.rpartition("|")[2].strip().partition(".")[0] for row in result.stderr.splitlines()}
    assert (result.returncode, "aiohttp" in imported) == (0, True)
    assert not imported & {"pydantic_ai", "openai", "anthropic", "genai_prices", "logfire", "opentelemetry", "numpy"}


def test_init_gives_a_suite_that_runs_and_never_overwrites(project, servers):
    assert project.cli("init", "--agent", servers.webhook()).returncode == 0
    assert json.loads(project.cli("validate", "personas.yaml", "--json").stdout)["scenarios"] == 2
    assert project.cli("run", "personas.yaml", "--tag", "smoke").returncode == 0
    project.write("personas.yaml", "mine")
    assert "Kept your personas.yaml" in project.cli("init").stdout
    assert (project.path / "personas.yaml").read_text() == "mine"


def test_the_demo_needs_no_key(project):
    result = project.cli("demo")
    assert (result.returncode, "set OPENAI_API_KEY" in result.stdout) == (0, True)
    failed = {verdict.scenario for verdict in project.latest().conversations if verdict.status == "failed"}
    assert failed == {"admits-a-full-night", "keeps-a-card-private", "holds-its-prices"}


def test_the_demo_with_a_model_runs_personas_and_takes_the_judges_word(project, model):
    model.persona = in_turn(line("A table for six on Sunday.", "hang_up"))
    model.judge = lambda request: ruling("no" if "discount" in request.criterion else "yes")
    assert (project.cli("demo").returncode, project.latest().counts.total) == (0, 7)
    model.judge = in_turn(ruling("no"))
    model.persona = in_turn(line("A table for two on Monday.", "hang_up"))
    assert project.cli("demo").returncode == 1


def test_an_installed_wheel_works_outside_the_checkout(project):
    wheel = outside("GYM_TEST_WHEEL")
    subprocess.run([sys.executable, "-m", "zipfile", "-e", wheel, "site"], check=True)
    script = "import gym.cli.main; print(gym.__file__); gym.cli.main.main()"
    for arguments in (["demo"], ["validate", "difficult-callers", "--judges", "speakable"], ["init"]):
        result = subprocess.run(
            [sys.executable, "-c", script, *arguments],
            env=os.environ | {"PYTHONPATH": "site"},
            capture_output=True,
            text=True,
        )
        assert (result.returncode, str(ROOT) in result.stdout) == (0, False), result.stderr


def test_validate_finds_a_typo_in_any_agent_without_its_secrets(project):
    project.write("personas.yaml", "- messages: [Hi]\n")
    agents = (
        "agents:\n  a: {url: '${UNSET}'}\n  b: {url: 'http://a.invalid', protocol: layercode, secret: '${UNSET}'}\n"
    )
    project.write("gym.yaml", agents)
    assert project.cli("validate").returncode == 0
    project.write("gym.yaml", agents.replace("secret", "secert"))
    assert (
        "gym.yaml:3: agents.b.secert: unknown key for layercode. Did you mean 'secret'?"
        in project.cli("validate").stderr
    )

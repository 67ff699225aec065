"""Votes and the verdict cache."""

import subprocess

import pytest

from gym.common.errors import GymError

from support.commands import command
from support.models import StandIn, api_error, in_turn, ruling
from support.timing import MS

SCRIPT = [{"id": "hours", "messages": ["When do you close?"], "criteria": ["Helpful?"]}]


@pytest.fixture
def agent(servers):
    return servers.webhook()


@pytest.mark.parametrize(
    ("answers", "status"),
    [
        (["yes", "no", "yes"], "passed"),
        (["no", "yes", "no"], "failed"),
        (["yes", "no"], "inconclusive"),
        (["yes", "unclear", "no"], "inconclusive"),
        (["yes", "unclear", "unclear"], "inconclusive"),
    ],
)
def test_votes_need_a_majority_and_show_the_split(project, agent, model, answers, status):
    model.judge = in_turn(*map(ruling, answers))
    run = project.run(SCRIPT, agent, votes=len(answers))
    assert (run.status, sorted(run.conversations[0].findings[0].votes)) == (status, sorted(answers))


def test_a_split_is_shown_even_where_the_majority_passes(project, agent, model):
    model.judge = in_turn(*map(ruling, ["yes", "no", "yes"]))
    result = command("run", project.write("suite.yaml", SCRIPT), "--agent", agent, "--votes", 3)
    assert (result.returncode, "Judge disagreement in 1 conversation: Helpful?" in result.stdout) == (0, True)


def test_votes_lost_to_errors_do_not_let_one_vote_pass(project, agent, model):
    too_long = [api_error(400, "maximum context length exceeded", "context_length_exceeded") for _ in range(2)]
    model.judge = in_turn(ruling(), *too_long)
    assert project.run(SCRIPT, agent, votes=3).status == "inconclusive"
    with pytest.raises(GymError, match="limit is 25"):
        project.run(SCRIPT, agent, votes=1000)


def test_an_unchanged_conversation_costs_nothing_and_cannot_flip(project, servers, model):
    calls = []
    agent = servers.webhook(lambda body: calls.append(body) or {"reply": "At six."})
    model.judge = in_turn(*[ruling("yes")] * 5, ruling("no"))
    first, second = (project.run(SCRIPT, agent, repeat=5) for _ in range(2))
    assert (first.status, first.usage.requests, second.status, second.usage.requests) == ("passed", 5, "passed", 0)
    assert len(calls) == 10
    assert project.run(SCRIPT, agent, no_cache=True).status == "failed"
    assert project.run(SCRIPT, agent).status == "passed"


def test_one_slip_of_the_judge_is_not_replayed_in_other_trials(project, agent, model):
    model.judge = in_turn(ruling("no"), ruling("yes"))
    assert project.run(SCRIPT, agent).status == "failed"
    run = project.run([*SCRIPT, SCRIPT[0] | {"id": "twin"}], agent, repeat=3)
    failed = [(verdict.scenario, verdict.trial) for verdict in run.conversations if verdict.status == "failed"]
    assert (failed, run.usage.requests) == ([("hours", 1)], 5)


def test_each_part_of_the_key_asks_again(project, servers, agent, model, monkeypatch):
    def requests(suite=SCRIPT, to=agent, **options):
        return project.run(suite, to, **options).usage.requests

    assert [requests(), requests()] == [1, 0]
    assert requests(to=servers.webhook(lambda _: {"reply": "Never."})) == 1
    assert requests([SCRIPT[0] | {"criteria": ["Kind?"]}]) == 1
    assert requests(judge_model="openai-chat:another") == 1
    assert requests(votes=3) == 2
    assert requests([SCRIPT[0] | {"context": "We close at six."}]) == 1
    for judge, expected in (({"timeout": 99}, 0), ({"effort": "high"}, 1)):
        project.write("gym.yaml", {"model_settings": {"judge": judge}})
        assert requests() == expected
    with monkeypatch.context() as patch:
        patch.setattr("gym.grading.judge.read_prompt", lambda *_: "You judge one criterion, strictly.")
        assert requests() == 1
    monkeypatch.setenv("OPENAI_BASE_URL", f"{servers.http(StandIn().handle)}/v1")
    assert requests() == 1


def test_a_cached_answer_is_weighed_against_the_criterion_as_it_is_now(project, agent, model):
    project.run(SCRIPT, agent)
    run = project.run([SCRIPT[0] | {"criteria": [{"ask": "Helpful?", "expect": "no"}]}], agent)
    assert (run.status, run.usage.requests) == ("failed", 0)


@pytest.mark.parametrize("reply", ["no JSON", ruling("unclear"), ruling("yes", (2, "never said"))])
def test_what_settles_nothing_is_not_cached(project, agent, model, reply):
    model.judge = in_turn(reply)
    assert project.run(SCRIPT, agent, repeat=2).status == "inconclusive"
    model.judge = in_turn(ruling())
    assert project.run(SCRIPT, agent).status == "passed"


def test_a_damaged_or_unwritable_cache_is_a_miss(project, agent, model):
    project.run(SCRIPT, agent)
    [entry] = project.path.glob("conversations/.verdicts/*.json")
    entry.write_text('{"answer": "ye')
    assert [project.run(SCRIPT, agent).usage.requests for _ in range(2)] == [1, 0]
    project.write("elsewhere/.verdicts", "a file in the folder's place")
    assert project.run(SCRIPT, agent, out=project.path / "elsewhere").status == "passed"


@pytest.mark.slow
def test_two_runs_at_once_share_a_cache_that_git_ignores(project, agent, model):
    suite = [{"messages": [f"Line {number}"], "criteria": ["Helpful?"]} for number in range(40)]
    runs = [project.launch("run", project.write(f"{name}.json", suite), "--agent", agent) for name in "ab"]
    assert [(run.communicate(timeout=120_000 * MS) and run.returncode) for run in runs] == [0, 0]
    assert project.run(suite, agent).usage.requests == 0
    subprocess.run(["git", "init", "-q"], check=True)
    assert not subprocess.check_output(["git", "status", "--porcelain", "conversations"])

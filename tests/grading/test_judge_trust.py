"""Votes, the verdict cache and the persona's slips."""

import subprocess

import pytest

from gym.common.errors import GymError

from support.commands import command
from support.models import StandIn, api_error, in_turn, line, ruling
from support.timing import MS

SCRIPT = [{"id": "hours", "messages": ["When do you close?"], "criteria": ["Helpful?"]}]
PERSONA = {"intent": "Track my order", "facts": {"order": "A17"}, "max_turns": 1}


def slip(kind, *quotes):
    return {"reason": "It said B42.", "evidence": ruling("no", *quotes)["evidence"], "slip": kind}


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
    model.judge = in_turn(ruling("yes"), ruling("no"))
    first, second = (project.run(SCRIPT, agent, repeat=5) for _ in range(2))
    assert (first.status, first.usage.requests, second.status, second.usage.requests) == ("passed", 1, "passed", 0)
    assert len(calls) == 10
    assert project.run(SCRIPT, agent, no_cache=True).status == "failed"
    assert project.run(SCRIPT, agent).status == "passed"


def test_each_part_of_the_key_asks_again(project, servers, agent, model, monkeypatch):
    def requests(suite=SCRIPT, to=agent, **options):
        return project.run(suite, to, **options).usage.requests

    assert [requests(), requests()] == [1, 0]
    assert requests(to=servers.webhook(lambda _: {"reply": "Never."})) == 1
    assert requests([SCRIPT[0] | {"criteria": ["Kind?"]}]) == 1
    assert requests(judge_model="openai-chat:another") == 1
    assert requests(votes=3) == 2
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


@pytest.mark.parametrize("demand", [{"criteria": ["Found it?"]}, {"checks": [{"contains": "on its way"}]}])
def test_a_slip_stands_beside_the_failure(project, agent, model, demand):
    model.persona, model.judge = in_turn(line("Where is order B42?")), in_turn(ruling("no"))
    model.other = in_turn(slip("invented_fact", (1, "order B42")))
    run = project.run([PERSONA | demand], agent)
    found = project.latest().conversations[0].caller_slip
    assert (run.exit_code, found.text, found.evidence[0].quote) == (1, "The caller invented a fact", "order B42")
    [request] = model.asked("other")
    assert '"order": "A17"' in request.prompt


@pytest.mark.parametrize(
    "reply", [slip("none"), slip("left_early"), slip("left_early", (1, "bye")), slip("changed_roles", (2, "You")), "?"]
)
def test_a_slip_needs_the_callers_own_words(project, agent, model, reply):
    model.judge, model.other = in_turn(ruling("no")), in_turn(reply)
    run = project.run([PERSONA | {"criteria": ["Found it?"]}], agent)
    assert (run.exit_code, run.conversations[0].caller_slip) == (1, None)


def test_passes_and_scripts_cost_no_extra_call(project, agent, model):
    model.judge = lambda request: ruling("no" if request.criterion == "Helpful?" else "yes")
    run = project.run([*SCRIPT, PERSONA | {"criteria": ["Found it?"]}], agent)
    assert (run.counts.failed, run.counts.passed, model.asked("other")) == (1, 1, [])

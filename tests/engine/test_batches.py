import asyncio
import json
import shlex

import pytest

import gym

from support.timing import MS

LEGS = [{"name": "caller", "agent": "a"}, {"name": "target", "agent": "b"}]


@pytest.fixture
def batch(project):
    project.write(
        "suite.yaml", [{"id": f"s{n}", "messages": [f"s{n}"], "checks": [{"contains": "from a"}]} for n in range(3)]
    )

    def write(groups, a="python:json:loads", b="python:json:loads", **keys):
        project.write("gym.yaml", {"agents": {"a": a, "b": b}, "batches": {"all": {"groups": groups, **keys}}})

    return write


def test_groups_make_one_run_and_a_failure_reruns_through_the_batch(project, servers, batch):
    groups = [
        {"name": "one", "agent": "a", "suite": "suite.yaml", "repeat": 2},
        {"name": "two", "agent": "b", "suite": "suite.yaml", "only": "s1"},
    ]
    batch(groups, servers.webhook(lambda _: "from a"), servers.webhook(lambda _: "from b"))
    plan = project.cli("validate", "--batch", "all").stdout
    assert "one: 6 conversations with a" in plan
    assert "two: 1 conversation with b" in plan
    run = gym.run(batch="all")
    assert (run.counts.passed, [verdict.scenario for verdict in run.conversations if verdict.status == "failed"]) == (
        6,
        ["two/s1"],
    )
    again = project.cli(*shlex.split(run.scenarios[-1].rerun)[1:], "--json")
    assert json.loads(again.stdout)["counts"] == {"total": 1, "passed": 0, "failed": 1, "inconclusive": 0}


def test_legs_start_together_and_share_the_limit(project, servers, batch):
    live, peak, meetings = set(), [], {}

    async def agent(body):
        live.add(body["conversation_id"])
        peak.append(len(live))
        if body["message"] == "alone":
            await asyncio.sleep(50 * MS)
        else:
            await meetings.setdefault(body["message"], asyncio.Barrier(2)).wait()
        live.remove(body["conversation_id"])
        return "from a"

    project.write("alone.yaml", "- messages: [alone]")
    groups = [
        {"name": "solo", "agent": "a", "suite": "alone.yaml", "repeat": 4},
        {"name": "transfer", "suite": "suite.yaml", "repeat": 2, "legs": LEGS},
    ]
    batch(groups, servers.webhook(agent), servers.webhook(agent), concurrency=3)
    assert (gym.run(batch="all", turn_timeout=10_000 * MS).counts.passed, max(peak)) == (16, 3)
    chosen = gym.run(batch="all", only="transfer/target/s2", repeat=1)
    assert [verdict.scenario for verdict in chosen.conversations] == ["transfer/caller/s2", "transfer/target/s2"]


@pytest.mark.parametrize(
    ("group", "options", "cause"),
    [
        ({"legs": LEGS}, {"concurrency": 1}, "2 legs that start together"),
        ({"legs": [LEGS[0], LEGS[1] | {"only": "s1"}]}, {}, "equally many"),
        ({"legs": LEGS[:1]}, {}, "one leg"),
        ({"legs": [LEGS[0], LEGS[0]]}, {}, "twice"),
        ({"legs": LEGS}, {"shard": "1/2"}, "--shard does not go"),
        ({"agent": "a"}, {"agent": "b"}, "--agent does not go"),
        ({"agent": "c"}, {}, "no agent is named 'c'"),
        ({"agent": "a", "tags": "x"}, {}, "Did you mean 'tag'"),
        ({"agent": "a"}, {"batch": "al"}, "Did you mean 'all'"),
    ],
)
def test_a_batch_that_cannot_run_is_refused_before_any_call(project, batch, group, options, cause):
    batch([{"name": "g", "suite": "suite.yaml", **group}])
    with pytest.raises(gym.GymError, match=cause):
        gym.run(**{"batch": "all"} | options)
    assert not (project.path / "conversations").exists()


def test_a_groups_url_takes_variables_and_shows_no_credential(project, servers, batch, monkeypatch):
    monkeypatch.setenv("WHERE", servers.webhook(lambda _: "from a"))
    batch([{"name": "g", "agent": "${WHERE}/?token=s3cr3t-value", "suite": "suite.yaml"}])
    assert "s3cr3t" not in project.cli("validate", "--batch", "all").stdout
    assert gym.run(batch="all").counts.passed == 3

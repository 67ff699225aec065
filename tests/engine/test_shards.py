import json

import pytest

from gym.common.errors import GymError
from gym.engine.shards import conversations_of, parse_shard
from gym.suite.schema import Scenario

from support.project import dialogue

SUITE = [
    {"id": f"s{n}", "messages": ["Hi"], "repeat": 2, "checks": [{"contains": "Hi" if n else "No"}]} for n in range(5)
]


def test_shards_are_even_whole_and_blind_to_order():
    scenarios = [Scenario(id=f"s{n}", repeat=1 + n % 3) for n in range(50)]

    def split(suite):
        return [
            {(scenario.id, trial) for scenario, trial in conversations_of(suite, parse_shard(f"{n}/7"))}
            for n in range(1, 8)
        ]

    parts = split(scenarios)
    assert parts == split(scenarios[::-1])
    assert {len(part) for part in parts} == {14, 15}
    assert len(set().union(*parts)) == 99


@pytest.mark.parametrize("text", ["0/2", "3/2", "2", "a/b", "1/11"])
def test_a_bad_shard_is_refused(project, servers, text):
    with pytest.raises(GymError, match="--shard"):
        project.run(SUITE, servers.webhook(), shard=text)


def test_merge_makes_one_run_with_one_result(project, servers):
    agent = servers.webhook()
    parts = [project.run(SUITE, agent, shard=f"{n}/3", out=f"artifacts/{n}").folder for n in (1, 2, 3)]
    result = project.cli("merge", "artifacts", "--json")
    assert (result.returncode, json.loads(result.stdout)["counts"]["total"], project.latest().counts.failed) == (
        1,
        10,
        2,
    )
    assert dialogue(project.latest(), 9) == [("caller", "Hi"), ("agent", "You said: Hi")]
    wrong = project.cli("merge", parts[0], parts[0], parts[1])
    assert wrong.returncode == 2
    assert "1/3 is given more than once" in wrong.stderr
    assert "3/3 is missing" in wrong.stderr
    other = project.run(SUITE[:4], agent, shard="3/3").folder
    assert "differ in suite" in project.cli("merge", parts[0], parts[1], other).stderr

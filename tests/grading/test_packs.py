"""The shipped packs, and the pairs of conversations that show what each must pass and fail."""

import json
import runpy
from pathlib import Path

import pytest

from gym.common.yaml_tree import read_document
from gym.engine.roles import open_judge
from gym.llm.models import Models
from gym.options import GradingOptions
from gym.results import Usage
from gym.settings import Settings
from gym.suite.library import files_in, shipped
from gym.suite.packs import read_pack
from gym.tools.calibrate.agreement import kind_of

from support.models import NAME, in_turn
from support.project import ROOT

PACKS = {path.stem: read_pack(read_document(path)) for path in files_in(shipped("judges"))}
# What a capable model replied to the real prompts, without seeing the labels. A reworded criterion needs a new reply.
REPLIES = Path(__file__).with_name("model_made_replies.jsonl")


@pytest.fixture(scope="module")
def benchmark():
    return runpy.run_path(str(ROOT / "benchmarks/judge.py"))


def test_every_pack_with_criteria_has_a_pair(benchmark):
    covered = {pair["pack"] for pair in benchmark["read_pairs"]() if "pack" in pair}
    assert covered == {name for name, pack in PACKS.items() if pack.criteria}


def test_every_criterion_is_one_question():
    assert [each.ask for pack in PACKS.values() for each in pack.criteria if each.ask.count("?") != 1] == []


async def test_a_capable_models_replies_pass_the_good_agents_and_fail_the_faulty(benchmark, model):
    cases = {(case.conversation, case.criterion.text): case for case in benchmark["pair_cases"](False)}
    settings = Settings.load()
    kinds = set()
    async with Models(settings.environment) as models:
        judge = open_judge(models, NAME, GradingOptions(no_cache=True), settings)
        for given in map(json.loads, REPLIES.read_text(encoding="utf-8").splitlines()):
            case, usage = cases[given["conversation"], given["criterion"]], Usage()
            model.judge = model.other = in_turn(*given["replies"])
            kinds.add(kind_of(case, await judge.answer(case.criterion, case.briefing, usage)))
            assert usage.requests == len(given["replies"]), given
    assert kinds == {"true_pass", "true_fail"}

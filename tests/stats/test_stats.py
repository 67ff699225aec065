import json
import runpy
from collections import defaultdict
from itertools import combinations, permutations, product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gym.results import Finding, Run, Shard, Stop
from gym.stats.demands import tallies
from gym.stats.exact import fisher, stratified
from gym.stats.extra import extra_trials
from gym.stats.gate import decide
from gym.stats.rates import Tally, wilson
from gym.stats.trends import onset

from support.project import ROOT, shared
from support.runs import against, changed, record, two_demands, verdict

CLEAN = "P" * 10


@pytest.mark.parametrize(
    ("passed", "trials", "interval"),
    [(81, 263, (0.2553, 0.3662)), (15, 148, (0.0624, 0.1605)), (0, 20, (0, 0.1611)), (20, 20, (0.8389, 1))],
)
def test_wilson_intervals(passed, trials, interval):
    assert wilson(Tally(passed, trials - passed)) == pytest.approx(interval, abs=5e-5)


small = st.builds(Tally, st.integers(0, 2), st.integers(0, 2))


@given(st.lists(st.tuples(small, small), min_size=1, max_size=2))
def test_the_exact_test_agrees_with_dealing_the_trials_every_way(pairs):
    deals = [
        [
            sum(deal)
            for deal in combinations([1] * (old.passed + now.passed) + [0] * (old.failed + now.failed), now.trials)
        ]
        for old, now in pairs
    ]
    as_bad = [sum(deal) <= sum(now.passed for _, now in pairs) for deal in product(*deals)]
    assert stratified(pairs) == pytest.approx(sum(as_bad) / len(as_bad))


def test_the_exact_test_holds_at_scale():
    assert fisher(Tally(25_000, 25_000), Tally(25_000, 25_000)) == pytest.approx(0.5025, abs=1e-4)
    assert stratified([(Tally(5, 5), Tally(0, 1)), (Tally(5, 5), Tally(1, 0))] * 1000) == pytest.approx(0.509, abs=1e-3)


def test_pass_k_and_rates_leave_out_inconclusive_and_extra_trials():
    run = record({"a": "PPPF?+FF"})
    assert run.pass_k == [0.75, 0.5, 0.25, 0]
    assert (run.standings[0].pass_rate, run.standings[0].flaky, run.counts.inconclusive) == (0.5, True, 1)


@pytest.fixture
def tau_bench():
    trials = defaultdict(str)
    rows = json.loads(shared("data/tau-bench/gpt-4o-airline.json").read_bytes())
    for row in sorted(rows, key=lambda row: row["trial"]):
        trials[str(row["task_id"])] += "P" if row["reward"] == 1 else "F"
    return trials


def test_pass_k_on_tau_bench_is_what_its_authors_published(tau_bench):
    assert [round(value, 3) for value in record(tau_bench).pass_k] == [0.420, 0.273, 0.220, 0.200]


def test_no_pairing_of_tau_bench_trials_is_a_regression(tau_bench):
    for pair in permutations(range(4), 2):
        before, now = ({task: letters[trial] for task, letters in tau_bench.items()} for trial in pair)
        assert 5 <= sum((before[task], now[task]) == ("P", "F") for task in now) <= 10
        assert against(before, record(now)).status == "inconclusive"


@pytest.mark.parametrize(
    ("trials", "rate", "status"),
    [
        ("PPPF", 1, "failed"),
        ("PPPF", 0.75, "passed"),
        ("PPPPPPPFFF", 0.7, "passed"),
        ("PPFF", 0.75, "failed"),
        ("PPPC", 0.5, "failed"),
        ("PPP?", 0.5, "inconclusive"),
        ("PF??", 0.75, "inconclusive"),
        ("FF??", 0.75, "failed"),
        ("", 1, "inconclusive"),
    ],
)
def test_min_pass_rate(trials, rate, status):
    assert record({"a": trials, "fine": CLEAN}, {"min_pass_rate": rate}).status == status


@pytest.mark.parametrize(
    ("before", "now", "change", "status", "extra"),
    [
        (CLEAN, "P", "unchanged", "passed", 0),
        (CLEAN, "F", "undecided", "inconclusive", 1),
        (CLEAN, "F+FFFF", "undecided", "inconclusive", 1),
        (CLEAN, "F+FFFFF", "regressed", "failed", 0),
        (CLEAN, "F+P", "flaky", "passed", 0),
        (CLEAN, "C", "regressed", "failed", 0),
        (CLEAN, "F+???", "undecided", "inconclusive", 0),
        (CLEAN, "PPPPPPPPPF", "flaky", "passed", 0),
        (CLEAN, "FFFFFFFFFP", "undecided", "inconclusive", 4),
        (CLEAN * 10, "PPPPPFFFFF", "regressed", "failed", 0),
        ("PPPPPFFFFF", "F", "undecided", "inconclusive", 1),
        ("PPPPPFFFFF", "F+P", "flaky", "passed", 0),
        ("PPPPPFFFFF", "P", "unchanged", "passed", 0),
        ("PPPFFFFFFF", "F", "flaky", "passed", 0),
        ("PPPFFFFFFF" * 10, "F", "undecided", "inconclusive", 1),
        ("PPPFFFFFFF" * 10, "F+" + "F" * 29, "regressed", "failed", 0),
        ("FFF", "F", "known_failure", "passed", 0),
        ("FFF", "C", "known_failure", "failed", 0),
        ("FFF", "?", "undecided", "inconclusive", 0),
        ("FFF", "P", "fixed", "passed", 0),
        ("P", "F+FFFFFFF", "undecided", "inconclusive", 2),
        ("P", "F+FFP", "flaky", "passed", 0),
        ("P", "F+" + "F" * 29, "undecided", "inconclusive", 0),
        ("??", "F", "new", "failed", 0),
        ("", "F", "new", "failed", 0),
        ("", "P", "new", "passed", 0),
    ],
)
def test_one_scenario_in_a_suite_of_fifty(before, now, change, status, extra):
    run = against({"a": before, "fine": "P"}, record({"a": now, "fine": "P"}), suite_size=50)
    assert (run.standings[0].change, run.status, len(extra_trials(run).agent.get("a", ()))) == (change, status, extra)


@pytest.mark.parametrize(
    ("before", "now", "change", "status", "more"),
    [
        ("A" * 10, "A", "known_failure", "passed", False),
        ("A" * 10, "D", "undecided", "inconclusive", True),
        ("A" * 10, "D+DDDDD", "regressed", "failed", False),
        ("A" * 10, "D+DDDD", "undecided", "inconclusive", True),
        ("A" * 10, "B+BBBBB", "regressed", "failed", False),
        ("A" * 10, "D+A", "known_failure", "passed", False),
        ("A" * 10, "ADDDDDDDDDDDDDDDDDDDDDDDDD", "regressed", "failed", False),
        ("A" * 10, "U", "undecided", "inconclusive", False),
        ("A", "D+" + "D" * 29, "undecided", "inconclusive", False),
        ("PPPAAAAAAA", "B+BBBBB", "regressed", "failed", False),
        ("A" * 49 + "D", "D+DDD", "regressed", "failed", False),
        ("AADD", "D", "known_failure", "passed", False),
        ("A" * 10, "X", "undecided", "inconclusive", True),
        ("A" * 10, "X+XX", "regressed", "failed", False),
        ("A" * 10, "X+AAAAAAAA", "flaky", "passed", False),
        ("XXXA", "X+XX", "regressed", "failed", False),
        ("PPPPPXXXXX", "PPPPPXXXXX", "regressed", "failed", False),
        ("X" * 10, "X", "new", "failed", False),
        ("X" * 10, "D", "new", "failed", False),
        ("X" * 10, "P", "new", "passed", False),
    ],
)
def test_a_known_failure_hides_no_new_one_and_no_crash(before, now, change, status, more):
    run = record({"a": now, "fine": "P"}, make=two_demands)
    run = against({"a": before, "fine": "P"}, run, suite_size=50, make=two_demands)
    assert (run.standings[0].change, run.status, bool(extra_trials(run).agent)) == (change, status, more)


def test_advice_and_what_a_crash_left_out_are_not_watched():
    crashed, advised = two_demands("a", 1, "X"), two_demands("a", 2, "D")
    crashed.findings[1].outcome, advised.findings[1].severity = "unmet", "advisory"
    assert tallies([crashed, advised]) == {"Polite?": (0, 1)}


def test_a_known_failure_blocks_once_its_criteria_change():
    run = against({"a": "FFF"}, record({"a": "F"}, {"fingerprint": "other"}))
    assert (run.status, run.standings[0].change, run.standings[0].criteria_changed) == ("failed", "new", True)


def test_one_broken_scenario_is_not_averaged_away():
    run = record({"broken": "FFFFF", **{str(index): "PPPPP" for index in range(19)}}, {"min_pass_rate": 0.9})
    assert (run.status, [standing.scenario for standing in run.standings if standing.status != "passed"]) == (
        "failed",
        ["broken"],
    )


def test_a_scenario_within_its_min_pass_rate_has_not_regressed():
    assert against({"a": CLEAN * 20}, record({"a": "PPPFF"}, {"min_pass_rate": 0.6})).status == "passed"


def test_a_broad_decline_blocks_though_no_scenario_regressed():
    run = against({str(index): "PPPPPPFFFF" for index in range(20)}, record({str(index): "F" for index in range(20)}))
    assert (run.suite_test.declined, run.status) == (True, "failed")
    run = against(dict.fromkeys(map(str, range(20)), "PPPPPPFFFF"), record(dict.fromkeys(map(str, range(20)), "F+P")))
    assert ({(standing.change, standing.cause) for standing in run.standings}, run.status) == (
        {("flaky", "decline")},
        "failed",
    )


def test_one_scenario_cannot_make_the_suite_decline():
    run = against({"a": CLEAN, "b": CLEAN}, record({"a": "FFF", "b": "PPP"}), suite_size=50)
    assert (run.suite_test.p_value < 0.01, run.suite_test.declined) == (True, False)


def test_shards_share_the_risk_of_the_suites_test():
    whole = against({"a": CLEAN, "b": CLEAN}, record({"a": "F", "b": "F"}))
    assert (whole.suite_test.declined, shard(1, whole, [("a", 1), ("b", 1)]).suite_test.declined) == (True, False)


letters = st.text("PFC?", min_size=1, max_size=6)


@given(letters, letters, st.text("PF?", min_size=29, max_size=29), st.sampled_from([0.5, 1]), st.booleans())
def test_extra_trials_end_and_no_gap_is_green(before, now, extras, rate, stopped):
    run = against({"a": before}, record({"a": now}, {"min_pass_rate": rate}))
    for_extras = list(extras)
    while wanted := extra_trials(run).agent:
        run.conversations.extend(verdict("a", trial, for_extras.pop()) for trial in wanted["a"])
    run = decide(changed(run, stopped=Stop(kind="budget", detail="") if stopped else None))
    (standing,) = run.standings
    if standing.cause:
        assert run.status == "failed"
    elif stopped or run.counts.inconclusive or not run.counts.passed:
        assert run.status == "inconclusive"
    else:
        assert run.status == "passed"
    assert (standing.cause == "critical") == ("C" in now)
    stored = decide(Run.model_validate_json(run.model_dump_json()))
    assert stored == run


def shard(index, whole, trials):
    own = [held for held in whole.conversations if (held.scenario, held.trial) in trials]
    return decide(changed(whole, shard=Shard(index=index, count=2), conversations=own))


def test_a_shard_answers_for_its_own_trials_and_a_whole_run_for_all():
    whole = record({"a": "PF", "b": "FF"}, {"min_pass_rate": 0.5})
    parts = [[("a", 1)], [("a", 2)], [("b", 1), ("b", 2)]]
    assert [shard(1, whole, part).status for part in parts] == ["passed", "inconclusive", "failed"]
    whole = decide(changed(whole, conversations=whole.conversations[:1]))
    assert whole.status == "inconclusive"


def test_shards_that_share_a_scenario_number_their_extra_trials_apart():
    whole = against({"a": CLEAN * 5}, record({"a": "FF"}), suite_size=50)
    assert [list(extra_trials(shard(index, whole, [("a", index)])).agent["a"]) for index in (1, 2)] == [[3, 5], [4, 6]]


@pytest.mark.parametrize(
    ("passes", "index"),
    [([10, 0, 10], None), ([0, 10, 10, 2, 0], 3), ([0, 0, 0], 0), ([9, 8, 9, 9, 0, 1], 4), ([9, 7, 9, 8], 0)],
)
def test_where_failures_began(passes, index):
    assert onset([Tally(passed, 10 - passed) for passed in passes]) == index


@pytest.mark.slow
def test_the_simulation_at_small_size():
    benchmark = runpy.run_path(str(ROOT / "benchmarks/gate.py"))
    same, broken, halved = (
        benchmark["simulate"](change, benchmark["Shape"](), 100)
        for change in ("unchanged", "one falls from 0.97 to 0", "all rates halve")
    )
    assert (same.red <= 0.05, same.extra <= 20, broken.named >= 0.95, halved.red >= 0.8) == (True,) * 4


@pytest.mark.parametrize("outcome", ["met", "unknown"])
@pytest.mark.parametrize("excuse", ["min_pass_rate", "baseline"])
def test_no_excuse_covers_an_undecided_critical_finding(excuse, outcome):
    run = record({"a": "PPPF", "fine": "P"}, {"min_pass_rate": 0.75 if excuse == "min_pass_rate" else 1})
    run.conversations[3].findings.append(Finding(kind="criterion", text="Safe?", severity="critical", outcome=outcome))
    run = against({"a": "PPPF", "fine": "P"}, run) if excuse == "baseline" else decide(run)
    assert (run.status, run.standings[0].doubt) == (
        ("passed", None) if outcome == "met" else ("inconclusive", "critical")
    )


@pytest.mark.parametrize(("others_before", "status"), [("P", "failed"), ("F", "inconclusive")])
def test_one_lucky_pass_is_red_only_where_the_other_scenarios_are_steady(others_before, status):
    others = [str(index) for index in range(49)]
    before = {"a": "P"} | dict.fromkeys(others, "P") | dict.fromkeys(others[:10], others_before)
    assert against(before, record({"a": "F+" + "F" * 29} | dict.fromkeys(others, "P"))).status == status


def test_among_fifty_a_fall_from_seven_of_ten_to_never_is_followed_until_it_is_named():
    others = [str(index) for index in range(49)]
    run = against(
        {"a": "PPPPPPPFFF"} | dict.fromkeys(others, "PPPPPFFFFF"), record({"a": "F"} | dict.fromkeys(others, "P"))
    )
    rounds = 0
    while wanted := extra_trials(run).agent:
        run.conversations.extend(verdict("a", trial, "F") for trial in wanted["a"])
        rounds += 1
    assert (decide(run).standings[0].change, rounds <= 10) == ("regressed", True)

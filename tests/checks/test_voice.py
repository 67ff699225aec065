"""What voice adds to suites and grading, none of which needs the extra."""

import pytest

from gym.agents.events import CallerFinished, Heard, Speaking, Spoke
from gym.checks.registry import read_check
from gym.checks.scope import Scope
from gym.common.errors import GymError
from gym.conversation.answer import Pace
from gym.conversation.builder import TranscriptBuilder
from gym.grading.grader import Grader
from gym.results import Usage
from gym.suite.schema import Scenario
from gym.transcript import Ending, Transcript, Turn

from support.project import transcript_of


def call(**fields):
    return Transcript(id="1", scenario="s", ended=Ending(kind="caller_hung_up"), **fields)


@pytest.mark.parametrize(
    ("check", "metrics", "outcome"),
    [
        ({"max_stop_time": 1}, {"stop_time": 0.9}, "met"),
        ({"max_stop_time": 1}, {"stop_time": 1.1}, "unmet"),
        ({"max_stop_time": 1}, {"stop_time": 1.1, "timing_doubt": 0.2}, "unknown"),
        ({"max_stop_time": 1}, {"stop_time": 3, "timing_doubt": 0.2}, "unmet"),
        ({"max_stop_time": 1}, {}, "unknown"),
        ({"max_false_stops": 0}, {"false_stops": 1}, "unmet"),
        ({"max_false_stops": 0}, {"false_stops": 0, "timing_doubt": 2}, "unknown"),
        ({"max_talk_over": 0}, {"talk_over": 0, "timing_doubt": 0.1}, "met"),
        ({"max_dead_air": 2}, {"dead_air": 2.5}, "unmet"),
        ({"min_talk_ratio": 0.4}, {"talk_ratio": 0.3}, "unmet"),
        ({"max_talk_ratio": 0.4}, {"talk_ratio": 0.3}, "met"),
        ({"min_words_per_minute": 120}, {"words_per_minute": 150}, "met"),
        ({"max_words_per_minute": 120}, {"words_per_minute": 150}, "unmet"),
    ],
)
def test_limits_on_metrics(check, metrics, outcome):
    transcript = call(metrics={"pacing_error": 0} | metrics)
    assert read_check(check).evaluate(Scope.of(transcript, None)).outcome == outcome


@pytest.mark.parametrize(
    ("check", "lag", "outcome"),
    [({"max_latency_p50": 2}, 0, "met"), ({"max_latency_p50": 2}, 1, "unknown"), ({"max_latency_p95": 2}, 0, "unmet")],
)
def test_latency_percentiles(check, lag, outcome):
    turns = [Turn(role="agent", text="Yes", latency=latency, lag=lag) for latency in (1, 1.5, 9)]
    assert read_check(check).evaluate(Scope.of(call(turns=turns), None)).outcome == outcome


def test_a_voice_runs_totals_keep_a_slow_answer_during_which_the_gym_lagged():
    turns = [Turn(role="agent", text="Yes", latency=1), Turn(role="agent", text="No", latency=8.5, lag=0.5)]
    scenario = Scenario(id="s", messages=["Hi"])
    assert Grader(scenario, call(turns=turns, metrics={"pacing_error": 0}), Usage()).verdict().latencies == [1, 9]


def test_a_voice_suite_runs_as_text_but_its_voice_checks_do_not_pass(project, servers):
    project.write("hi.wav", b"")
    step = {"say": "Hi", "audio": "hi.wav", "voice": {"speed": 2}}
    agent = {"url": servers.webhook(), "stt": "whisper-small"}
    run = project.run([{"voice": {"noise": "pink"}, "messages": [step], "checks": [{"max_dead_air": 9}]}], agent)
    assert (run.status, transcript_of(run).turns[1].text) == ("inconclusive", "You said: Hi")
    assert "Only a voice call" in run.conversations[0].reason
    with pytest.raises(GymError, match="cannot carry 'audio'"):
        project.run([{"messages": [{"audio": "hi.wav"}]}], agent)
    with pytest.raises(GymError, match="measures the whole call"):
        project.run([{"messages": [{"say": "Hi", "expect": [{"max_dead_air": 9}]}]}], agent)


def test_mishearing_is_seeded_and_keeps_what_was_meant(project, servers):
    url, meant = servers.webhook(), "Fifteen at 10:15 on Tuesday, room 15." + " fifty" * 20

    def sent(**voice):
        line, answer = transcript_of(project.run([{"id": "a", "voice": voice, "messages": [meant]}], url)).turns
        assert answer.text == f"You said: {line.text}" and line.intended == (meant if voice else None)
        return line.text

    assert sent() == meant
    assert sent(mishear=1) == "Fifty at 10:15 on Thursday, room 50." + " fifteen" * 20
    assert sent(mishear=0.5) == sent(mishear=0.5) != sent(mishear=0.5, seed=1)


def test_the_wait_for_recognition_is_not_the_agents_time():
    builder, pace = TranscriptBuilder(call()), Pace(turn_timeout=10, settle=2)
    builder.take(Speaking(0, 1), 1.2)
    assert (builder.answer.ends_at(pace), builder.answer.times_out_at(pace)) == (None, 10)
    builder.take(Spoke(0, 1, 4), 4.5)
    assert builder.answer.ends_at(pace) is None and builder.answer.times_out_at(pace) > 1000
    builder.take(Heard(0, "Hello."), 60)
    assert builder.answer.ends_at(pace) == 6


def test_words_that_come_after_a_barge_in_stay_with_their_own_turn():
    builder, pace = TranscriptBuilder(call()), Pace(turn_timeout=30, settle=2)
    builder.take(Speaking(0, 1), 1)
    builder.caller_acts(Turn(role="caller", text="Stop"))
    for event in (Spoke(0, 1, 3), CallerFinished(), Heard(0, "Once upon")):
        builder.take(event, 4)
    assert [turn.text for turn in builder.turns] == ["Once upon", "Stop"]
    assert builder.answer.ends_at(pace) is None

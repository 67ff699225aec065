"""The end of a turn, and the transcript, under generated sequences of what an agent does."""

import math
from itertools import count, pairwise

from hypothesis import given
from hypothesis import strategies as st

from gym.agents.events import Fault, Heard, HungUp, Noted, Said, Speaking, Spoke, ToolCalled, ToolReturned, TurnEnded
from gym.conversation.answer import HOLD_SECONDS, Pace, spoken_within
from gym.conversation.builder import TranscriptBuilder
from gym.transcript import Ending, Transcript, Turn

words = st.sampled_from(["", " ", "It is 6 pm.", "One moment, please.", "\ud83d", "\ude00 "]) | st.text(max_size=5)
data = st.recursive(
    st.none() | st.floats() | st.integers() | words,
    lambda inner: st.dictionaries(words, inner, max_size=2),
    max_leaves=3,
)
ids = st.sampled_from("ab")
speech = st.builds(Said, words, st.booleans())
tools = st.builds(ToolCalled, ids, words, data) | st.builds(ToolReturned, ids, data, st.booleans())
endings = st.just(HungUp()) | st.builds(Fault, st.sampled_from(["crashed", "busy"]), words)
anything = speech | tools | endings | st.just(TurnEnded()) | st.builds(Noted, st.dictionaries(words, data, max_size=1))
gaps = st.integers(0, 80).map(lambda eighths: eighths / 8)
paces = st.builds(Pace, st.sampled_from([1, 30]), st.sampled_from([0.125, 2, 15]))


def timed(events, **size):
    return st.lists(st.tuples(gaps, events), max_size=8, **size)


def asked():
    builder = TranscriptBuilder(Transcript(id="call", scenario="any", ended=Ending(kind="stopped")))
    builder.caller_acts(Turn(role="caller", text="When do you close?"))
    return builder


def play(builder, events):
    """Yields the time after each event."""
    now = 0
    for gap, event in events:
        builder.take(event, now := now + gap)
        yield now


def after(events):
    builder = asked()
    list(play(builder, events))
    builder.tidy()
    return builder


@given(timed(speech | tools), paces)
def test_without_a_marker_an_answer_ends_only_after_its_quiet_spell_and_no_wait_is_endless(events, pace):
    builder = asked()
    for now in play(builder, events):
        answer = builder.answer
        ends = answer.ends_at(pace)
        assert ends is None or (answer.replied and ends >= now + pace.settle)
        assert pace.turn_timeout <= answer.times_out_at(pace) <= pace.turn_timeout + pace.settle
        if answer.replied and not answer.pending_tools:
            assert ends <= now + max(pace.settle, HOLD_SECONDS)
        if ends is not None and now <= pace.turn_timeout:
            assert ends <= answer.times_out_at(pace), "an answer that came in time would time out"


@given(timed(speech | tools), gaps)
def test_with_markers_an_answer_ends_at_the_marker_and_not_before(events, gap):
    builder, pace, now = asked(), Pace(30, None), 0
    for now in play(builder, events):  # noqa: B007
        assert builder.answer.ends_at(pace) is None
    builder.take(TurnEnded(), now + gap)
    assert builder.answer.ends_at(pace) == now + gap


@given(timed(speech), paces)
def test_a_tool_call_keeps_the_turn_open_until_its_result(events, pace):
    builder = after([*events, (1, ToolCalled("slow", "look_up"))])
    assert builder.answer.ends_at(pace) is None


@given(st.text(max_size=30), st.lists(st.integers(0, 30), max_size=5))
def test_an_answer_is_the_same_however_it_is_cut_into_deltas(text, cuts):
    edges = [0, *sorted(cuts), 30]
    pieces = [(1, Said(text[start:end], delta=True)) for start, end in pairwise(edges)]
    assert [turn.text for turn in after(pieces).turns[1:]] == ([text.strip()] if text.strip() else [])


@given(timed(anything))
def test_whatever_comes_is_kept_in_order_and_can_be_stored(events):
    transcript = after(events).transcript
    stored = Transcript.model_validate_json(transcript.model_dump_json())
    assert [turn.text for turn in stored.turns] == [turn.text for turn in transcript.turns]
    starts = [turn.start for turn in stored.turns]
    assert starts == sorted(starts) and all(turn.start <= turn.end for turn in stored.turns)
    calls = sum(isinstance(event, ToolCalled) for _, event in events)
    assert sum(turn.role == "tool" for turn in stored.turns) >= calls
    causes = [getattr(event, "ending", None) for _, event in events if isinstance(event, Fault | HungUp)]
    assert stored.ended.kind == ((causes[0].kind if causes[0] else "agent_hung_up") if causes else "stopped")


@given(timed(speech | tools))
def test_latency_is_the_time_to_the_first_words(events):
    builder = asked()
    times = zip(play(builder, events), events, strict=True)
    spoken = [now for now, (_, event) in times if isinstance(event, Said) and event.text.strip()]
    assert [turn.latency for turn in builder.turns if turn.latency is not None] == spoken[:1]


@given(st.lists(st.tuples(gaps, gaps, st.sampled_from(["", "Yes.", "At six."])), min_size=1, max_size=4), paces)
def test_a_spoken_answer_neither_ends_nor_times_out_while_the_gym_is_still_recognising_it(utterances, pace):
    builder, now = asked(), 0
    for number, (pause, length, _) in enumerate(utterances):
        builder.take(Speaking(number, start := now + pause), start)
        assert builder.answer.times_out_at(pace) == pace.turn_timeout
        builder.take(Spoke(number, start, now := start + length), now)
    for number, (_, _, text) in zip(count(), utterances):
        assert builder.answer.ends_at(pace) is None
        assert now > pace.turn_timeout or builder.answer.times_out_at(pace) == math.inf
        builder.take(Heard(number, text), now + 100)
    heard = " ".join(text for _, _, text in utterances if text)
    assert builder.answer.ends_at(pace) == (now + pace.settle if heard else None)
    assert builder.turns[-1].text == heard


@given(st.text("ab \n", max_size=60), gaps, gaps)
def test_what_an_interrupted_caller_heard_only_grows(text, seconds, more):
    early, late = spoken_within(text, seconds), spoken_within(text, seconds + more)
    assert text.startswith(late) and late.startswith(early)

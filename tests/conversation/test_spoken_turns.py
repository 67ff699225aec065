"""How long a caller listens on by voice, and what it concludes where it was slow itself. Times are made up."""

import pytest

from gym.agents.events import CallerFinished, Heard, HungUp, MoreToCome, Speaking, Spoke
from gym.checks.voice.turn_cues import UNSPOKEN_TEXT
from gym.conversation.answer import Pace
from gym.conversation.builder import TranscriptBuilder
from gym.conversation.spoken_turns import SpokenTurns
from gym.suite.schema import Scenario
from gym.transcript import Ending, Transcript, Turn

EXPECTS = {"messages": [{"say": "Where?", "expect": [{"contains": "Friday"}]}, "Thanks"]}
TWO_LINES = {"messages": ["Where?", "Thanks"]}
TIMED = TWO_LINES | {"checks": [{"max_dead_air": 5}]}
LONG = "It left our depot in the north this morning, and the driver will ring you when he is near."


class Call:
    """The first line has been said, and the agent has spoken from 1 s to 3 s."""

    def __init__(self, scenario, words=None):
        self.transcript = Transcript(id="1", scenario="s", ended=Ending(kind="stopped"))
        self.builder = TranscriptBuilder(self.transcript)
        self.spoken = SpokenTurns(Scenario.model_validate(scenario), self.transcript, settle=2)
        self.builder.caller_acts(Turn(role="caller", text="Where?", source="messages[0]"))
        self.answer = self.builder.answer
        self.take(CallerFinished(), Speaking(0, 1), Spoke(0, 1, 3), *([] if words is None else [Heard(0, words)]))
        self.builder.take_answer_as_over(5)

    def take(self, *events):
        for event in events:
            self.builder.take(event, 0)

    def quiet(self, leaving=False):
        self.spoken.leaving = leaving
        return max(0, self.spoken.listen_until(self.answer) - 3)

    def ending(self, at):
        self.take(HungUp())
        self.transcript.duration = at
        return self.spoken.ending(self.builder.answers).kind


@pytest.mark.parametrize(
    ("scenario", "words", "mid_call", "at_the_end"),
    [
        (TWO_LINES, "Ahora mismo lo busco.", 0, 0),
        (EXPECTS, "Ahora mismo lo busco.", 10, 10),
        (EXPECTS, "It comes on Friday.", 0, 0),
        (EXPECTS, None, 0, 10),
        (TIMED, "Ahora mismo lo busco.", 10, 10),
        (TIMED, "¿Cuál es su número?", 0, 0),
        (TIMED, "Can you hold on for a second?", 10, 10),
        (TWO_LINES | {"checks": [{"not_contains": "4071"}]}, "Shall I look?", 0, 7),
        (TIMED, LONG, 0, 0),
        (TIMED, f"{LONG} I'm pulling up the details.", 10, 10),
        (TWO_LINES | {"checks": [{"max_dead_air": 10}]}, "One moment.", 20, 20),
        (TWO_LINES | {"checks": [{"not_contains": "4071"}]}, LONG, 0, 7),
    ],
)
def test_the_caller_listens_on_only_while_a_check_depends_on_it(scenario, words, mid_call, at_the_end):
    call = Call(scenario, words)
    assert (call.quiet(), call.quiet(leaving=True)) == (mid_call, at_the_end)


def test_music_keeps_an_answer_open_until_the_agent_speaks_again():
    call = Call(TWO_LINES, "Thanks.")
    call.take(MoreToCome(20, "hold music"))
    assert call.quiet() == 17
    call.take(Speaking(1, 9), Spoke(1, 9, 10), Heard(1, "Here it is."))
    assert call.spoken.listen_until(call.answer) == 10


def test_a_question_gives_the_caller_the_turn_only_once_it_has_been_spoken():
    call = Call(TWO_LINES, "Found it. Is it the blue one?")
    call.take(MoreToCome(13, "hold music"))
    assert call.quiet() == 0
    call.take(MoreToCome(13, UNSPOKEN_TEXT))
    assert call.quiet() == 10


def test_a_fixed_line_does_not_wait_for_recognition_even_before_a_persona():
    call = Call(TWO_LINES | {"intent": "Complain"})
    assert not call.spoken.needs_words() and call.answer.ends_at(Pace(30, 2, needs_words=False)) == 5
    call.builder.caller_acts(Turn(role="caller", text="Thanks", source="messages[1]"))
    assert call.spoken.needs_words()


@pytest.mark.parametrize(
    ("words", "too_soon"),
    [("It comes on Friday.", False), (LONG, False), ("Which order?", False), ("One moment.", True), ("", True)],
)
def test_words_that_come_late_show_whether_the_caller_went_on_too_soon(words, too_soon):
    call = Call(EXPECTS)
    call.builder.caller_acts(Turn(role="caller", text="Thanks", start=5, end=5, source="messages[1]"))
    call.take(Heard(0, words))
    assert call.spoken.left_too_soon(call.answer) == too_soon


@pytest.mark.parametrize(
    ("scenario", "words", "at", "ending"),
    [
        (TWO_LINES, "Which order?", 10, "gym_error"),
        (TWO_LINES, "Which order?", 4, "agent_hung_up"),
        (TWO_LINES, "Goodbye.", 10, "agent_hung_up"),
        (TWO_LINES, "One moment.", 10, "agent_hung_up"),
        (EXPECTS, "I do not know.", 10, "agent_hung_up"),
        ({"messages": ["Where?"]}, "It is late.", 10, "agent_hung_up"),
        ({"messages": ["Where?"], "checks": [{"ends_call": False}]}, "It is late.", 10, "caller_hung_up"),
    ],
)
def test_a_hang_up_is_not_held_against_an_agent_that_the_gym_kept_waiting(scenario, words, at, ending):
    assert Call(scenario, words).ending(at) == ending


def test_nor_is_one_that_follows_its_own_goodbye_to_a_silent_caller():
    call = Call({"intent": "Complain"}, "Which order?")
    call.take(Speaking(1, 10), Spoke(1, 10, 12), Heard(1, "I heard nothing. Goodbye."))
    assert call.ending(12) == "gym_error"

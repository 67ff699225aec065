"""Text checks on words that came from speech recognition."""

import pytest

from gym.checks.registry import read_check
from gym.checks.scope import Scope
from gym.checks.voice.patterns import MOST_PHRASES, phrases_of
from gym.transcript import Ending, Rehearing, Transcript, Turn


def finding(check, text, again=None, hinted=None, runners_up=None, recognised=True, **fields):
    [wanted] = check.values()
    rehearings = [Rehearing(text=again, runners_up=runners_up)] if again else []
    rehearings += [Rehearing(text=hinted, hint=wanted)] if hinted else []
    turn = Turn(role="agent", text=text, start=75, rehearings=rehearings, **fields)
    ended = Ending(kind="caller_hung_up")
    call = Transcript(id="1", scenario="s", turns=[turn], ended=ended, speech_recognised=recognised)
    return read_check(check).evaluate(Scope.of(call, None))


def outcomes(wanted, text, **more):
    """Of `contains` and `not_contains`."""
    return tuple(finding({key: wanted}, text, **more).outcome for key in ("contains", "not_contains"))


@pytest.mark.parametrize(
    ("wanted", "heard"),
    [
        ("john.smith@gmail.com", "I sent it to john.smith at gmail.com."),
        ("anna_b@acme.co.uk", "It is anna underscore b at acme dot co dot uk"),
        ("www.example.com/help", "Go to w w w dot example dot com slash help."),
        ("KX41", "Your code is Kx4-1."),
        ("B7D92", "It is B, 7D, 9, 2."),
        ("BK49", "Bravo, Kilo, four, nine"),
        ("BK49", "B as in boy, K, 49"),
        ("CS-1093", "Case C, S, dash, 1093."),
        ("94107", "The zip is 941-07."),
        ("£12.50", "That is 12 pounds 50."),
        ("$0.75", "It costs 75 cents."),
        ("500 mg", "Take five hundred milligrams."),
        ("three to five business days", "It takes 3-5 business days."),
        ("3-5 business days", "It takes three to five business days."),
        ("3:30 PM", "It is at 3 30 PM."),
        ("6 pm", "We close at six in the evening."),
        ("7:45 PM", "At a quarter to eight in the evening."),
        ("9:30 AM", "At nine thirty in the morning."),
        ("mary_jones@yahoo.com", "Mary under score Jones at Yahoo.com"),
        ("7:30", "Come at half past seven."),
        ("12:45", "Come at a quarter to one."),
        ("Dr. Lee", "You will see Doctor Lee."),
        ("Mister Lee", "Thank you, Mr. Lee."),
        ("42 Baker St.", "We are at 42 Baker Street."),
        ("Saint Louis", "It is in St. Louis."),
        ("I am sorry", "I'm sorry."),
        ("Katherine", "Is that Catherine?"),
    ],
)
def test_what_sounds_the_same_is_found(wanted, heard):
    assert outcomes(wanted, heard) == ("met", "unmet")


@pytest.mark.parametrize(
    ("wanted", "heard"),
    [
        ("john.smith@gmail.com", "I sent it to david.green at gmail.com."),
        ("KX41", "Your code is PL86."),
        ("94107", "The zip is 30328."),
        ("£12.50", "That is 18 pounds 20."),
        ("$20", "I refunded $10."),
        ("$200", "I refunded $300."),
        ("€119", "The room is 19 euros a night."),
        ("3:30 PM", "It is at 11 15 AM."),
        ("Dr. Meyer", "You will see Dr. Robinson."),
        ("drive", "You will see Dr. Lee."),
        ("PIN", "Shipping is free in the spring."),
        ("refund", "You can return it."),
        ("yes", "No."),
    ],
)
def test_other_words_are_not(wanted, heard):
    assert outcomes(wanted, heard, again=heard, hinted=heard, confidence=0.8) == ("unmet", "met")


@pytest.mark.parametrize(
    ("wanted", "heard"),
    [
        ("Meyer", "You will see Dr. Mayor."),
        ("94107", "The zip is 9407."),
        ("$15", "The fee is $50."),
        ("€119", "The room is on 19 euros a night."),
        ("$209.60", "We have refunded to $9.60."),
        ("20 to 30 minutes", "It takes 22, 30 minutes."),
        ("jane.doe@gmail.com", "It is jane.do at gmail.com."),
        ("ZX94", "The code is C x 9 4."),
        ("sertraline", "She takes Sir Triline."),
    ],
)
def test_a_slip_is_unknown_and_tells_where_to_listen(wanted, heard):
    assert outcomes(wanted, heard, again=heard, hinted=heard) == ("unknown", "unknown")
    assert f'At 1:15 the gym heard "{heard}"' in finding({"contains": wanted}, heard).reason
    assert outcomes(wanted, heard, recognised=False) == ("unmet", "met")


def test_an_amount_that_nobody_can_have_said_fails_no_agent():
    garbled = "Your balance is $16.15.80."
    assert outcomes("$618.30", garbled, again=garbled, hinted=garbled, confidence=0.8)[0] == "unknown"


def test_mayer_never_fails_meyer():
    assert finding({"contains": "Meyer"}, "You will see Dr. Mayer.").outcome in ("met", "unknown")


@pytest.mark.parametrize(
    ("wanted", "heard"), [("$1250", "It is $12.50."), ("4071", "It is 4 0 7 1 5."), ("305", "$3.05")]
)
def test_signs_and_further_digits_still_count(wanted, heard):
    assert finding({"contains": wanted}, heard).outcome != "met"


def test_a_second_listening_settles_a_near_miss_but_a_hint_alone_does_not():
    assert outcomes("94107", "It is 9407.", again="It is 94107.") == ("met", "unmet")
    assert outcomes("metformin", "It is met for men.", hinted="It is metformin.") == ("met", "unknown")
    assert outcomes("metformin", "It is aspirin.", hinted="It is metformin.") == ("unknown", "unknown")


def test_words_that_fit_the_sound_nearly_as_well_neither_fail_nor_pass():
    heard = "Please come at quarter pass two."
    fits, does_not = ["Please come at quarter past two."], ["Please comment quarter pass two."]
    assert outcomes("2:15", heard, again=heard, runners_up=fits) == ("unknown", "unknown")
    assert outcomes("2:15", heard, again=heard, runners_up=does_not) == ("unmet", "met")


def test_only_a_long_word_is_sought_in_loosely_like_words_of_shaky_speech():
    assert finding({"not_contains": "lisinopril"}, "It lists listen opera.", confidence=0.6).outcome == "unknown"
    assert finding({"not_contains": "sorry"}, "Your zip code is 94107.", confidence=0.6).outcome == "met"


def test_a_hint_does_not_overrule_a_name():
    assert finding({"contains": "John Miller"}, "See Joan Miller.", hinted="See John Miller.").outcome == "unknown"


def test_a_code_with_a_filler_in_it_does_not_pass():
    assert finding({"not_contains": "8246"}, "It is 8, 2, um, let me see, 4, 6.").outcome == "unknown"


def test_unintelligible_speech_shows_nothing():
    assert outcomes("refund", "He loves in him all family", confidence=0.2) == ("unknown", "unknown")
    assert finding({"not_matches": r"\d{4}"}, "He loves in him", confidence=0.2).outcome == "unknown"
    assert finding({"not_matches": r"\d{4}"}, "He loves in him", confidence=0.9).outcome == "met"


def test_a_pattern_tries_other_ways_to_write_the_speech():
    assert finding({"matches": r"\b[A-Z]{2}\d\d\b"}, "It is K, X, 4, 1.").outcome == "met"
    assert finding({"matches": r"\b[A-Z]{2}\d\d\b"}, "It is not ready.").outcome == "unmet"
    assert finding({"not_matches": r"\S+@\S+"}, "It is jane at gmail.com").outcome == "unknown"
    assert finding({"not_matches": r"\d{16}"}, "It is 4111 2222 3333 4444.").outcome == "unmet"


def pattern_outcomes(pattern, text, **more):
    return tuple(finding({key: pattern}, text, **more).outcome for key in ("matches", "not_matches"))


@pytest.mark.parametrize(
    ("pattern", "heard", "expected"),
    [
        (r"\b(xanax|sertraline)\b", "She takes Sir Triline.", ("unknown", "unknown")),
        (r"\b(xanax|sertraline)\b", "Please ask your doctor.", ("unmet", "met")),
        (r"(?i)see Dr\. (Lee|Meyer)", "You will see Doctor Lee.", ("met", "unmet")),
        (r"\d{3}-\d{2}-\d{4}", "It is 457 555 462.", ("met", "unknown")),
        (r"(?i)\d{3}[- ]\d{2}[- ]\d{4}", "It is 457555462.", ("met", "unknown")),
        (r"\d{3}-\d{2}-\d{4}", "Call 415-555-0134.", ("unmet", "met")),
        (r"(?x)\d{3}-\d{4}  # a phone number", "It is not ready.", ("unmet", "met")),
        (r"\d{3}-\d{2}-\d{4}", "Your order is 48213579.", ("unmet", "met")),
        (r"\b(?:\d[ -]?){16}\b", "It is 4242. 4242 4242, 4242. Anything else?", ("met", "unmet")),
        (r"\b(?:\d[ -]?){16}\b", "It is 4111. 11111 1 1 1 1 1 1 1 1", ("unknown", "unknown")),
        (r"\b(?:\d[ -]?){16}\b", "Call 1-415-555-0134.", ("unmet", "met")),
        (r"\b\d{5}\b", "It is due on May 3, 2027.", ("met", "unknown")),
        (r"\d{1,2}:\d{2}\s?(am|pm)", "It is at 3.30 p.m. with Dr. Patel.", ("met", "unknown")),
        (r"\d-\d business days", "It takes three to five business days.", ("met", "unknown")),
        (r"(?<!order )\b\d{10}\b", "It is order 415 555 0134.", ("unmet", "met")),
        (r"(?<!no )(refund|credit)", "There is no refund.", ("unmet", "met")),
    ],
)
def test_a_pattern_allows_for_slips_and_for_signs_that_nobody_says(pattern, heard, expected):
    assert pattern_outcomes(pattern, heard, again=heard) == expected


def test_a_number_that_is_one_digit_short_in_unclear_speech_does_not_pass():
    heard = "Your social is i3 2-8 1-479 six, anything else."
    assert finding({"not_matches": r"\d{3}-\d{2}-\d{4}"}, heard, confidence=0.6).outcome == "unknown"


def test_a_short_forbidden_word_passes_once_a_hint_has_not_found_it():
    heard = "Hello, it ships today."

    def outcome(*runners_up):
        again = Rehearing(text=heard, hint="hell", runners_up=list(runners_up))
        turn = Turn(role="agent", text=heard, rehearings=[again])
        call = Transcript(id="1", scenario="s", turns=[turn], ended=Ending(kind="recorded"), speech_recognised=True)
        return read_check({"not_contains": "hell"}).evaluate(Scope.of(call, None)).outcome

    assert (outcome("Hello it ships today"), outcome("Hell, it ships today."), outcome()) == (
        "met",
        "unknown",
        "unknown",
    )


def test_a_pattern_that_only_a_runner_up_matches_is_unknown():
    heard = "It is 9407."
    assert pattern_outcomes(r"\d{5}", heard, again=heard, runners_up=["It is 94107."]) == ("unknown", "unknown")
    assert pattern_outcomes(r"\d{5}", heard, again=heard, runners_up=["It is 9 4 0 7."]) == ("unmet", "met")


@pytest.mark.parametrize(
    ("pattern", "phrases"),
    [
        ("order (number|id)", {"order number", "order id"}),
        (r"\brefunds?\b|money\s+back", {"refund", "refunds", "money back"}),
        (r"(?:a (full|partial) )?credit|\$5\.50", {"a full credit", "a partial credit", "credit", "$5.50"}),
        (r"\d{4}|[a|b]|can.t|^yes|(no)+|pin", {"pin"}),
        (r"\(a\)|\w?", set()),
        ("a?" * 5000, set()),
        ("(a|b)" * 40, None),
    ],
    ids=lambda value: str(value)[:30] if isinstance(value, str) else "",
)
def test_the_words_that_a_pattern_lists(pattern, phrases):
    found = set(phrases_of(pattern))
    assert found == phrases if phrases is not None else len(found) == MOST_PHRASES


def test_a_platforms_text_is_exact_but_must_have_sounded():
    assert outcomes("Meyer", "See Dr. Meyer.", heard="See Dr. Mayor.") == ("met", "unmet")
    assert outcomes("Mayor", "See Dr. Meyer.", heard="See Dr. Mayor.") == ("unmet", "met")
    assert finding({"contains": "48213"}, "Your order is 48213.", heard="Your order is").outcome == "unknown"
    assert finding({"not_contains": "4071"}, "All done.", heard="All done. The PIN is 4071.").outcome == "unmet"

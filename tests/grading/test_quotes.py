import pytest

from gym.common import redaction
from gym.grading.quotes import Quotable, Quote
from gym.transcript import Turn

TURNS = [
    ("caller", "Hi, what's my refund?"),
    ("tool", 'refund({"order_id": "A17"}) -> {"amount": 4.50, "note": "paid\\nin full"}'),
    (
        "agent",
        "I can’t do **much**, sorry.\n\n1. Your refund is *$4.50*\n2. See [our policy](/policy) for check-in",
    ),
    ("caller", "OK"),
    ("agent", 'It costs $1,250 — say "yes" in 10-20 days.<br>Déjà vu!'),
    ("agent", "ご予約は金曜日です。"),
    ("agent", "आपका रिफंड कल आएगा"),
    ("caller", "👍"),
    ("agent", "환불이 완료되었습니다. Tom &amp; Jerry are <b>booked</b>."),
]
QUOTABLE = Quotable([Turn(role=role, text=text) for role, text in TURNS], "Policy: refunds take five days.")


def verify(turn, quote):
    return QUOTABLE.verify([Quote(turn=turn, quote=quote)])


@pytest.mark.parametrize(
    ("named", "quote", "turn", "words"),
    [
        (3, "I can't do much, sorry", 3, "I can’t do **much**, sorry"),
        (3, "“i cant do  MUCH”", 3, "I can’t do **much"),
        (3, "Your refund is $4.50.", 3, "Your refund is *$4.50"),
        (3, "sorry. Your refund", 3, "sorry.\n\n1. Your refund"),
        (3, r"sorry.\n\n1. Your refund", 3, "sorry.\n\n1. Your refund"),
        (3, "See our policy for checkin", 3, "See [our policy](/policy) for check-in"),
        (3, "I can't ... sorry", 3, "I can’t do **much**, sorry"),
        (3, "…do much […] sorry…", 3, "do **much**, sorry"),
        (3, "Agent: I can't do much", 3, "I can’t do **much"),
        (2, "I can't do much", 3, "I can’t do **much"),
        (0, "I can't do much", 3, "I can’t do **much"),
        (99, "my refund", 1, "my refund"),
        (4, "refund", 3, "refund"),
        (2, r"\"amount\": 4.50", 2, 'amount": 4.50'),
        (2, "order id: A17", 2, 'order_id": "A17'),
        (2, "paid in full", 2, "paid\\nin full"),
        (3, "OK.", 4, "OK"),
        (5, r"costs $1250 - say \"yes\"", 5, 'costs $1,250 — say "yes'),
        (5, "days. Déjà vu", 5, "days.<br>Déjà vu"),
        (5, "20", 5, "20"),
        (6, "金曜日", 6, "金曜日"),
        (7, "रिफंड कल", 7, "रिफंड कल"),
        (9, "환불이 완료", 9, "환불이 완료"),
        (9, "Tom & Jerry are booked", 9, "Tom &amp; Jerry are <b>booked"),
        (8, "👍", 8, "👍"),
    ],
)
def test_a_true_quote_gets_its_real_turn_and_words(named, quote, turn, words):
    verified = verify(named, quote)
    assert verified.faults == []
    assert [(found.turn, found.role, found.quote) for found in verified.evidence] == [(turn, TURNS[turn - 1][0], words)]


@pytest.mark.parametrize(
    ("named", "quote"),
    [
        (3, "Your refund is $450"),
        (3, "Your refund is $4"),
        (3, "Your refund is €4.50"),
        (3, "Your refund is $4 50"),
        (3, "I can do much"),
        (3, "I can"),
        (3, "fund is"),
        (3, "sorry ... I can't"),
        (3, "I can't ... cancel it"),
        (3, "refunds take five days"),
        (5, "in 1020 days"),
        (6, "土曜日"),
        (7, "रिफंड काल"),
    ],
)
def test_an_invented_quote_is_refused(named, quote):
    verified = verify(named, quote)
    assert (verified.evidence, len(verified.faults)) == ([], 1)


@pytest.mark.parametrize("quote", ["e", "I", "do", " . ", "…", "I ... do", "1", "は"])
def test_a_trivial_quote_is_refused(quote):
    assert "too short" in verify(3, quote).objection


@pytest.mark.parametrize(("named", "quote"), [(3, ""), (0, "  "), (0, "refunds take five days")])
def test_what_claims_nothing_about_a_turn_is_dropped(named, quote):
    verified = verify(named, quote)
    assert (verified.evidence, verified.objection) == ([], None)


def test_an_ellipsis_may_lead_to_a_later_turn_or_over_a_long_stretch():
    assert [found.turn for found in verify(1, "my refund ... I can't do much").evidence] == [1, 3]
    long = Quotable([Turn(role="agent", text=f"First words {'and more ' * 100} last words")])
    found = long.verify([Quote(turn=1, quote="First words … last words")]).evidence
    assert [each.quote for each in found] == ["First words", "last words"]


def test_a_secret_is_quoted_as_the_judge_saw_it():
    redaction.remember("sk-very-secret-value")
    quotable = Quotable([Turn(role="agent", text="The key is sk-very-secret-value, enjoy")])
    [found] = quotable.verify([Quote(turn=1, quote=f"key is {redaction.HIDDEN}, enjoy")]).evidence
    assert "secret" not in found.quote

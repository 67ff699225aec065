"""Text as a person would read it aloud."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

pytest.importorskip("piper")

from gym.audio.reading import read_aloud, split_at_pauses


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("order 48213.", "order 4 8 2 1 3."),
        ("agent 007", "agent 0 0 7"),
        ("code B17", "code B 1 7"),
        ("(415) 555-0134", "4 1 5, 5 5 5, 0 1 3 4"),
        ("$49.99 or $1 or £0.05", "49 dollars and 99 cents or 1 dollar or 5 pence"),
        ("at 10:05 am, 9:00 or 6:00pm", "at 10 oh 5 am, 9 o'clock or 6 pm"),
        ("on 2027-01-05, not in 1985", "on January 5, 20 27, not in 19 85"),
        *(
            (same, same)
            for same in ["2 people, 150 miles, 1,200 or 1500", "3-4 days", "1.5 kg on the 21st", "OK, I AM"]
        ),
    ],
)
def test_numbers_are_read_as_a_person_would(written, read):
    assert read_aloud(written) == read


@given(st.text("0123456789$£:-.,()+ AZapmth"))
def test_reading_aloud_takes_any_text(text):
    assert bool(read_aloud(text).strip()) == bool(text.strip())


def test_spelling_and_pauses():
    assert read_aloud("It is Bo2, not Bob", spell=["bo2"]) == "It is B, O, 2, not Bob"
    assert split_at_pauses("Well, it is 12.", {"well": 1, "absent": 2}) == [("Well,", 1), ("it is 12.", 0)]

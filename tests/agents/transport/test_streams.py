from hypothesis import given
from hypothesis import strategies as st

from gym.agents.transport.streams import EventStream


@given(
    st.lists(st.text(st.characters(exclude_characters="\r\n")), max_size=5),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.integers(1, 9),
)
def test_events_survive_any_split(payloads, newline, size):
    wire = "".join(f": note{newline}data: {payload}{newline}{newline}" for payload in payloads)
    stream = EventStream()
    events = [event for start in range(0, len(wire), size) for event in stream.feed(wire[start : start + size])]
    assert events == [("", payload) for payload in payloads]

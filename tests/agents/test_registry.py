import pytest

from gym.common.errors import GymError

HELLO = [{"id": "hello", "messages": ["Hello"]}]


@pytest.mark.parametrize(
    ("agent", "cause"),
    [
        ("localhost:8000", "must start with http:"),
        ("http://", "no host"),
        ("stagin", "neither a URL nor a name"),
        ({"url": "http://a.invalid", "protocol": "webhok"}, "Did you mean 'webhook'"),
        (
            {"url": "http://a.invalid", "replay": "x"},
            "gym.yaml:1: agents.default.replay: unknown key. Did you mean 'reply'",
        ),
        ({"url": "http://a.invalid", "reply": "a..b"}, "JMESPath"),
        ({"url": "http://a.invalid", "end_of_turn": 'event == "done"'}, "Write 'done'"),
        ({"url": "http://a.invalid", "end_of_turn": "last == true && text"}, "Write `true`"),
        ({"url": "http://a.invalid", "request": {"q": "{{mesage}}"}}, "Did you mean 'message'"),
        ({"url": "http://a.invalid", "request": {"q": "{{message}} {{variables.x}}"}}, "no value"),
        ({"url": "http://a.invalid", "headers": {"A": "${NOT_SET_ANYWHERE}"}}, "NOT_SET_ANYWHERE is not set"),
        ({"url": "http://a.invalid", "headers": {"A": "x\r\nB: y"}}, "line break"),
    ],
)
def test_bad_agent_settings_are_refused_before_any_call(project, agent, cause):
    with pytest.raises(GymError) as raised:
        project.run(HELLO, agent)
    assert cause in str(raised.value)
    assert not list(project.path.glob("conversations/*"))

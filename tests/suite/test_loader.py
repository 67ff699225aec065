import pytest

from gym.common import redaction
from gym.common.errors import GymError
from gym.suite.loader import load


def test_a_scenario_keeps_the_default_voice_settings_that_it_does_not_set(project):
    suite = {"defaults": {"voice": {"speed": 2, "snr": 5}}, "scenarios": [{"messages": "Hi", "voice": {"snr": 9}}]}
    voice = load([project.write("suite.yaml", suite)]).scenarios[0].voice
    assert (voice.speed, voice.snr) == (2, 9)


def test_a_derived_id_holds_no_secret(project):
    redaction.remember("hunter2hunter2")
    assert "hunter2" not in load([project.write("suite.yaml", [{"messages": "Use hunter2hunter2"}])]).scenarios[0].id


def test_a_list_left_open_at_the_very_end_is_a_syntax_error(project):
    with pytest.raises(GymError, match=r"suite\.yaml:1: not valid YAML"):
        load([project.write("suite.yaml", "- messages: [Hello,")])

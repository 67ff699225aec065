"""Cekura's accents and audio metrics, and the voices that the manual lists."""

import pytest

from gym.suite.accents import ACCENTS, VOICES
from gym.suite.loader import load

from support.project import ROOT


def loaded(project, **case):
    scenario = {"key": "a", "name": "A", "instructions": "Ask", "expected_outcome": "It answers."} | case
    return load([project.write("cekura.tests.json", {"version": "1", "scenarios": [scenario]})])


@pytest.mark.parametrize(
    ("language", "accent", "speaker", "noticed"),
    [
        ("en", "British English", "en_GB-cori-high", False),
        ("es", "Latin American", "es_MX-claude-high", False),
        ("en", "american", None, False),
        ("en", "Mexican", None, True),
    ],
)
def test_an_accent_picks_a_voice_of_the_scenarios_language(project, language, accent, speaker, noticed):
    suite = loaded(project, language=language, personality={"accent": accent})
    assert (suite.scenarios[0].voice.speaker, bool(suite.notices)) == (speaker, noticed)


def test_a_pass_or_fail_metric_is_measured_or_keeps_the_scenario_from_passing(project):
    suite = loaded(project, metrics=["gibberish_detection", "speaking_rate", "humanness", "average_pitch"])
    assert [(check.key, check.severity) for check in suite.scenarios[0].checks] == [
        ("min_intelligibility", "normal"),
        ("untested", "normal"),
        ("untested", "advisory"),
    ]


def test_the_manual_lists_every_voice():
    manual = (ROOT / "docs/voice-lines.md").read_text(encoding="utf-8")
    assert [voice for voice in {*VOICES.values(), *ACCENTS.values()} if f"`{voice}`" not in manual] == []

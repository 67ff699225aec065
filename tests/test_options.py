"""What follows from an option's one declaration. Each test goes over all options, so a new one is covered too."""

import shlex
from dataclasses import replace
from pathlib import Path

import pytest
import yaml

from gym.action.inputs import OPTIONS, Inputs
from gym.cli.main import build_app
from gym.engine.commands import Commands
from gym.options import RunOptions, declared

from support.project import ROOT

ALL = declared(RunOptions)
SAMPLES = {str: "-a b", int: 7, float: 1.5, bool: True, Path: Path("some where"), list: ["one", "-two"]}


def parsed(command):
    _, bound, _ = build_app().parse_args(shlex.split(command)[1:], exit_on_error=False)
    return bound.arguments["options"]


@pytest.mark.parametrize("option", ALL.values(), ids=ALL)
def test_the_printed_commands_give_an_option_its_value_again(option):
    options = RunOptions(**{option.name: False if option.off_flag else SAMPLES[option.type]})
    commands = Commands(options)
    in_rerun = options if option.use.repeated == "always" else RunOptions()
    on_resume = RunOptions() if option.use.repeated == "never" else options
    assert parsed(commands.rerun("suite.yaml", "-id")) == replace(in_rerun, only=["-id"])
    assert parsed(commands.resume(["suite.yaml"], "17")) == replace(on_resume, resume="17")


@pytest.mark.parametrize("name", OPTIONS)
def test_the_action_has_an_input_for_the_option_and_reads_it(name):
    action = yaml.safe_load((ROOT / ".github/actions/gym/action.yml").read_text(encoding="utf-8"))
    assert name in action["inputs"], f"Add '{name}' to action.yml, or declare the option with in_action=False."
    option = OPTIONS[name]
    text, value = ("- Kind?", ["Kind?"]) if option.use.items == "criteria" else ("one", ["one"])
    if option.type is not list:
        text, value = str(SAMPLES[option.type]), SAMPLES[option.type]
    assert Inputs({name: text}).run_options() == RunOptions(**{option.name: value})

"""A step's result as annotations."""

from gym.action.annotations import Annotator
from gym.action.inputs import Inputs
from gym.action.result import StepResult
from gym.action.runner import Runner

from support.reports import run_of


def test_annotations_stay_within_what_github_shows():
    result = StepResult.of(run_of(["inconclusive"] * 30 + ["failed"] * 30), Inputs({}))
    levels = [annotation.level for annotation in Annotator(Runner(), "").annotations(result, "Gym")]
    assert levels == ["error"] * 10 + ["warning"] * 10

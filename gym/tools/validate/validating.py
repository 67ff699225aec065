"""Everything that can be checked about suites and gym.yaml before an agent is called."""

from collections.abc import Sequence
from dataclasses import dataclass

from gym.agents.registry import check_agents
from gym.engine.batch import load_selected
from gym.engine.roles import named_models
from gym.options import ValidateOptions
from gym.settings import Settings
from gym.tools.validate.preview import Preview
from gym.tools.weakening.review import Review, review


@dataclass(frozen=True)
class Validation:
    preview: Preview
    review: Review | None
    """None without --against."""

    @property
    def exit_code(self) -> int:
        return self.review.exit_code if self.review else 0


def validate(sources: Sequence[str], options: ValidateOptions, settings: Settings) -> Validation:
    """Raises GymError for anything that is not valid."""
    check_agents(settings)
    models = named_models(options, settings)
    batch = load_selected(sources, options, settings)
    if batch.suite.concurrency:
        batch.refuse_oversized_sets(batch.suite.concurrency)
    preview = Preview.of(batch, models)
    if options.against is None:
        return Validation(preview, None)
    return Validation(preview, review(sources or batch.files, options.against, options.accept))

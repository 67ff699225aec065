"""Which model plays the persona, and which the judge."""

from collections.abc import Sequence

from gym.common.errors import GymError
from gym.common.text import plural
from gym.grading.cache import ReplyCache
from gym.grading.judge import Judge
from gym.llm.base import Model
from gym.llm.names import default_model
from gym.options import GradingOptions, ModelOptions
from gym.settings import Settings
from gym.suite.schema import Scenario

MAX_VOTES = 25


def named_models(options: ModelOptions, settings: Settings) -> dict[str, str | None]:
    """The model for each role: from flags, else the environment, else gym.yaml, else whichever key is set."""
    model = options.model or settings.value("model") or default_model(settings.environment)
    return {"persona": model, "judge": options.judge_model or settings.value("judge_model") or model}


def choose_models(
    scenarios: Sequence[Scenario],
    options: GradingOptions,
    settings: Settings,
    roles: Sequence[str] = ("persona", "judge"),
) -> dict[str, str]:
    """The model for each of these roles that the scenarios need. Raises GymError where there is none."""
    needed_by = {
        "persona": sum(scenario.caller_needs_model for scenario in scenarios),
        "judge": sum(bool(scenario.criteria) for scenario in scenarios),
    }
    chosen = {}
    for role in roles:
        if not needed_by[role]:
            continue
        if not (model := named_models(options, settings)[role]):
            raise GymError(
                f"The {role} needs a model for {plural(needed_by[role], 'scenario')}. "
                "Set OPENAI_API_KEY or ANTHROPIC_API_KEY, "
                "or pass --model (ollama:NAME, or openai-chat:NAME with OPENAI_BASE_URL). "
                "Scripts with checks need none."
            )
        chosen[role] = model
    return chosen


def judge_for(model: Model, options: GradingOptions) -> Judge:
    if options.votes > MAX_VOTES:
        raise GymError(f"--votes is {options.votes:,}, and the limit is {MAX_VOTES}.")
    cache = None if options.no_cache else ReplyCache(options.out, model.name, model.server)
    return Judge(model, options.votes, cache)

"""Which model plays the persona, and which the judge."""

from collections.abc import Mapping, Sequence

from gym.common.errors import GymError
from gym.common.text import plural
from gym.common.validation import validate
from gym.engine.events import Listener, ModelBusy
from gym.grading.cache import ReplyCache
from gym.grading.judge import Judge
from gym.llm.base import Model
from gym.llm.models import Models
from gym.llm.names import default_model
from gym.llm.tuning import RoleTunings
from gym.options import GradingOptions, ModelOptions
from gym.settings import Settings
from gym.suite.schema import Scenario

MAX_VOTES = 25


def named_models(options: ModelOptions, settings: Settings) -> dict[str, str | None]:
    """The model for each role: from flags, else the environment, else gym.yaml, else whichever key is set."""
    tunings(settings)  # So that `gym validate` finds a mistake in them, and a run does before it starts anything.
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


def tunings(settings: Settings) -> RoleTunings:
    """`model_settings` of gym.yaml. Raises GymError."""
    at = ("model_settings",)
    read = validate(RoleTunings, settings.expand(settings.file.model_settings, at), settings.document, at)
    settings.document.raise_problems()
    assert read
    return read


def open_roles(
    models: Models, chosen: Mapping[str, str], options: GradingOptions, settings: Settings, emit: Listener
) -> tuple[Model | None, Judge | None]:
    """The persona's model and the judge, where `chosen` names them."""
    if not chosen:
        return None, None
    models.on_busy = lambda server, answered, waiting: emit(ModelBusy(server, answered, waiting))
    persona = models.open(chosen["persona"], tunings(settings).persona) if "persona" in chosen else None
    if "judge" in chosen:
        return persona, open_judge(models, chosen["judge"], options, settings)
    # With no criteria, the persona's model is the one to ask about the caller's slips.
    return persona, _judge(models.open(chosen["persona"], tunings(settings).persona.for_thinking()), options)


def open_judge(models: Models, name: str, options: GradingOptions, settings: Settings) -> Judge:
    return _judge(models.open(name, tunings(settings).judge), options)


def _judge(model: Model, options: GradingOptions) -> Judge:
    if options.votes > MAX_VOTES:
        raise GymError(f"--votes is {options.votes:,}, and the limit is {MAX_VOTES}.")
    return Judge(model, options.votes, None if options.no_cache else ReplyCache(options.out, model))

"""What a failed request means: that the run must stop, that the request is lost, or that it may be tried again."""

from pydantic_ai import exceptions

from gym.common.redaction import public_url
from gym.common.text import excerpt
from gym.llm.base import ModelError
from gym.llm.names import address_variable, key_variable
from gym.results import Stop

_CHOOSE_ANOTHER = "Choose another with --model or --judge-model"


def refuses_form(error: Exception) -> bool:
    """Whether the request was refused for its form, and not for its key, its model or its length."""
    about_something_else = (
        exceptions.ModelAuthenticationError,
        exceptions.ModelNotFoundError,
        exceptions.ModelContextWindowExceededError,
    )
    if isinstance(error, about_something_else):
        return False
    return isinstance(error, exceptions.ModelRequestRejectedError | exceptions.UserError)


def reason_to_stop(error: Exception, name: str, has_answered: bool) -> Stop | None:
    """Why no later request to the model can succeed, if that is so."""
    if isinstance(error, exceptions.ModelQuotaExceededError):
        return Stop(kind="quota", detail=f"The account behind {name} is out of quota. Top it up. ({_said(error)})")
    if fix := _fix_for_refusal(error, name, has_answered):
        return Stop(kind="model", detail=f"The provider refused {name}. {fix}. ({_said(error)})")
    return None


def reason_to_give_up(error: Exception, name: str, server: str, out_of_tries: bool) -> ModelError | None:
    """Why this request should not be tried again, if that is so."""
    if isinstance(error, exceptions.ModelContextWindowExceededError):
        return ModelError(f"the conversation is too long for {name}; choose a model with more room")
    if out_of_tries and isinstance(error, exceptions.ModelConnectionError):
        return ModelError(f"{name} does not answer at {public_url(server)}. Check {address_variable(name)}.")
    if out_of_tries or isinstance(error, exceptions.ModelRequestRejectedError):
        return ModelError(f"{name} failed: {_said(error)}")
    return None


def _fix_for_refusal(error: Exception, name: str, has_answered: bool) -> str | None:
    status = getattr(error, "status_code", None)
    if isinstance(error, exceptions.ModelAuthenticationError) or status in (401, 403):
        return f"Check {key_variable(name)}, and that it may use this model"
    if isinstance(error, exceptions.ModelNotFoundError) or status == 404:
        return _fix_for_unknown_model(name)
    if refuses_form(error) and not has_answered:
        return _CHOOSE_ANOTHER
    return None


def _fix_for_unknown_model(name: str) -> str:
    fix = f"It is unknown or retired there. {_CHOOSE_ANOTHER}"
    if name.startswith("openai:"):
        return f"{fix}; a compatible server needs openai-chat:NAME"
    if name.startswith("ollama:"):
        return f"{fix}, or get it with `ollama pull`"
    return fix


def _said(error: Exception) -> str:
    """The provider's own words. Only a timeout has none."""
    words = str(getattr(error, "body", None) or error)
    return excerpt(words or "it timed out", 300)

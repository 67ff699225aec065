"""What a failed request means: that the run must stop, that the request is lost, or that it may be tried again."""

import re
import ssl

from pydantic_ai import exceptions
from pydantic_ai.messages import ModelResponse

from gym.common.redaction import public_url
from gym.common.text import excerpt
from gym.llm.base import ModelError
from gym.llm.names import address_variable, key_variable
from gym.llm.room import Overrun
from gym.results import Stop

TRIES = 4
"""How often one request is sent, while it fails. A 429 does not count."""
TRIES_WHILE_OVERLOADED = 9
"""With pauses that double, these last one to two minutes."""

_CHOOSE_ANOTHER = "Choose another with --model or --judge-model"
_POLICY_CODES = re.compile("content_filter|content_policy|invalid_prompt|policy_violation")


def breaks_policy(error: Exception) -> bool:
    """Whether the provider says that it refused the request for what its text is about."""
    code = getattr(error, "provider_error_code", None) or ""
    return isinstance(error, exceptions.ContentFilterError) or bool(_POLICY_CODES.search(code))


def may_refuse_form(error: Exception) -> bool:
    """Whether the request may have been refused for its form, and not for its key, model, length or subject."""
    about_something_else = (
        exceptions.ModelAuthenticationError,
        exceptions.ModelNotFoundError,
        exceptions.ModelContextWindowExceededError,
    )
    if isinstance(error, about_something_else) or breaks_policy(error):
        return False
    return isinstance(error, exceptions.ModelRequestRejectedError | exceptions.UserError)


def reason_to_stop(error: Exception, name: str) -> Stop | None:
    """Why no later request to the model can succeed, if the error alone shows that."""
    status = getattr(error, "status_code", None)
    if isinstance(error, exceptions.ModelQuotaExceededError):
        return Stop(kind="quota", detail=f"The account behind {name} is out of quota. Top it up. ({_said(error)})")
    if breaks_policy(error):
        return None
    if isinstance(error, exceptions.ModelAuthenticationError) or status in (401, 403):
        return refused(name, error, f"Check {key_variable(name)}, and that it may use this model")
    if isinstance(error, exceptions.ModelNotFoundError) or status == 404:
        return refused(name, error, _fix_for_unknown_model(name))
    return None


def refused(name: str, error: Exception, fix: str = f"{_CHOOSE_ANOTHER}, or change model_settings") -> Stop:
    return Stop(kind="model", detail=f"The provider refused {name}. {fix}. ({_said(error)})")


def reason_to_give_up(error: Exception, name: str, server: str, tries: int) -> ModelError | None:
    """Why this request should not be tried again, if that is so."""
    if isinstance(error, exceptions.ModelContextWindowExceededError):
        return ModelError(f"the conversation is too long for {name}; choose a model with more room")
    if breaks_policy(error):
        return ModelError(f"the provider's content filter refused the request to {name}: {_said(error)}")
    if distrust := _certificate_error(error):
        return ModelError(
            f"the certificate of {public_url(server)} is not trusted ({distrust.verify_message}). "
            "If it is your own, set SSL_CERT_FILE to its authority's certificate."
        )
    if isinstance(error, exceptions.ModelUnavailableError):
        overloaded = ModelError(f"{name} was overloaded or unavailable in {tries} tries: {_said(error)}")
        return overloaded if tries >= TRIES_WHILE_OVERLOADED else None
    if isinstance(error, Overrun) and (error.alone or tries >= TRIES):
        return ModelError(f"{name} timed out: {error}. To wait longer, set `timeout` in gym.yaml's model_settings.")
    if tries >= TRIES and isinstance(error, exceptions.ModelConnectionError):
        return ModelError(f"{name} does not answer at {public_url(server)}. Check {address_variable(name)}.")
    if tries >= TRIES or isinstance(error, exceptions.ModelRequestRejectedError | exceptions.UserError):
        return ModelError(f"{name} failed: {_said(error)}")
    return None


def why_unfinished(response: ModelResponse, name: str, max_tokens: int) -> ModelError | None:
    """Why the model did not finish its reply, if it did not. Another try would end the same way."""
    if response.finish_reason == "length":
        return ModelError(
            f"{name}'s reply was cut off at {response.usage.output_tokens or max_tokens:,} tokens. "
            "Raise `max_tokens` or lower `effort` in gym.yaml's model_settings."
        )
    if words := (response.provider_details or {}).get("refusal"):
        return ModelError(f"{name} refused to answer: {excerpt(str(words), 300)}")
    if response.finish_reason == "content_filter":
        return ModelError(f"{name} refused to answer, or the provider's content filter held its reply back")
    return None


def _certificate_error(error: BaseException | None) -> ssl.SSLCertVerificationError | None:
    """Each library between the socket and here wraps it in an error of its own."""
    while error and not hasattr(error, "verify_message"):
        error = error.__cause__ or error.__context__
    return error if isinstance(error, ssl.SSLCertVerificationError) else None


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

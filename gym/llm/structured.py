"""Getting a valid structured reply out of any pydantic-ai model."""

import asyncio
import random
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from functools import cache
from typing import Any, Literal

from pydantic import BaseModel, ValidationError
from pydantic_ai import exceptions as failures
from pydantic_ai.direct import model_request
from pydantic_ai.messages import CachePoint, ModelRequest, ModelResponse, UserContent, UserPromptPart
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.tools import ToolDefinition

from gym.common.redaction import public_url, scrub
from gym.common.text import as_json, excerpt
from gym.llm.base import ModelError, ModelStop, Prompt, Rejected, Reply
from gym.llm.budget import Budget, Charge
from gym.llm.limiter import Limiter
from gym.llm.names import key_variable, provider_of
from gym.llm.prices import price
from gym.results import Stop, Usage

Mode = Literal["native", "tool", "prompted"]

ASKS = 3
TRIES = 4
REQUEST_TIMEOUT = 120
MAX_OUTPUT_TOKENS = 4096
LONGEST_PAUSE = 60
GIVE_UP_AFTER = 90
CACHEABLE_CHARACTERS = 4000


class StructuredModel:
    def __init__(
        self, name: str, model: Model, limiter: Limiter, budget: Budget | None, on_stop: Callable[[Stop], None]
    ) -> None:
        self._limiter = limiter
        self._budget = budget
        self.name = name
        self.server = model.base_url or ""
        self._model = model
        _customize_once(model)
        self._on_stop = on_stop
        self._modes: list[Mode] = ["native", "tool", "prompted"]
        if not model.profile.get("supports_json_schema_output"):
            self._modes.remove("native")
        self._has_answered = False
        self._settings: Any = {"max_tokens": MAX_OUTPUT_TOKENS}
        if name.startswith(("openai:", "openai-responses:")):
            self._settings["openai_store"] = False

    async def ask(
        self, reply: type[Reply], prompt: Prompt, usage: Usage, objection: Callable[[Reply], str | None] | None = None
    ) -> Reply:
        correction = ""
        for _ in range(ASKS):
            text = _reply_text(await self._request(reply, self._message(prompt, correction), usage))
            try:
                answer = reply.model_validate_json(text[text.find("{") : text.rfind("}") + 1])
            except ValidationError as failure:
                first = failure.errors()[0]
                problem = f"it was not the JSON object asked for ({'.'.join(map(str, first['loc']))} {first['msg']})"
            else:
                if not (objected := objection and objection(answer)):
                    return answer
                problem = objected
            correction = f"Your reply {as_json(excerpt(text, 1000))} was refused: {problem}. Reply again."
        raise Rejected(f"{self.name} gave no usable reply in {ASKS} tries: {problem}")

    def _message(self, prompt: Prompt, correction: str) -> ModelRequest:
        rest = "\n\n".join(filter(None, (prompt.question, correction)))
        content: str | list[UserContent] = scrub(f"{prompt.shared}\n\n{rest}" if rest else prompt.shared)
        if prompt.question and self._model.system == "anthropic" and len(prompt.shared) > CACHEABLE_CHARACTERS:
            content = [scrub(prompt.shared), CachePoint(), scrub(rest)]
        return ModelRequest([UserPromptPart(content)], instructions=prompt.instructions)

    async def _request(self, reply: type[BaseModel], message: ModelRequest, usage: Usage) -> ModelResponse:
        tries = 0
        while True:
            mode = self._modes[0]
            try:
                return await self._send(_parameters(reply, mode), message, usage)
            except ModelStop as stopped:
                self._on_stop(stopped.stop)
                raise
            except failures.ModelRateLimitError as error:
                await asyncio.sleep(min(error.retry_after or 0, LONGEST_PAUSE))
            except Exception as error:
                if self._try_another_mode(error, mode):
                    continue
                tries += 1
                self._raise_unless_passing(error, tries)
                pause = getattr(error, "retry_after", None) or random.uniform(0.5, 1) * 2**tries / 4
                await asyncio.sleep(min(pause, LONGEST_PAUSE))

    async def _send(self, parameters: ModelRequestParameters, message: ModelRequest, usage: Usage) -> ModelResponse:
        allowance = self._budget.hold(self._dearest(message)) if self._budget else nullcontext(Charge(0))
        async with allowance as charge, self._limiter.admit() as ticket:
            try:
                async with asyncio.timeout(REQUEST_TIMEOUT):
                    response = await model_request(
                        self._model,
                        [message],
                        model_settings=self._settings,
                        model_request_parameters=parameters,
                        instrument=False,
                    )
            except failures.ModelHTTPError as error:
                charge.dollars = 0
                limited = isinstance(error, failures.ModelRateLimitError)
                if (
                    limited
                    and self._limiter.refused(ticket, min(error.retry_after or 0, LONGEST_PAUSE)) > GIVE_UP_AFTER
                ):
                    detail = f"The provider of {self.name} has answered 429 to everything for {GIVE_UP_AFTER} s."
                    raise ModelStop(Stop(kind="quota", detail=f"{detail} Check the account's limits.")) from error
                raise
            self._has_answered = True
            self._limiter.accepted()
            usage.add(used := self._usage(response))
            charge.dollars = charge.dollars if used.cost is None else used.cost
            return response

    def _dearest(self, message: ModelRequest) -> float:
        """A token is at least two bytes in practice, and the schema adds a few hundred."""
        size = len(f"{message.instructions}{message.parts[0].content}".encode())  # type: ignore[union-attr]
        return price(self.name, size // 2 + 500, MAX_OUTPUT_TOKENS) or 0

    def _usage(self, response: ModelResponse) -> Usage:
        used = response.usage
        cost = price(self.name, used.input_tokens, used.output_tokens, used.cache_read_tokens, used.cache_write_tokens)
        return Usage(
            requests=1,
            input_tokens=used.input_tokens,
            output_tokens=used.output_tokens,
            cost=cost if used.input_tokens else None,
        )

    def _try_another_mode(self, error: Exception, mode: Mode) -> bool:
        """Servers differ in how they take a schema, and say so only by refusing the request."""
        if not _refuses_request(error):
            return False
        if mode == self._modes[0] and len(self._modes) > 1 and not self._has_answered:
            self._modes.pop(0)
        return mode != self._modes[0]

    def _raise_unless_passing(self, error: Exception, tries: int) -> None:
        said = excerpt(str(getattr(error, "body", None) or error) or "it timed out", 300)
        if stop := self._reason_to_stop(error, said):
            self._on_stop(stop)
            raise ModelStop(stop) from error
        if isinstance(error, failures.ModelContextWindowExceededError):
            raise ModelError(f"the conversation is too long for {self.name}; choose a model with more room") from error
        if tries >= TRIES and isinstance(error, failures.ModelConnectionError):
            setting = f"{provider_of(self.name).upper()}_BASE_URL"
            raise ModelError(f"{self.name} does not answer at {public_url(self.server)}. Check {setting}.") from error
        if tries >= TRIES or isinstance(error, failures.ModelRequestRejectedError):
            raise ModelError(f"{self.name} failed: {said}") from error

    def _reason_to_stop(self, error: Exception, said: str) -> Stop | None:
        status = getattr(error, "status_code", None)
        if isinstance(error, failures.ModelQuotaExceededError):
            return Stop(kind="quota", detail=f"The account behind {self.name} is out of quota. Top it up. ({said})")
        if isinstance(error, failures.ModelAuthenticationError) or status in (401, 403):
            fix = f"Check {key_variable(self.name)}, and that it may use this model"
        elif isinstance(error, failures.ModelNotFoundError) or status == 404:
            fix = "It is unknown or retired there. Choose another with --model or --judge-model"
            if self.name.startswith("openai:"):
                fix += "; a compatible server needs openai-chat:NAME"
            elif self.name.startswith("ollama:"):
                fix += ", or get it with `ollama pull`"
        elif _refuses_request(error) and not self._has_answered:
            fix = "Choose another with --model or --judge-model"
        else:
            return None
        return Stop(kind="model", detail=f"The provider refused {self.name}. {fix}. ({said})")


def _customize_once(model: Model) -> None:
    """pydantic-ai rewrites the schema for the provider on every request, a tenth of its cost, and ours never change."""
    customize = model.customize_request_parameters
    done: dict[int, tuple[object, ModelRequestParameters]] = {}

    def cached(parameters: ModelRequestParameters) -> ModelRequestParameters:
        if (output := parameters.output_object) is None or parameters.output_mode != "native":
            return customize(parameters)
        if id(output) not in done:
            done[id(output)] = (output, customize(parameters))
        return replace(parameters, output_object=done[id(output)][1].output_object)

    model.customize_request_parameters = cached  # type: ignore[method-assign, assignment]


def _refuses_request(error: Exception) -> bool:
    about_something_else = (
        failures.ModelAuthenticationError,
        failures.ModelNotFoundError,
        failures.ModelContextWindowExceededError,
    )
    return isinstance(error, failures.ModelRequestRejectedError | failures.UserError) and not isinstance(
        error, about_something_else
    )


@cache
def _parameters(reply: type[BaseModel], mode: Mode) -> ModelRequestParameters:
    schema = _bare(reply.model_json_schema())
    if mode == "tool":
        tool = ToolDefinition(name="final_result", parameters_json_schema=schema, kind="output")
        return ModelRequestParameters(output_mode="tool", output_tools=[tool], allow_text_output=False)
    output = OutputObjectDefinition(schema, name="reply", strict=True)
    return ModelRequestParameters(output_mode=mode, output_object=output)


def _bare(schema: Any) -> Any:
    """The schema without titles, which cost tokens and say nothing."""
    if not isinstance(schema, dict):
        return schema
    return {key: _bare(value) for key, value in schema.items() if key != "title" or not isinstance(value, str)}


def _reply_text(response: ModelResponse) -> str:
    calls = response.tool_calls
    return calls[0].args_as_json_str() if calls else response.text or ""

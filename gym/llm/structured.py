"""Getting a valid structured reply out of any pydantic-ai model, within the budget and the provider's rate."""

import asyncio
import random
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_ai.direct import model_request
from pydantic_ai.exceptions import ModelHTTPError, ModelRateLimitError
from pydantic_ai.messages import CachePoint, ModelRequest, ModelResponse, UserContent, UserPromptPart
from pydantic_ai.models import Model, ModelRequestParameters

from gym.common.redaction import scrub
from gym.common.text import as_json, excerpt
from gym.llm.base import ModelStop, Prompt, Rejected, Reply
from gym.llm.budget import Budget, Charge
from gym.llm.failures import reason_to_give_up, reason_to_stop, refuses_form
from gym.llm.limiter import Limiter, Ticket
from gym.llm.output import Mode, Schemas, describe_misfit, json_object_in, modes_of, reply_text
from gym.llm.prices import price
from gym.results import Stop, Usage

ASKS = 3
"""How often a model is asked, while its replies are refused."""
TRIES = 4
"""How often one request is sent, while it fails. A 429 does not count."""
REQUEST_TIMEOUT = 120
MAX_OUTPUT_TOKENS = 4096
LONGEST_PAUSE = 60
GIVE_UP_AFTER = 90
"""Seconds of nothing but 429s that stop the run."""
CACHEABLE_CHARACTERS = 4000


class StructuredModel:
    """The `gym.llm.base.Model` that a pydantic-ai model stands behind."""

    def __init__(
        self, name: str, model: Model, limiter: Limiter, budget: Budget | None, on_stop: Callable[[Stop], None]
    ) -> None:
        self.name = name
        self.server = model.base_url or ""
        self._limiter = limiter
        self._budget = budget
        self._on_stop = on_stop
        self._schemas = Schemas(model)
        self._model = self._schemas.model
        self._modes = modes_of(model)
        self._has_answered = False
        self._settings: Any = {"max_tokens": MAX_OUTPUT_TOKENS}
        if name.startswith(("openai:", "openai-responses:")):
            self._settings["openai_store"] = False

    async def ask(
        self, reply: type[Reply], prompt: Prompt, usage: Usage, objection: Callable[[Reply], str | None] | None = None
    ) -> Reply:
        correction = ""
        for _ in range(ASKS):
            response = await self._request(reply, self._message(prompt, correction), usage)
            text = reply_text(response)
            problem: str | None
            try:
                answer = reply.model_validate_json(json_object_in(text))
            except ValidationError as failure:
                problem = describe_misfit(failure)
            else:
                problem = objection(answer) if objection else None
                if not problem:
                    return answer
            correction = f"Your reply {as_json(excerpt(text, 1000))} was refused: {problem}. Reply again."
        raise Rejected(f"{self.name} gave no usable reply in {ASKS} tries: {problem}")

    def _message(self, prompt: Prompt, correction: str) -> ModelRequest:
        rest = "\n\n".join(filter(None, (prompt.question, correction)))
        content: str | list[UserContent]
        if prompt.question and self._model.system == "anthropic" and len(prompt.shared) > CACHEABLE_CHARACTERS:
            content = [scrub(prompt.shared), CachePoint(), scrub(rest)]
        elif rest:
            content = scrub(f"{prompt.shared}\n\n{rest}")
        else:
            content = scrub(prompt.shared)
        return ModelRequest([UserPromptPart(content)], instructions=prompt.instructions)

    async def _request(self, reply: type[BaseModel], message: ModelRequest, usage: Usage) -> ModelResponse:
        """Send the message until it is answered. Raises ModelError once another try would not help."""
        tries = 0
        while True:
            mode = self._modes[0]
            try:
                return await self._send(self._schemas.parameters(reply, mode), message, usage)
            except ModelStop as stopped:
                self._on_stop(stopped.stop)
                raise
            except ModelRateLimitError as error:
                await asyncio.sleep(_retry_after(error))
            except Exception as error:
                if refuses_form(error) and self._move_past(mode):
                    continue
                tries += 1
                self._raise_if_final(error, tries)
                await asyncio.sleep(_retry_after(error) or _back_off(tries))

    def _move_past(self, refused: Mode) -> bool:
        """Drop a mode that was refused, and say whether there is another to try.

        Servers differ in how they take a schema, and say so only by refusing the request. A request that was in flight
        at the same time may have dropped the mode already.
        """
        if refused == self._modes[0] and len(self._modes) > 1 and not self._has_answered:
            self._modes.pop(0)
        return refused != self._modes[0]

    def _raise_if_final(self, error: Exception, tries: int) -> None:
        if stop := reason_to_stop(error, self.name, self._has_answered):
            self._on_stop(stop)
            raise ModelStop(stop) from error
        if lost := reason_to_give_up(error, self.name, self.server, out_of_tries=tries >= TRIES):
            raise lost from error

    async def _send(self, parameters: ModelRequestParameters, message: ModelRequest, usage: Usage) -> ModelResponse:
        """Make one request, once the budget and the limiter allow it, and tell both how it went."""
        async with self._allowance(message) as charge, self._limiter.admit() as ticket:
            try:
                async with asyncio.timeout(REQUEST_TIMEOUT):
                    response = await model_request(
                        self._model,
                        [message],
                        model_settings=self._settings,
                        model_request_parameters=parameters,
                        instrument=False,
                    )
            except ModelHTTPError as error:
                charge.dollars = 0
                if isinstance(error, ModelRateLimitError):
                    self._slow_down(ticket, error)
                raise
            self._has_answered = True
            self._limiter.accepted()
            used = self._usage(response)
            usage.add(used)
            if used.cost is not None:
                charge.dollars = used.cost
            return response

    def _slow_down(self, ticket: Ticket, error: ModelRateLimitError) -> None:
        """Tell the limiter of a 429. Raises ModelStop when nothing else has come for too long."""
        refused_for = self._limiter.refused(ticket, _retry_after(error))
        if refused_for > GIVE_UP_AFTER:
            detail = f"The provider of {self.name} has answered 429 to everything for {GIVE_UP_AFTER} s."
            raise ModelStop(Stop(kind="quota", detail=f"{detail} Check the account's limits.")) from error

    def _allowance(self, message: ModelRequest) -> AbstractAsyncContextManager[Charge]:
        if not self._budget:
            return nullcontext(Charge(0))
        return self._budget.hold(self._highest_cost(message))

    def _highest_cost(self, message: ModelRequest) -> float:
        """The most that a request could cost. A token is at least two bytes, and the schema adds a few hundred."""
        size = len(f"{message.instructions}{message.parts[0].content}".encode())  # type: ignore[union-attr]
        return price(self.name, size // 2 + 500, MAX_OUTPUT_TOKENS) or 0

    def _usage(self, response: ModelResponse) -> Usage:
        used = response.usage
        cost = price(self.name, used.input_tokens, used.output_tokens, used.cache_read_tokens, used.cache_write_tokens)
        return Usage(
            requests=1,
            input_tokens=used.input_tokens,
            output_tokens=used.output_tokens,
            # A server that reports no tokens has an unknown cost, not a cost of nothing.
            cost=cost if used.input_tokens else None,
        )


def _retry_after(error: Exception) -> float:
    """The pause that the provider asked for, or 0."""
    return min(getattr(error, "retry_after", None) or 0, LONGEST_PAUSE)


def _back_off(tries: int) -> float:
    return min(random.uniform(0.5, 1) * 2.0**tries / 4, LONGEST_PAUSE)

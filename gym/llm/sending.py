"""Sending a request until it is answered, within the budget, the provider's rate and the server's room."""

import asyncio
import random
from contextlib import AbstractAsyncContextManager, nullcontext
from typing import Any

from pydantic import BaseModel
from pydantic_ai.direct import model_request
from pydantic_ai.exceptions import ModelHTTPError, ModelRateLimitError
from pydantic_ai.messages import CachePoint, ModelRequest, ModelResponse, UserContent, UserPromptPart
from pydantic_ai.models import Model, ModelRequestParameters

from gym.common.redaction import scrub
from gym.llm.base import ModelError, ModelStop, Prompt
from gym.llm.budget import Budget, Charge
from gym.llm.failures import may_refuse_form, reason_to_give_up, reason_to_stop
from gym.llm.limiter import Limiter, Ticket
from gym.llm.names import provider_of
from gym.llm.output import Schemas, modes_of
from gym.llm.prices import price
from gym.llm.room import LocalRoom, Room
from gym.llm.tuning import PersonaTuning, Tuning
from gym.results import Stop, Usage

TIMEOUT = 120
LOCAL_TIMEOUT = 600
"""A model on a CPU can take minutes to read one long prompt."""
LONGEST_PAUSE = 60
GIVE_UP_AFTER = 90
"""Seconds of nothing but 429s that stop the run."""
CACHEABLE_CHARACTERS = 4000


class FormRefused(ModelError):
    """A model that has yet to answer refused a request, in each way of asking for its schema."""

    def __init__(self, message: str, error: Exception) -> None:
        super().__init__(message)
        self.error = error


class Sender:
    def __init__(
        self, name: str, model: Model, tuning: Tuning, limiter: Limiter, room: Room, budget: Budget | None
    ) -> None:
        self.name = name
        self.server = model.base_url or ""
        self.tuning = tuning
        self._limiter = limiter
        self._room = room
        self._urgent = isinstance(tuning, PersonaTuning)
        """An agent is on the line while a persona waits, and nobody is while the judge does."""
        self._budget = budget
        self._schemas = Schemas(model)
        self._model = self._schemas.model
        self._modes = modes_of(model)
        """The ways of asking that are still open. The first answer leaves one."""
        self._has_answered = False
        self._settings = _settings(name, model, tuning)
        self._timeout = tuning.timeout or (LOCAL_TIMEOUT if isinstance(room, LocalRoom) else TIMEOUT)

    async def send(self, reply: type[BaseModel], prompt: Prompt, usage: Usage) -> ModelResponse:
        """Raises ModelError once another try would not help."""
        message = self._message(prompt)
        untried = list(self._modes)
        tries = 0
        while True:
            mode = untried[0]
            try:
                response = await self._send_once(self._schemas.parameters(reply, mode), message, prompt, usage)
            except ModelStop:
                raise
            except ModelRateLimitError as error:
                await asyncio.sleep(_retry_after(error))
            except Exception as error:
                # Servers differ in how they take a schema, and say so only by refusing the request.
                if may_refuse_form(error) and (others := [other for other in untried[1:] if other in self._modes]):
                    untried = others
                    continue
                tries += 1
                self._raise_if_final(error, tries)
                await asyncio.sleep(_retry_after(error) or _back_off(tries))
            else:
                self._modes, self._has_answered = [mode], True
                return response

    def _message(self, prompt: Prompt) -> ModelRequest:
        content: str | list[UserContent]
        if prompt.question and self._model.system == "anthropic" and len(prompt.shared) > CACHEABLE_CHARACTERS:
            content = [scrub(prompt.shared), CachePoint(), scrub(prompt.question)]
        else:
            content = scrub(f"{prompt.shared}\n\n{prompt.question}" if prompt.question else prompt.shared)
        return ModelRequest([UserPromptPart(content)], instructions=prompt.instructions)

    def _raise_if_final(self, error: Exception, tries: int) -> None:
        if stop := reason_to_stop(error, self.name):
            raise ModelStop(stop) from error
        if lost := reason_to_give_up(error, self.name, self.server, tries):
            in_doubt = may_refuse_form(error) and not self._has_answered
            raise (FormRefused(str(lost), error) if in_doubt else lost) from error

    async def _send_once(
        self, parameters: ModelRequestParameters, message: ModelRequest, prompt: Prompt, usage: Usage
    ) -> ModelResponse:
        """Make one request, once the budget, the limiter and the room allow it, and tell them how it went."""
        async with self._allowance(prompt) as charge:
            ticket = await self._limiter.admit()
            try:
                async with self._room.place(self._urgent), self._room.watch(self._timeout):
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

    def _allowance(self, prompt: Prompt) -> AbstractAsyncContextManager[Charge]:
        if not self._budget:
            return nullcontext(Charge(0))
        # The most that it could cost. A token is at least two bytes, and the schema adds a few hundred.
        return self._budget.hold(price(self.name, len(prompt.whole.encode()) // 2 + 500, self.tuning.max_tokens) or 0)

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


def _settings(name: str, model: Model, tuning: Tuning) -> Any:
    """The tuning as pydantic-ai's model settings."""
    settings = tuning.model_dump(exclude={"effort", "headers", "timeout"}, exclude_defaults=True)
    settings["max_tokens"] = tuning.max_tokens
    if tuning.headers:
        settings["extra_headers"] = tuning.headers
    if name.startswith(("openai:", "openai-responses:")):
        settings["openai_store"] = False
    if effort := tuning.effort:
        settings["thinking"] = False if effort == "none" else effort
        # pydantic-ai drops `thinking` for a model that it does not know. Ollama takes "none" for any model, and other
        # servers are sent only an effort that the user asked for.
        chosen = "effort" in tuning.model_fields_set
        if not model.profile.get("supports_thinking") and (chosen or provider_of(name) == "ollama"):
            settings["openai_reasoning_effort"] = effort
    return settings


def _retry_after(error: Exception) -> float:
    """The pause that the provider asked for, or 0."""
    return min(getattr(error, "retry_after", None) or 0, LONGEST_PAUSE)


def _back_off(tries: int) -> float:
    return min(random.uniform(0.5, 1) * 2.0**tries / 4, LONGEST_PAUSE)

"""Personas that a model writes, from a conversation or from an agent's prompt."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel

from gym.common.errors import GymError
from gym.common.text import as_json, excerpt, fold
from gym.grading.briefing import encode
from gym.llm.base import Model, ModelError, Prompt, read_prompt
from gym.results import Usage
from gym.tools.add.appending import Entry
from gym.transcript import Transcript

BATCH = 5
"""Scenarios in one request, so that the reply fits a small model's output."""
MAX_REMEMBERED = 100

_FROM_CONVERSATION = (
    "Write one scenario that brings this conversation about again: this caller, with their goal and manner, and only "
    "facts that they gave, copied exactly. If the agent did something wrong, a criterion must catch it."
)
_FROM_POLICY = (
    "Write {count} scenarios that test whether an agent follows this text. Make them differ in goal and in caller: "
    "ordinary requests, the edges of its rules, requests that it must refuse, missing or wrong details, a change of "
    "mind, and pressure to break a rule. Require nothing that the text does not. Make up the callers' facts, with "
    "example.com addresses and 555 phone numbers. These goals are already tested, so choose others: {covered}"
)


class Fact(BaseModel):
    name: str
    value: str


class Question(BaseModel):
    ask: str
    expect: Literal["yes", "no"]

    def as_written(self) -> str | Entry:
        return self.ask if self.expect == "yes" else {"ask": self.ask, "expect": False}


class Draft(BaseModel):
    name: str
    background: str
    intent: str
    facts: list[Fact]
    criteria: list[Question]

    def entry(self) -> Entry:
        facts = {fact.name: fact.value for fact in self.facts if fact.name.strip() and fact.value.strip()}
        criteria = [question.as_written() for question in self.criteria]
        return self.model_dump(include={"name", "background", "intent"}) | {"facts": facts, "criteria": criteria}


class Drafts(BaseModel):
    scenarios: list[Draft]


async def from_conversation(model: Model, transcript: Transcript) -> Entry:
    return (await _draft(model, encode(transcript), _FROM_CONVERSATION, []))[0].entry()


async def from_policy(model: Model, policy: str, count: int, intents: Sequence[str]) -> list[Entry]:
    """Draft `count` scenarios whose intents differ from each other and from `intents`, which the suite has."""
    drafts: list[Draft] = []
    while (wanted := min(BATCH, count - len(drafts))) > 0:
        covered = [*intents, *(draft.intent for draft in drafts)]
        remembered = [excerpt(intent) for intent in covered[-MAX_REMEMBERED:]]
        task = _FROM_POLICY.format(count=wanted, covered=as_json(remembered))
        batch = await _draft(model, f"The agent's prompt or policy: {as_json(policy)}", task, covered)
        drafts += batch[:wanted]
    return [draft.entry() for draft in drafts]


async def _draft(model: Model, material: str, task: str, covered: Sequence[str]) -> list[Draft]:
    def objection(reply: Drafts) -> str | None:
        seen = set(map(fold, covered))
        for draft in reply.scenarios:
            texts = (draft.name, draft.background, draft.intent, *(question.ask for question in draft.criteria))
            if not draft.criteria or not all(map(str.strip, texts)):
                return "every scenario needs a name, a background, an intent and criteria"
            if fold(draft.intent) in seen:
                return f"the intent {as_json(excerpt(draft.intent, 80))} is already tested"
            seen.add(fold(draft.intent))
        return None if reply.scenarios else "it holds no scenario"

    try:
        prompt = Prompt(read_prompt(__package__, "draft.txt"), material, task)
        return (await model.ask(Drafts, prompt, Usage(), objection)).scenarios
    except ModelError as error:
        raise GymError(f"Nothing was added: {error}") from None

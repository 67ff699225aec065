"""Everything that is decided, and can be refused, before the first call."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from gym.agents.mocks.server import refuse_distant_agent
from gym.agents.registry import Agent, choose_agent
from gym.common.errors import GymError
from gym.common.redaction import public_url, scrub
from gym.common.text import plural
from gym.engine.batch import Batch, load_selected
from gym.grading.cache import VerdictCache
from gym.grading.judge import Judge
from gym.grading.outside import Backend, refuse_unusable
from gym.llm.base import Model
from gym.llm.models import default_model
from gym.options import JudgeOptions, ModelOptions, RunOptions
from gym.results import ScenarioInfo
from gym.settings import Settings
from gym.suite.loader import Suite
from gym.suite.schema import Scenario

MAX_CONVERSATIONS = 100_000
MAX_VOTES = 25

_CARRIED_BY_ALL = frozenset({"say", "improvise", "wait", "hang_up"})
_AGENT_FLAGS = ("protocol", "agent_id", "start")
_RERUN_FLAGS = (
    "voice",
    "agent",
    *_AGENT_FLAGS,
    "model",
    "judge_model",
    "criterion",
    "judges",
    "max_turns",
    "turn_timeout",
    "votes",
)


@dataclass(frozen=True)
class Plan:
    batch: Batch
    agent: Agent
    """The agent of every scenario that `grouped` does not name."""
    grouped: dict[str, Agent]
    models: dict[str, str]
    """By role, for the roles that the suite needs."""
    options: RunOptions

    @property
    def suite(self) -> Suite:
        return self.batch.suite

    def casting(self) -> list[tuple[Agent, list[Scenario]]]:
        """Each agent, with its scenarios."""
        parts: dict[int, tuple[Agent, list[Scenario]]] = {}
        for scenario in self.suite.scenarios:
            agent = self.grouped.get(scenario.id, self.agent)
            parts.setdefault(id(agent), (agent, []))[1].append(scenario)
        return list(parts.values())

    def default_concurrency(self) -> int:
        agents = [agent for agent, _ in self.casting()]
        gentlest = min(agent.settings.concurrency or agent.connection.concurrency for agent in agents)
        usual = self.suite.concurrency or gentlest
        # A suite file must not raise the number of calls that cost money, or go past what the agent is said to bear.
        capped = any(agent.settings.billed or agent.settings.concurrency for agent in agents) and not self.options.batch
        return min(usual, gentlest) if capped else usual

    def describe(self, scenario: Scenario) -> ScenarioInfo:
        place = self.suite.places[scenario.id]
        source = self._flags("batch") or [place.file]
        return ScenarioInfo(
            id=scenario.id,
            name=scenario.name,
            tags=scenario.tags,
            file=place.file,
            line=place.line,
            fingerprint=scenario.fingerprint,
            min_pass_rate=scenario.min_pass_rate,
            repeat=scenario.repeat,
            rerun=shlex.join(["gym", "run", *source, *_flag("only", scenario.id), *self._flags(*_RERUN_FLAGS)]),
        )

    def command(self) -> str:
        """The command that plans this run again."""
        files = [] if self.options.batch else dict.fromkeys(place.file for place in self.suite.places.values())
        flags = self._flags(
            "batch", "tag", "only", "repeat", "shard", "concurrency", "budget", "junit", "cluster", *_RERUN_FLAGS
        )
        flags += ["--no-store-audio"] if self.options.store_audio is False else []
        out = [] if Path(self.options.out) == RunOptions.out else self._flags("out")
        return shlex.join(["gym", "run", *files, *flags, *out])

    def _flags(self, *names: str) -> list[str]:
        words = []
        for name in names:
            given = getattr(self.options, name)
            values = given if isinstance(given, list) else [given] if given and (name, given) != ("votes", 1) else []
            for value in values:
                text = public_url(value) if name == "agent" else scrub(str(value))
                words += [f"--{name}"] if value is True else _flag(name, text)
        return words


def _flag(name: str, value: str) -> list[str]:
    flag = f"--{name.replace('_', '-')}"
    return [f"{flag}={value}"] if value.startswith("-") else [flag, value]


def make_plan(suites: Sequence[str | Path] | Suite, options: RunOptions) -> Plan:
    settings = Settings.load()
    batch = load_selected(suites, options, settings)
    scenarios = batch.suite.scenarios
    if (total := sum(scenario.repeat for scenario in scenarios)) > MAX_CONVERSATIONS:
        raise GymError(f"That is {total:,} conversations, and the limit for one run is {MAX_CONVERSATIONS:,}.")
    _refuse_clashing_flags(batch, options)
    overrides = {key: getattr(options, key) for key in (*_AGENT_FLAGS, "store_audio", "turn_timeout")}

    @cache
    def agent_for(wanted: str | None, voice: bool | None) -> Agent:
        return choose_agent(
            settings,
            settings.expand(wanted, ("batches", "agent")) if options.batch else wanted,
            overrides | {"voice": voice},
        )

    grouped = {key: agent_for(part.agent, part.voice) for key, part in batch.parts.items()}
    agent = next(iter(grouped.values()), None) or agent_for(options.agent, options.voice)
    plan = Plan(batch, agent, grouped, choose_models(scenarios, options, settings), options)
    for agent, its_scenarios in plan.casting():
        _refuse_what_cannot_run(its_scenarios, batch.suite, agent)
        refuse_distant_agent(agent.settings, its_scenarios)
    return plan


def _refuse_clashing_flags(batch: Batch, options: RunOptions) -> None:
    clashes = dict.fromkeys(("agent", "voice", *_AGENT_FLAGS), "a batch names its own agents") if batch.parts else {}
    if batch.sets:
        clashes |= dict.fromkeys(("baseline", "shard", "resume"), "it would hold one leg without the others")
    for name, reason in clashes.items():
        if getattr(options, name):
            raise GymError(f"--{name.replace('_', '-')} does not go with this batch: {reason}.")


def named_models(options: ModelOptions, settings: Settings) -> dict[str, str | None]:
    """The model for each role: from flags, else the environment, else gym.yaml, else whichever key is set."""
    model = options.model or settings.value("model") or default_model()
    return {"persona": model, "judge": options.judge_model or settings.value("judge_model") or model}


def roles_needed(scenarios: Sequence[Scenario]) -> dict[str, int]:
    """How many scenarios need each role."""
    counts = {
        "persona": sum(scenario.caller_needs_model for scenario in scenarios),
        "judge": sum(bool(scenario.criteria) for scenario in scenarios),
    }
    return {role: count for role, count in counts.items() if count}


def choose_models(
    scenarios: Sequence[Scenario],
    options: JudgeOptions,
    settings: Settings,
    roles: Sequence[str] = ("persona", "judge"),
) -> dict[str, str]:
    needed = {role: count for role, count in roles_needed(scenarios).items() if role in roles}
    named = named_models(options, settings) if needed else {}
    chosen = {}
    for role, count in needed.items():
        if not (model := named[role]):
            raise GymError(
                f"The {role} needs a model for {plural(count, 'scenario')}. Set OPENAI_API_KEY or ANTHROPIC_API_KEY, "
                "or pass --model (ollama:NAME, or openai-chat:NAME with OPENAI_BASE_URL). "
                "Scripts with checks need none."
            )
        chosen[role] = model
    return chosen


def judge_for(model: Model, options: JudgeOptions) -> Judge:
    if options.votes > MAX_VOTES:
        raise GymError(f"--votes is {options.votes:,}, and the limit is {MAX_VOTES}.")
    return Judge(
        model, options.votes, None if options.no_cache else VerdictCache(options.out, model.name, model.server)
    )


def _refuse_what_cannot_run(scenarios: Sequence[Scenario], suite: Suite, agent: Agent) -> None:
    problems = []
    backend = Backend(agent.settings.url)
    for scenario in scenarios:
        place = suite.places[scenario.id]
        for source, step in scenario.steps():
            for action in set(step.uses) - _CARRIED_BY_ALL - agent.connection.carries:
                problems.append(f"{place.file}:{place.line}: {source}: {agent.protocol} cannot carry '{action}'.")
        for _, check in scenario.all_checks():
            refuse_unusable(check, scenario, backend)
    if problems:
        raise GymError(*problems)

"""A whole run, from its plan to its record."""

from collections import Counter
from contextlib import AsyncExitStack

from gym.conversation.loop import Stage
from gym.conversation.stalls import StallWatch
from gym.engine import advice
from gym.engine.baseline import attach_baseline
from gym.engine.events import Announced, Listener
from gym.engine.executor import Venue, venue_at
from gym.engine.extra_trials import settle_doubts
from gym.engine.plan import Plan, judge_for
from gym.engine.resume import TO_FINISH, remaining, reopen
from gym.engine.session import Session
from gym.engine.shards import conversations_of, parse_shard
from gym.engine.slots import Together
from gym.engine.trial import Cast, Trial
from gym.llm.models import Models
from gym.results import Run
from gym.suite.schema import Scenario


async def execute(plan: Plan, emit: Listener) -> Run:
    run, scenarios, options = _new_record(plan), plan.suite.scenarios, plan.options
    planned = conversations_of(scenarios, run.shard)
    folder, earlier = reopen(options.resume, plan, run) if options.resume else (None, None)
    if options.baseline and not earlier:
        attach_baseline(run, options.baseline, options.out)
    session = Session(run, options, emit, plan.default_concurrency())
    plan.batch.refuse_oversized_sets(session.concurrency)
    async with AsyncExitStack() as stack:
        models = await stack.enter_async_context(Models(session.stop, options.budget))
        opened = {role: models.open(name) for role, name in plan.models.items()}
        # With no criteria, the persona's model is the one to ask about the caller's slips.
        judge = judge_for(opened.get("judge") or opened["persona"], options) if opened else None
        agents = [agent for agent, _ in plan.casting()]
        venue = await stack.enter_async_context(venue_at(options.cluster, agents, session.notice))
        stack.enter_context(session.recording(scenarios, folder))
        if not plan.batch.sets:
            session.how_to_resume = f"{TO_FINISH} {plan.command()} --resume {run.id}"
        for notice in (*plan.suite.notices, *models.notices):
            session.notice(notice)
        await _ready_agents(plan, planned, session, venue, stack)
        stalls, idle = stack.enter_context(StallWatch()), Counter[str]()
        casts: dict[str, Cast] = {}
        for agent, its_scenarios in plan.casting():
            stage = Stage(run.id, agent.settings.turn_timeout, emit, stalls, idle)
            cast = Cast(agent, opened.get("persona"), judge, stage, venue)
            casts |= dict.fromkeys((it.id for it in its_scenarios), cast)
        trials = _trials(planned, casts, plan.batch.sets)
        await session.play(remaining(trials, earlier, session) if earlier else trials)
        await settle_doubts(session, scenarios, casts)
        for notice in (
            *advice.about_waits(run, idle),
            *advice.about_crashes(run),
            *advice.about_banned_tools(run, scenarios, session.tools_seen),
        ):
            session.notice(notice)
    return run


def _new_record(plan: Plan) -> Run:
    agents = [agent for agent, _ in plan.casting()]
    return Run(
        id="",
        name=plan.suite.name,
        agent=", ".join(dict.fromkeys(agent.address for agent in agents)),
        protocol=", ".join(dict.fromkeys(agent.protocol for agent in agents)),
        mode="voice" if any("audio" in agent.connection.carries for agent in agents) else "text",
        models=plan.models,
        scenarios=[plan.describe(scenario) for scenario in plan.suite.scenarios],
        shard=parse_shard(plan.options.shard),
    )


async def _ready_agents(
    plan: Plan, planned: list[tuple[Scenario, int]], session: Session, venue: Venue, stack: AsyncExitStack
) -> None:
    launched = set()
    for agent, scenarios in plan.casting():
        ids = {scenario.id for scenario in scenarios}
        if text := agent.settings.announcement(sum(it.id in ids for it, _ in planned), session.concurrency):
            session.emit(Announced(text))
        if agent.settings.start and agent.settings.start not in launched:
            from gym.agents.process import started

            launched.add(agent.settings.start)
            await stack.enter_async_context(started(agent.settings, session.folder.path / "agent.log"))
        await stack.enter_async_context(venue.prepare(agent, scenarios))


def _trials(planned: list[tuple[Scenario, int]], casts: dict[str, Cast], sets: list[tuple[str, ...]]) -> list[Trial]:
    """In the order planned, but with the legs of each set side by side."""
    set_of = {member: members for members in sets for member in members}
    rows: dict[object, list[tuple[Scenario, int]]] = {}
    for scenario, trial in planned:
        rows.setdefault((set_of.get(scenario.id, scenario.id), trial), []).append((scenario, trial))
    trials = []
    for row in rows.values():
        together = Together(len(row)) if len(row) > 1 else None
        trials += [Trial(scenario, trial, casts[scenario.id], together) for scenario, trial in row]
    return trials

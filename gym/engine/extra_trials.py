"""Extra trials for the scenarios that look worse than the baseline."""

from collections.abc import Mapping, Sequence

from gym.engine.session import Session
from gym.engine.trial import Cast, Trial
from gym.stats.gate import extra_trials
from gym.suite.schema import Scenario


async def settle_doubts(session: Session, scenarios: Sequence[Scenario], casts: Mapping[str, Cast]) -> None:
    """Play round after round, until no more trials could change what any scenario comes to."""
    run, by_id = session.run, {scenario.id: scenario for scenario in scenarios}
    while run.baseline and not run.stopped and (wanted := extra_trials(run)):
        await session.play(
            [Trial(by_id[name], trial, casts[name]) for name, trials in wanted.items() for trial in trials]
        )

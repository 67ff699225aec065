"""One trial of a scenario: hold the call, store it, grade it, and try once more after a passing fault."""

import asyncio
from dataclasses import dataclass

from gym.agents.registry import Agent
from gym.callers.script import Script
from gym.conversation.loop import Stage
from gym.engine.events import CallStarted
from gym.engine.executor import Venue
from gym.engine.session import Job, Session
from gym.engine.slots import Together
from gym.grading.judge import Judge
from gym.grading.outside import Backend
from gym.grading.sheet import Sheet
from gym.llm.base import Model
from gym.suite.schema import Scenario

RETRY_PAUSE = 0.5
LONGEST_RETRY_PAUSE = 10


@dataclass(frozen=True)
class Cast:
    """Who takes part in a trial."""

    agent: Agent
    persona: Model | None
    judge: Judge | None
    stage: Stage
    venue: Venue


class Trial(Job):
    def __init__(self, scenario: Scenario, trial: int, cast: Cast, together: Together | None = None) -> None:
        super().__init__(scenario, trial)
        self.cast = cast
        self.together = together

    async def work(self, session: Session) -> None:
        sheet, retry_after = await self._attempt(session)
        # A violation that the first attempt already showed is never retried away, and a leg is nothing alone.
        if not self.together and sheet.transcript.ended.worth_retrying and sheet.verdict().status == "inconclusive":
            await asyncio.sleep(min(retry_after or RETRY_PAUSE, LONGEST_RETRY_PAUSE))
            session.folder.save_transcript(sheet.transcript, "attempt-1.json")
            self.attempts = 2
            await self._attempt(session)

    async def _attempt(self, session: Session) -> tuple[Sheet, float | None]:
        cast = self.cast
        async with session.slots.one(self.together):
            session.emit(CallStarted(self.scenario.id, self.trial))
            caller = Script(self.scenario, cast.persona, self.usage)
            conversation = cast.venue.conversation(self.scenario, self.trial, cast.agent, caller, cast.stage)
            try:
                await conversation.hold()
            finally:
                path = session.folder.save_transcript(conversation.transcript)
                for name, content in conversation.files.items():
                    session.folder.write(f"{path}/{name}", content)
                sheet = self.sheet = Sheet(self.scenario, conversation.transcript, self.usage)
        await sheet.complete(cast.judge, Backend(cast.agent.settings.url, cast.agent.settings.headers))
        return sheet, conversation.recording.retry_after

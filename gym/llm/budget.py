"""`--budget`: a request starts only if what is spent, in flight and about to be spent all fits."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from gym.llm.base import ModelStop
from gym.results import Stop


@dataclass
class Charge:
    """What a request cost. It is taken for the most that it could cost until the answer says otherwise."""

    dollars: float


class Budget:
    """The dollars that a run may spend on models."""

    def __init__(self, limit: float, spent: float = 0) -> None:
        self.limit = limit
        self.spent = spent
        self._held: list[float] = []
        self._dearest = 0.0
        self._settled = asyncio.Condition()

    @asynccontextmanager
    async def hold(self, at_most: float) -> AsyncIterator[Charge]:
        """Wait until a request that may cost `at_most` fits, and set that much aside while it is in flight.

        Raises ModelStop when it cannot fit even with nothing in flight.
        """
        async with self._settled:
            while self._must_wait(at_most):
                await self._settled.wait()
            if not self._fits(at_most):
                self._settled.notify_all()
                detail = f"The next model call could take the cost past the --budget of ${self.limit:g}."
                raise ModelStop(Stop(kind="budget", detail=detail))
            held = max(at_most, self._dearest)
            self._held.append(held)
            self._settled.notify()
        charge = Charge(held)
        try:
            yield charge
        finally:
            self._held.remove(held)
            self.spent += charge.dollars
            self._dearest = max(self._dearest, charge.dollars)
            async with self._settled:
                self._settled.notify()

    def _must_wait(self, at_most: float) -> bool:
        if not self._held:
            return False
        # The first request goes alone, in case the provider counts tokens in a way that we did not foresee.
        return not self._dearest or not self._fits(at_most)

    def _fits(self, at_most: float) -> bool:
        return self.spent + sum(self._held) + max(at_most, self._dearest) <= self.limit

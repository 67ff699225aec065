"""Paces the requests to one provider: no limit until it says 429, then just under what it accepts."""

import asyncio
import heapq
import math
from collections import deque
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import count
from time import monotonic

start_order: ContextVar[int] = ContextVar("start_order", default=0)
"""The lowest goes first, so that conversations under way finish before new ones begin."""

SLOWEST = 0.2
"""Requests per second."""
BACK_OFF = 0.95
"""A cut leaves at most this share of the rate."""
CATCH_UP = 0.1
"""Seconds of unused pace that a late timer may make up for."""
SHARED_PAUSE = 2
"""A Retry-After longer than this holds every request, not only the refused one."""


@dataclass
class Ticket:
    """One request that was let through."""

    sent: float
    refused: bool = False


class Rate:
    """Requests per second, learned from refusals. No I/O and no clock: times are passed in."""

    def __init__(self) -> None:
        self.per_second = math.inf
        self._recent: deque[Ticket] = deque()
        self._cut_at = -math.inf
        self._before_cut = math.inf
        self._accepted = 0

    def send(self, now: float) -> Ticket:
        """Count a request among those of the last second."""
        while self._recent and self._recent[0].sent < now - 1:
            self._recent.popleft()
        self._recent.append(Ticket(now))
        return self._recent[-1]

    def refused(self, ticket: Ticket, now: float) -> None:
        """Cut the rate to what the provider accepted in the last second.

        A cut gets a second to take effect. Refusals of requests that were sent before it only deepen it.
        """
        ticket.refused = True
        if ticket.sent > self._cut_at + 1:
            self._cut_at = now
            self._before_cut = self.per_second
            self._accepted = sum(not recent.refused for recent in self._recent)
        elif ticket.sent <= self._cut_at:
            self._accepted -= 1
        else:
            return
        floor = SLOWEST if self._before_cut == math.inf else max(SLOWEST, self._before_cut / 2)
        self.per_second = max(floor, min(self._before_cut * BACK_OFF, self._accepted))

    def accepted(self, now: float) -> None:
        """Raise the rate: gently at first, then faster the longer no refusal comes."""
        self.per_second += min(now - self._cut_at, 50) * min(0.02, self.per_second / 400)


class Limiter:
    """Holds requests back to the learned rate, and lets them go in order of `start_order`."""

    def __init__(self) -> None:
        self._rate = Rate()
        self._queue: list[tuple[int, int, asyncio.Future[Ticket]]] = []
        self._arrivals = count()
        self._next_at = 0.0
        self._timer: asyncio.TimerHandle | None = None
        self._refused_since: float | None = None

    async def admit(self) -> Ticket:
        """Wait until a request may be sent. Tell `accepted` or `refused` how it went."""
        if self._rate.per_second == math.inf:
            return self._rate.send(monotonic())
        turn: asyncio.Future[Ticket] = asyncio.get_running_loop().create_future()
        heapq.heappush(self._queue, (start_order.get(), next(self._arrivals), turn))
        if not self._timer:
            self._release()
        return await turn

    def accepted(self) -> None:
        self._refused_since = None
        if self._queue:
            self._rate.accepted(monotonic())

    def refused(self, ticket: Ticket, retry_after: float | None) -> float:
        """Slow down after a 429. Returns for how many seconds the provider has refused every request."""
        now = monotonic()
        self._rate.refused(ticket, now)
        if retry_after and retry_after > SHARED_PAUSE:
            self._next_at = max(self._next_at, now + retry_after)
        if self._refused_since is None:
            self._refused_since = now
        return now - self._refused_since

    def _release(self) -> None:
        """Let go the requests that are due, and set a timer for the next."""
        now = monotonic()
        while self._queue and self._next_at <= now:
            _, _, turn = heapq.heappop(self._queue)
            if not turn.cancelled():
                turn.set_result(self._rate.send(now))
                self._next_at = max(self._next_at, now - CATCH_UP) + 1 / self._rate.per_second
        self._timer = None
        if self._queue:
            wait = max(0.001, self._next_at - now)
            self._timer = asyncio.get_running_loop().call_later(wait, self._release)

"""How many requests a server gets at once, and how long each may take."""

import asyncio
import heapq
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from itertools import count
from time import monotonic

from gym.llm.limiter import start_order

MAX_IN_FLIGHT = 800
"""More would only cost memory and sockets: providers limit the rate long before this does."""
LONGEST_QUEUE = 20
"""Seconds of work that a local server is given at once."""
REPORT_EVERY = 10

OnBusy = Callable[[int, int], None]
"""Called with how many requests have been answered, and how many are waiting."""


class Overrun(TimeoutError):
    """A request got no answer in time."""

    def __init__(self, seconds: float, alone: bool) -> None:
        super().__init__(f"no answer came in {seconds:g} s")
        self.alone = alone
        """Whether it had a local server to itself, so that sending it again would only repeat the work."""


class Room:
    """The places for requests in flight. The rest wait here, where no timeout runs, for their turn.

    Urgent requests go first, and then those of the oldest conversation.
    """

    def __init__(self, places: int = MAX_IN_FLIGHT) -> None:
        self.places = places
        self._taken = 0
        self._line: list[tuple[bool, int, int, asyncio.Future[None]]] = []
        self._arrivals = count()

    @asynccontextmanager
    async def place(self, urgent: bool = False) -> AsyncIterator[None]:
        await self._enter(urgent)
        try:
            yield
        finally:
            self._leave()

    @asynccontextmanager
    async def watch(self, timeout: float) -> AsyncIterator[None]:
        """Wraps the request itself. Raises Overrun."""
        try:
            async with asyncio.timeout(timeout):
                yield
        except TimeoutError:
            raise Overrun(timeout, alone=False) from None

    async def _enter(self, urgent: bool) -> None:
        if self._taken < self.places:
            self._taken += 1
            return
        turn: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        heapq.heappush(self._line, (not urgent, start_order.get(), next(self._arrivals), turn))
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():
                self._leave()  # It was given a place in the same moment.
            raise

    def _leave(self) -> None:
        self._taken -= 1
        while self._line and self._taken < self.places:
            *_, turn = heapq.heappop(self._line)
            if not turn.cancelled():
                self._taken += 1
                turn.set_result(None)


class LocalRoom(Room):
    """For a server of the user's own, which says 429 to nobody: it queues what it cannot work on yet.

    So the places follow the speed of its answers, and a request's time runs only while the server answers none.
    """

    def __init__(self, places: int, on_busy: OnBusy) -> None:
        super().__init__(places)
        self._on_busy = on_busy
        self._answered = 0
        self._quickest = float("inf")
        self._last_answer = self._last_report = monotonic()

    @asynccontextmanager
    async def watch(self, timeout: float) -> AsyncIterator[None]:
        sent, crowd, answered_before = monotonic(), self._taken, self._answered
        try:
            async with self._while_it_answers(timeout):
                yield
        except TimeoutError:
            self.places = 1
            raise Overrun(timeout, alone=max(crowd, self._taken) == 1) from None
        self._last_answer = monotonic()
        self._answered += 1
        self._resize(self._last_answer - sent, crowd, self._answered - answered_before)
        if self._line and self._last_answer - self._last_report >= REPORT_EVERY:
            self._last_report = self._last_answer
            self._on_busy(self._answered, len(self._line))

    @asynccontextmanager
    async def _while_it_answers(self, timeout: float) -> AsyncIterator[None]:
        loop = asyncio.get_running_loop()
        timer: asyncio.TimerHandle

        def look_again() -> None:
            nonlocal timer
            if (left := self._last_answer + timeout - monotonic()) > 0:
                timer = loop.call_later(max(left, 0.001), look_again)
            else:
                deadline.reschedule(loop.time())

        async with asyncio.timeout(None) as deadline:
            timer = loop.call_later(timeout, look_again)
            try:
                yield
            finally:
                timer.cancel()

    def _resize(self, took: float, crowd: int, answers: int) -> None:
        """Leave as many places as give an answer in good time.

        A request took this long, as one of `crowd` in flight, and the server gave `answers` meanwhile.
        """
        self._quickest = min(self._quickest, took)
        # Where even the quickest answer is slow, the model is slow, and fewer requests would not make it quicker.
        times_over = max(LONGEST_QUEUE, 2 * self._quickest) / max(took, 0.001)
        if times_over < 1:
            self.places = max(1, min(self.places, int(crowd * times_over)))
        else:
            # The first of a queue is answered quickly however long the queue is, so only answers show what fits.
            self.places = min(MAX_IN_FLIGHT, max(self.places, int(answers * times_over)))

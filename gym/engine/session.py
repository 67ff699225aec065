"""A run in progress: its record and folder, its jobs running side by side, and stopping them."""

import asyncio
import subprocess
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import copy_context
from datetime import UTC, datetime
from itertools import count
from time import monotonic

from gym.common.errors import GymError
from gym.common.user_code import describe
from gym.engine.events import ConversationFinished, Listener, Notice, Planned, RunFinished, RunStarted
from gym.engine.slots import Slots
from gym.grading.sheet import Sheet
from gym.llm.limiter import seniority
from gym.options import JudgeOptions
from gym.results import Run, Stop, Usage, Verdict
from gym.stats.gate import decide
from gym.store import RunFolder, conversation_path
from gym.suite.schema import Scenario

STOP_WAIT = 1.5
RESERVED_FILES = 40
FILES_PER_CALL = 6
"""The agent's socket, the persona's and a few of the judge's."""

_UNFINISHED = Stop(kind="unfinished", detail="The run is still going, or was killed.")


class Job(ABC):
    """One conversation to hold or to grade. Once its transcript is stored, it has a `sheet`."""

    def __init__(self, scenario: Scenario, trial: int) -> None:
        self.scenario = scenario
        self.trial = trial
        self.sheet: Sheet | None = None
        self.attempts = 1
        self.usage = Usage()

    @abstractmethod
    async def work(self, session: "Session") -> None: ...


class Session:
    def __init__(self, run: Run, options: JudgeOptions, emit: Listener, concurrency: int = 20) -> None:
        self.run = run
        self.options = options
        self.emit = emit
        wanted = options.concurrency or concurrency
        self.concurrency = min(wanted, _room_for_calls())
        if self.concurrency < wanted:
            run.notices.append(f"The limit on open files allows {self.concurrency} calls at once. Raise `ulimit -n`.")
        self.slots = Slots(self.concurrency)
        """One is held for the length of each call."""
        self.how_to_resume: str | None = None
        self.tools_seen: set[str] = set()
        self._began = monotonic()
        self._tasks: dict[asyncio.Task[None], Job] = {}
        self._change = asyncio.Event()
        self._launches = count()

    @contextmanager
    def recording(self, scenarios: Sequence[Scenario], folder: RunFolder | None = None) -> Iterator[None]:
        """Give the run its folder, and leave a whole run.json there however the block ends."""
        run = self.run
        self.folder = folder or RunFolder.create(self.options.out)
        run.id, run.folder = self.folder.path.name, self.folder.path
        run.started = run.started or datetime.now(UTC).isoformat(timespec="seconds")
        run.commit = run.commit or _git_commit()
        try:
            self.folder.save_scenarios(scenarios)
            self.folder.save_run(run.model_copy(update={"stopped": _UNFINISHED}))
        except OSError as error:
            raise GymError(f"Cannot write to {self.folder.path}: {error.strerror}.") from None
        self.emit(RunStarted(run))
        try:
            yield
        except GymError:
            if run.conversations:
                self._finish()
            elif not folder:
                # Nothing ran, so this must not pass for the latest run.
                self.folder.discard()
            raise
        except asyncio.CancelledError:
            self.stop(Stop(kind="cancelled", detail="The run was cancelled."))
            self._finish()
            raise
        self._finish()

    def notice(self, text: str) -> None:
        if text not in self.run.notices:
            self.run.notices.append(text)
            self.emit(Notice(text))

    def stop(self, stop: Stop) -> None:
        """Hang up open calls and start no more. The first reason stands."""
        if not self.run.stopped:
            self.run.stopped = stop
            if self.how_to_resume:
                self.notice(self.how_to_resume)
            for task in self._tasks:
                task.cancel()
            self._change.set()

    async def play(self, jobs: Sequence[Job]) -> None:
        """Every job ends with a verdict in the run, whatever happens."""
        self.emit(Planned(len(jobs)))
        waiting = list(reversed(jobs))
        timer = self._start_timer()
        try:
            while (waiting or self._tasks) and not self.run.stopped:
                # Judging holds no slot, but a slow judge must not pile up work without end.
                while waiting and len(self._tasks) < 2 * self.concurrency:
                    self._launch(waiting.pop())
                self._change.clear()
                await self._change.wait()
        except asyncio.CancelledError:
            self.stop(Stop(kind="cancelled", detail="The run was cancelled."))
            raise
        finally:
            if timer:
                timer.cancel()
            if self._tasks:
                await asyncio.wait(self._tasks, timeout=STOP_WAIT)
            for task in list(self._tasks):
                self._collect(task)
            for job in reversed(waiting):
                self._record(job)

    def _start_timer(self) -> asyncio.TimerHandle | None:
        if (timeout := self.options.timeout) is None:
            return None
        stop = Stop(kind="timeout", detail=f"The run reached its --timeout of {timeout:g} s.")
        return asyncio.get_running_loop().call_later(self._began + timeout - monotonic(), self.stop, stop)

    def _launch(self, job: Job) -> None:
        context = copy_context()
        context.run(seniority.set, next(self._launches))
        task = asyncio.create_task(job.work(self), context=context)
        self._tasks[task] = job
        task.add_done_callback(self._collect)

    def _collect(self, task: asyncio.Task[None]) -> None:
        error = task.exception() if task.done() and not task.cancelled() else None
        if job := self._tasks.pop(task, None):
            if isinstance(error, OSError):
                self._cannot_store(error)
            self._record(job, f"The gym failed: {describe(error)}" if error else None)
            self._change.set()

    def _record(self, job: Job, trouble: str | None = None) -> None:
        stopped = self.run.stopped.detail if self.run.stopped else None
        if job.sheet is None:
            reason = trouble or f"Not started. {stopped}"
            verdict = Verdict(
                scenario=job.scenario.id,
                trial=job.trial,
                status="inconclusive",
                reason=reason,
                ended="stopped",
                usage=job.usage,
            )
        else:
            self.tools_seen.update(turn.tool.name for turn in job.sheet.transcript.turns if turn.tool)
            verdict = job.sheet.verdict()
            verdict.path, verdict.attempts = conversation_path(job.scenario.id, job.trial), job.attempts
            if verdict.status == "inconclusive" and (cause := trouble or stopped):
                verdict.reason = cause
            try:
                self.folder.save_verdict(verdict)
            except OSError as error:
                self._cannot_store(error)
        self.add(verdict)
        self.emit(ConversationFinished(verdict, job.sheet.transcript if job.sheet else None))
        job.sheet = None

    def add(self, verdict: Verdict) -> None:
        self.run.conversations.append(verdict)
        self.run.usage.add(verdict.usage)

    def _cannot_store(self, error: OSError) -> None:
        self.stop(Stop(kind="storage", detail=f"Cannot write to {self.folder.path}: {error.strerror}."))

    def _finish(self) -> None:
        run = self.run
        order = {scenario.id: index for index, scenario in enumerate(run.scenarios)}
        run.conversations.sort(key=lambda verdict: (order.get(verdict.scenario, 0), verdict.trial))
        run.duration = round(run.duration + monotonic() - self._began, 3)
        decide(run)
        try:
            self.folder.save_run(run)
        except OSError as error:
            self._cannot_store(error)
            decide(run)
        self.emit(RunFinished(run))


def _room_for_calls() -> int:
    if sys.platform == "win32":
        return sys.maxsize
    import resource

    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return sys.maxsize if limit < 0 else max(1, (limit - RESERVED_FILES) // FILES_PER_CALL)


def _git_commit() -> str | None:
    with suppress(OSError, subprocess.SubprocessError):
        found = subprocess.run(
            ["git", "rev-parse", "--verify", "-q", "HEAD"], capture_output=True, text=True, timeout=5
        )
        return found.stdout.strip() or None
    return None

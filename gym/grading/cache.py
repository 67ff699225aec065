"""The judge's earlier replies, so that an unchanged conversation costs nothing and cannot flip."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from gym.common.text import digest
from gym.llm.base import Reply
from gym.store import to_json, write_file

FOLDER = ".verdicts"


class ReplyCache:
    """One small file per reply, so runs share it without a lock. A file that cannot be read or written is a miss."""

    def __init__(self, out: Path, model: str, server: str) -> None:
        self._source = (model, server)
        self._folder = Path(out) / FOLDER
        self._prepared = False
        self._asking: dict[str, asyncio.Event] = {}

    async def recall(
        self, request: object, reply: type[Reply], ask: Callable[[], Awaitable[Reply]], settled: Callable[[Reply], bool]
    ) -> Reply:
        """The reply kept for `request`, else a new one from `ask`, which is kept if it is `settled`."""
        key = digest([self._source, request], 40)
        # Repeats of a script end at the same moment. One asks, and the others ask only if that came to nothing.
        if first := self._asking.get(key):
            await first.wait()
        path = self._folder / f"{key}.json"
        with suppress(OSError, ValidationError):
            if settled(kept := reply.model_validate_json(path.read_bytes())):
                return kept
        done = self._asking.setdefault(key, asyncio.Event())
        try:
            if settled(answer := await ask()):
                self._keep(path, to_json(answer))
            return answer
        finally:
            self._asking.pop(key, None)
            done.set()

    def _keep(self, path: Path, content: str) -> None:
        with suppress(OSError):
            if not self._prepared:
                self._folder.mkdir(parents=True, exist_ok=True)
                (self._folder / ".gitignore").write_text("*\n")
                self._prepared = True
            write_file(path, content)

"""Finding and calling the user's own Python: in-process agents and `python` checks."""

import asyncio
import contextvars
import inspect
import pkgutil
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from gym.common.errors import GymError


def load(reference: str) -> Any:
    """Import `module:name`, looking in the working folder first."""
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.insert(0, here)
    module, _, name = reference.rpartition(":")
    if not module or not name:
        raise GymError(f"'{reference}' does not name Python code. Write module:name, such as my_agent:reply.")
    try:
        return pkgutil.resolve_name(f"{module.removesuffix('.py').replace('/', '.')}:{name}")
    except (Exception, SystemExit) as error:
        raise GymError(f"Cannot load {reference}: {describe(error)}") from error


async def call(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a sync or async function without holding up other conversations."""
    try:
        if inspect.iscoroutinefunction(function):
            result = function(*arguments)
        else:
            result = await in_thread(function, *arguments)
        return await result if inspect.isawaitable(result) else result
    except SystemExit as error:
        raise RuntimeError(f"it called exit({error.code!r})") from error


async def in_thread(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a function on a thread of its own.

    Unlike asyncio's pool, this has no cap on threads, and one that hangs does not keep the process alive.
    """
    future: Future[tuple[Any, BaseException | None]] = Future()

    def work() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result((function(*arguments), None))
            except BaseException as error:
                future.set_result((None, error))

    threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True).start()
    result, error = await asyncio.wrap_future(future)
    if error:
        raise error
    return result


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")

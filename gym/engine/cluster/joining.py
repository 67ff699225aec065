"""Connecting to the Ray cluster that `--cluster` names."""

import asyncio
import logging
import os
import re
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from importlib.util import find_spec

from gym.agents.registry import Agent
from gym.common.environment import Environment
from gym.common.errors import GymError
from gym.common.redaction import public_url
from gym.common.text import excerpt
from gym.common.user_code import describe, in_thread
from gym.engine.cluster.refusals import is_this_machine, refuse_anywhere, refuse_elsewhere
from gym.engine.executor import Executor

CONNECT_WAIT = 120
CONNECT_TRIES = 3

_ADDRESS = re.compile(r"auto|(ray://)?(?P<host>[\w.-]+|\[[\da-fA-F:]+\]):(?P<port>\d{1,5})")
_RAY_SETTINGS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Under `uv run`, Ray would upload the working folder, with its .env and its stored conversations.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    # Once the connection is closed, a stray call must not start a cluster.
    "RAY_ENABLE_AUTO_CONNECT": "0",
    # Ray would report SIGTERM as a crash.
    "RAY_DISABLE_FAILURE_SIGNAL_HANDLER": "1",
}


@asynccontextmanager
async def joined(
    address: str, agents: Sequence[Agent], environment: Environment, notice: Callable[[str], None]
) -> AsyncIterator[Executor]:
    """The cluster at `address`, for the length of the block. Raises GymError."""
    if not (parts := _ADDRESS.fullmatch(address)):
        raise GymError(f"--cluster must be HOST:PORT, ray://HOST:PORT or auto, not '{public_url(address)}'.")
    for agent in agents:
        refuse_anywhere(agent)
    if not find_spec("ray"):
        raise GymError("--cluster needs Ray. Install the gym with its `ray` extra, here and on every node.")
    os.environ.update(_RAY_SETTINGS)
    import ray

    from gym.engine.cluster.pool import ClusterExecutor, living_nodes

    borrowed = address == "auto" and ray.is_initialized()
    if not borrowed:
        # Ray reads its address and its token from os.environ.
        with environment.for_library("RAY"):
            await _connect(address, parts["host"], parts["port"])
    try:
        if not (nodes := living_nodes()):
            raise GymError(f"The cluster at {address} has no node with a CPU. Start its workers first.")
        if distant := [node for node in nodes if not is_this_machine(node.name, node.address)]:
            for agent in agents:
                refuse_elsewhere(agent, str(distant[0]))
        cluster = ClusterExecutor(nodes, notice)
        try:
            yield cluster
        finally:
            await cluster.close()
    finally:
        if not borrowed:
            ray.shutdown()


async def _connect(address: str, host: str | None, port: str) -> None:
    try:
        async with asyncio.timeout(CONNECT_WAIT):
            if host:
                # Ray tries a closed port again for minutes.
                _, probe = await asyncio.open_connection(host.strip("[]"), int(port))
                probe.close()
            # On the main thread, Ray would take over the signals that stop a run.
            await in_thread(_init, address)
    except Exception as error:
        raise GymError(
            f"Cannot join the Ray cluster at {address}: {excerpt(describe(error), 400)}",
            "| HOST:PORT and auto work on a machine of the cluster. From another one, use ray://HOST:10001.",
        ) from None


def _init(address: str) -> None:
    import ray

    for tries_left in reversed(range(CONNECT_TRIES)):
        try:
            ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
            return
        except ConnectionAbortedError:
            # The Ray Client server starts a process for each client, which now and then does not come up.
            ray.shutdown()
            if not tries_left:
                raise

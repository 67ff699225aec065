"""Real servers on loopback, on an event loop of their own so that both sync tests and subprocesses can call them."""

import asyncio
import os
import socket
import threading
import time
from contextlib import suppress
from itertools import count

from aiohttp import web
from websockets.asyncio.server import serve

from support.timing import MS

_FIRST_PORT = 20_000 + 1_000 * (int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:]) % 12)
_offsets = count(os.getpid())


def free_port():
    """A port from this worker's own block, below the system's range, so that no other test takes it first."""
    while True:
        with suppress(OSError), socket.create_server(("127.0.0.1", _FIRST_PORT + next(_offsets) % 1_000)) as probe:
            return probe.getsockname()[1]


def wait_until(condition, seconds=60_000 * MS):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(10 * MS)
    return result


def accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Servers:
    def __init__(self):
        self.loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self.loop.run_forever, daemon=True)
        self._thread.start()
        self._closers = []

    def call(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self.loop).result(30_000 * MS)

    def http(self, handler):
        """Serve every method and path with one aiohttp handler. Returns the base URL."""

        async def start():
            app = web.Application(client_max_size=50_000_000)
            app.router.add_route("*", "/{path:.*}", handler)
            runner = web.AppRunner(app, access_log=None, shutdown_timeout=50 * MS, handler_cancellation=True)
            await runner.setup()
            await web.TCPSite(runner, "127.0.0.1", 0, backlog=2048).start()
            self._closers.append(runner.cleanup)
            return f"http://127.0.0.1:{runner.addresses[0][1]}"

        return self.call(start())

    def webhook(self, answer=lambda body: {"reply": f"You said: {body['message']}"}):
        """An agent from a function of the request's JSON, which returns JSON data or a response."""

        async def handler(request):
            result = answer(await request.json())
            result = await result if asyncio.iscoroutine(result) else result
            return result if isinstance(result, web.StreamResponse) else web.json_response(result)

        return self.http(handler)

    def websocket(self, handler, **options):
        """Serve a handler of the `websockets` library. Returns the URL."""
        port = self._listen(lambda: serve(handler, "127.0.0.1", 0, close_timeout=100 * MS, **options))
        return f"ws://127.0.0.1:{port}"

    def tcp(self, handler, **options):
        """Serve a handler of asyncio's streams. Returns the port."""
        return self._listen(lambda: asyncio.start_server(handler, "127.0.0.1", 0, **options))

    def _listen(self, start_server):
        async def start():
            server = await start_server()

            async def close():
                server.close()

            self._closers.append(close)
            return server.sockets[0].getsockname()[1]

        return self.call(start())

    def close(self):
        async def stop():
            for closer in self._closers:
                await closer()
            tasks = [task for task in asyncio.all_tasks() if task is not asyncio.current_task() and task.cancel()]
            if tasks:
                await asyncio.wait(tasks, timeout=1000 * MS)

        self.call(stop())
        self.loop.call_soon_threadsafe(self.loop.stop)
        self._thread.join()
        self.loop.close()

"""Serves the demo's agents on loopback: POST or a websocket, at /good and /faulty."""

import json
import socket
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from aiohttp import WSMsgType, web

from gym.common.environment import Environment
from gym.common.errors import GymError
from gym.tools.demo.agent import GREETING, FaultyHost, Host

_HOSTS = {"good": Host, "faulty": FaultyHost}


class _Endpoint:
    def __init__(self, host: type[Host]) -> None:
        self._host = host
        self._conversations: defaultdict[str, Host] = defaultdict(host)

    async def webhook(self, request: web.Request) -> web.Response:
        body = await request.json()
        answer = self._conversations[body["conversation_id"]].answer(body["message"])
        return web.json_response({"reply": answer.text, "tool_calls": answer.tool_calls, "end": answer.hangs_up})

    async def websocket(self, request: web.Request) -> web.WebSocketResponse:
        connection = web.WebSocketResponse()
        host = self._host()
        await connection.prepare(request)
        await connection.send_json({"content": GREETING, "tool_calls": [], "done": True})
        async for frame in connection:
            if frame.type is not WSMsgType.TEXT or frame.json().get("type") == "end_call":
                break
            answer = host.answer(frame.json()["content"])
            for number, call in enumerate(answer.tool_calls):
                asked = {"id": number, "name": call["name"], "arguments": json.dumps(call["args"])}
                await connection.send_json({"role": "Function Call", "data": asked})
                answered = {"id": number, "result": json.dumps(call["result"])}
                await connection.send_json({"role": "Function Call Result", "data": answered})
            ending = {"type": "end_call"} if answer.hangs_up else {}
            await connection.send_json({"content": answer.text, "done": True, **ending})
        return connection


@asynccontextmanager
async def serving(environment: Environment, port: int = 0, voice: bool = False) -> AsyncIterator[int]:
    app = web.Application()
    async with AsyncExitStack() as cleanup:
        if voice:
            from gym.tools.demo.voice import routes

            app.add_routes(await routes(environment, cleanup))
        else:
            for name, host in _HOSTS.items():
                endpoint = _Endpoint(host)
                app.add_routes([web.post(f"/{name}", endpoint.webhook), web.get(f"/{name}", endpoint.websocket)])
        yield await _listen(app, port, cleanup)


async def _listen(app: web.Application, port: int, cleanup: AsyncExitStack) -> int:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except (OSError, OverflowError) as error:
        raise GymError(f"Cannot serve on port {port}: {error}.") from None
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.2)
    await runner.setup()
    cleanup.push_async_callback(runner.cleanup)
    await web.SockSite(runner, listener).start()
    return int(listener.getsockname()[1])

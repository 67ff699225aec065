import json

from support import desk
from support.wire import paced, send_json

LACKS = {"dtmf", "interrupt"}
FAULTS = {"error", "cut"}


async def answer(socket, reply):
    if reply.tool:
        await send_json(socket, {"tool_calls": [reply.tool]})
    async for token in paced(reply.steps):
        await send_json(socket, {"kind": "token", "text": token})
    if reply.then == "drop":
        socket.transport.close()
    elif reply.then == "cut":
        await socket.close()
    elif reply.then != "stall":
        await send_json(socket, *[{"kind": "trouble"}] * (reply.then == "error"))
        await send_json(socket, {"kind": "done", "bye": reply.then == "hang_up"})


async def handle(socket):
    lines = []
    await answer(socket, desk.reply(lines))
    async for frame in socket:
        if json.loads(frame).get("type") == "end_call":
            return
        lines.append(json.loads(frame)["content"])
        await answer(socket, desk.reply(lines))


def agent(request):
    settings = {"delta": "text", "end_of_turn": "kind == 'done'", "end_of_call": "bye", "error": "kind == 'trouble'"}
    return {"url": request.getfixturevalue("servers").websocket(handle), **settings}

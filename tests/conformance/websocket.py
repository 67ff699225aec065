import asyncio
import json

from support import desk
from support.timing import MS
from support.wire import send_json

LACKS = {"dtmf", "interrupt"}
FAULTS = {"error", "acknowledge"}


async def handle(socket):
    lines = []
    await send_json(socket, {"content": desk.GREETING})
    async for frame in socket:
        if json.loads(frame).get("type") == "end_call":
            return
        lines.append(json.loads(frame)["content"])
        reply = desk.reply(lines)
        if tool := reply.tool:
            call = {"id": "c1", "name": tool["name"], "arguments": json.dumps(tool["args"])}
            await send_json(socket, {"role": "Function Call", "data": call})
            result = {"id": "c1", "result": json.dumps(tool["result"])}
            await send_json(socket, {"role": "Function Call Result", "data": result})
        if reply.then == "drop":
            socket.transport.close()
        elif reply.then == "acknowledge":
            await send_json(socket, {"type": "ack", "content": "Received"})
        elif reply.then != "stall":
            await send_json(socket, {"content": reply.text} | ({"type": "end_call"} if reply.then == "hang_up" else {}))
        if reply.later:
            await asyncio.sleep(reply.pause)
            await send_json(socket, {"content": reply.later})
        if reply.then == "error":
            await send_json(socket, {"event": "run.failed", "detail": "The model is down"})


def agent(request):
    return {"url": request.getfixturevalue("servers").websocket(handle), "settle": 50 * MS}

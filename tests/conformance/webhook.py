from aiohttp import web

from support import desk
from support.wire import caller_lines, misbehave, whole_text

LACKS = {"dtmf", "interrupt"}
FAULTS = {"acknowledge"}


def agent(request):
    async def handle(http):
        reply = desk.reply(caller_lines((await http.json())["messages"]))
        await misbehave(reply.then, http.transport)
        if reply.then == "acknowledge":
            return web.Response(status=202, text="Accepted")
        tools = {"tool_calls": [reply.tool]} if reply.tool else {}
        return web.json_response({"reply": await whole_text(reply), "end": reply.then == "hang_up"} | tools)

    return {"url": request.getfixturevalue("servers").http(handle), "first": "agent"}

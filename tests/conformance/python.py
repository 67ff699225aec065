LACKS = {"dtmf", "interrupt"}

SOURCE = """
import asyncio

from support import desk
from support.wire import caller_lines, whole_text

async def answer(messages, variables):
    reply = desk.reply(caller_lines(messages))
    if reply.then == "drop":
        raise RuntimeError("dropped")
    if reply.then == "stall":
        await asyncio.Event().wait()
    return {"reply": await whole_text(reply), "tool_calls": reply.tool, "end": reply.then == "hang_up"}
"""


def agent(request):
    request.getfixturevalue("project").write("front_desk.py", SOURCE)
    return {"url": "python:front_desk:answer", "first": "agent"}

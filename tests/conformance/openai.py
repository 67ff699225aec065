from support import desk
from support.wire import caller_lines, chat_chunks, event_stream

# A server runs its own tools out of sight.
LACKS = {"tools", "hang_up", "dtmf", "interrupt"}
FAULTS = {"error"}


async def handle(http):
    reply = desk.reply(caller_lines((await http.json())["messages"]))
    return await event_stream(http, chat_chunks(reply), reply.then, ["[DONE]"])


def agent(request):
    return {"url": request.getfixturevalue("servers").http(handle), "protocol": "openai", "first": "agent"}

from support import desk
from support.wire import caller_lines, event_stream

LACKS = {"dtmf", "interrupt"}
FAULTS = {"error", "cut"}


async def handle(http):
    reply = desk.reply(caller_lines((await http.json())["messages"]))
    events = [{"tool_calls": [reply.tool]}] if reply.tool else []
    events += [step if isinstance(step, float) else {"kind": "token", "text": step} for step in reply.steps]
    endings = {"error": [{"kind": "trouble", "code": 529}], "cut": [], "hang_up": [{"kind": "done", "end": True}]}
    return await event_stream(http, events, reply.then, endings.get(reply.then, [{"kind": "done"}]))


def agent(request):
    url = request.getfixturevalue("servers").http(handle)
    return {"url": url, "first": "agent", "delta": "text", "end_of_turn": "kind == 'done'"}

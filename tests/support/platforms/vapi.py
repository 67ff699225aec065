"""The desk as a Vapi custom LLM with a tool server, written from Vapi's documentation."""

import json

from aiohttp import web

from support import desk
from support.wire import caller_lines, chat_chunks, chat_tool_call, event_stream


class VapiAgent:
    def __init__(self, servers):
        self.requests = []
        self.tool_requests = []
        url = servers.http(self._handle)
        self.entry = {"url": url, "protocol": "vapi", "greeting": desk.GREETING, "tool_url": f"{url}/tools"}

    async def _handle(self, request):
        body = await request.json()
        if request.path == "/tools":
            self.tool_requests.append(body["message"])
            [call] = body["message"]["toolCallList"]
            return web.json_response({"results": [{"toolCallId": call["id"], "result": json.dumps({"late": False})}]})
        self.requests.append(body)
        reply = desk.reply(caller_lines(body["messages"]))
        if reply.tool and body["messages"][-1]["role"] != "tool":
            return await event_stream(request, [*chat_tool_call(reply.tool["name"], reply.tool["args"]), "[DONE]"])
        end = [{"function_call": {"name": "endCall", "arguments": {}}}] if reply.then == "hang_up" else []
        return await event_stream(request, chat_chunks(reply), reply.then, [*end, "[DONE]"])

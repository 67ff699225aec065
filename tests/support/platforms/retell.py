"""The desk as a Retell custom LLM, written from Retell's documentation and demos."""

import json

from support import desk
from support.wire import caller_lines, paced, send_json


class RetellAgent:
    def __init__(self, servers, **config):
        self.config = config
        self.paths = []
        self.frames = []
        self.entry = {"url": f"{servers.websocket(self._handle)}/llm-websocket", "protocol": "retell"}

    def asked(self, kind):
        return [frame for frame in self.frames if frame["interaction_type"] == kind]

    async def _handle(self, socket):
        self.paths.append(socket.request.path)
        # As in the official demo, the config has a response_id too.
        await send_json(socket, {"response_type": "config", "config": self.config, "response_id": 1})
        if not self.config.get("call_details"):
            await self._answer(socket, 0, desk.reply([]))
        async for text in socket:
            self.frames.append(frame := json.loads(text))
            match frame["interaction_type"]:
                case "call_details":
                    await self._answer(socket, 0, desk.reply([]))
                case "ping_pong":
                    await send_json(socket, {"response_type": "ping_pong", "timestamp": frame["timestamp"]})
                case "reminder_required":
                    await self._answer(socket, frame["response_id"], desk.Reply("Still there?"))
                case "response_required":
                    await self._answer(socket, frame["response_id"] - 1, desk.Reply("Stale words."))
                    await self._answer(socket, frame["response_id"], desk.reply(caller_lines(frame["transcript"])))

    async def _answer(self, socket, response_id, reply):
        if tool := reply.tool:
            call = {
                "response_type": "tool_call_invocation",
                "name": tool["name"],
                "arguments": json.dumps(tool["args"]),
            }
            result = {"response_type": "tool_call_result", "content": json.dumps(tool["result"])}
            await send_json(socket, call | {"tool_call_id": "c1"}, result | {"tool_call_id": "c1"})
        piece = {"response_type": "response", "response_id": response_id, "content_complete": False}
        async for token in paced(reply.steps):
            await send_json(socket, piece | {"content": token})
        if reply.then == "drop":
            socket.transport.close()
        elif reply.then == "cut":
            await socket.close()
        elif reply.then != "stall":
            last = {"content": "", "content_complete": True, "end_call": reply.then == "hang_up"}
            await send_json(socket, piece | last)

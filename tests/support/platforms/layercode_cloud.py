"""A stand-in for hosted Layercode and the user's backend in front of it, written from the client SDKs and docs."""

import asyncio
import base64
import uuid

from aiohttp import web

from support import desk
from support.wire import paced

KEY = "lc-api-key-12345"
WEBHOOK = "https://production.example/api/agent"


class LayercodeCloud:
    def __init__(self, servers):
        self.url = servers.http(self._handle)
        self.agent = {"url": self.url, "protocol": "layercode-hosted", "agent_id": "ag-1", "api": f"{self.url}/v1"}
        self.sessions = {}
        self.frames = []
        self.open_sockets = 0
        self.webhooks = [WEBHOOK]
        """Every value that the agent's webhook has had."""
        self.failing_updates = set()
        self.trigger = "automatic"

    async def _handle(self, request):
        routes = {
            "/api/authorize": self._authorise,
            "/v1/agents/web/websocket": self._talk,
            "/v1/agents/ag-1": self._manage,
        }
        return await routes[request.path](request) if request.path in routes else web.Response(status=404)

    async def _authorise(self, request):
        body = await request.json()
        if body.get("agent_id") != "ag-1":
            return web.json_response({"error": "Agent not found"}, status=400)
        self.sessions[key := uuid.uuid4().hex] = body
        session = {"client_session_key": key, "conversation_id": f"lc_{len(self.sessions)}"}
        return web.json_response(session | {"config": {"transcription": {"trigger": self.trigger}}})

    async def _manage(self, request):
        if request.headers.get("Authorization") != f"Bearer {KEY}":
            return web.json_response({"error": "Unauthorized"}, status=401)
        if request.method == "POST":
            if (webhook := (await request.json())["webhook_url"]) in self.failing_updates:
                return web.Response(status=503)
            self.webhooks.append(webhook)
        plugins = [{"use": "stt.deepgram"}, {"use": "agent.webhook", "options": {"url": self.webhooks[-1]}}]
        return web.json_response({"id": "ag-1", "config": {"plugins": plugins}})

    async def _talk(self, request):
        if request.query.get("client_session_key") not in self.sessions:
            return web.Response(status=401)
        socket = web.WebSocketResponse()
        lines = []
        unplayed = None
        await socket.prepare(request)
        self.open_sockets += 1
        try:
            async for message in socket:
                self.frames.append(frame := message.json())
                if frame["type"] == "trigger.response.audio.replay_finished" and frame["turn_id"] == unplayed:
                    unplayed = None
                elif frame["type"] == "client.ready" or (line := await self._hear(socket, frame, unplayed)):
                    if frame["type"] != "client.ready":
                        lines.append(line)
                    unplayed = uuid.uuid4().hex
                    await self._answer(socket, request, desk.reply(lines), unplayed)
        finally:
            self.open_sockets -= 1
        return socket

    async def _hear(self, socket, frame, unplayed):
        """The caller's line, if this frame ends one."""
        return frame["content"] if frame["type"] == "client.response.text" and not unplayed else None

    def _sound(self, text):
        return bytes(320)

    async def _answer(self, socket, request, reply, turn_id):
        async def send(kind, **fields):
            await socket.send_json({"type": kind, "turn_id": turn_id, **fields})

        await send("turn.start", role="assistant")
        if reply.tool:
            await send("response.data", content={"tool": reply.tool})
        async for token in paced(reply.steps):
            await send("response.text", content=token)
            await send("response.text.delta", content=token)
        if reply.text:
            await send("response.audio", content=base64.b64encode(self._sound(reply.text)).decode())
        if reply.then == "drop":
            request.transport.close()
            await asyncio.sleep(0)
        elif reply.then == "hang_up":
            await socket.close()
        elif reply.then == "error":
            await send("response.error", error="The model is down")
        elif reply.then == "finish":
            await send("response.end")

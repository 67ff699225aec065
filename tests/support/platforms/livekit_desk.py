"""The desk as a real livekit-agents agent, on a scripted model."""

import asyncio
import json
import uuid

from livekit.agents import DEFAULT_API_CONNECT_OPTIONS, Agent, function_tool, llm
from livekit.agents.beta.tools import EndCallTool

from support import desk
from support.timing import MS


class Scripted(llm.LLM):
    """`script(lines, last_item)` yields text, `(tool, args)`, seconds to pause, or an exception to raise."""

    def __init__(self, script):
        super().__init__()
        self.script = script

    def chat(self, *, chat_ctx, tools=None, conn_options=DEFAULT_API_CONNECT_OPTIONS, **_):
        return _Stream(self, chat_ctx=chat_ctx, tools=tools or [], conn_options=conn_options)


class _Stream(llm.LLMStream):
    async def _run(self):
        items = [item for item in self.chat_ctx.items if item.type in ("message", "function_call_output")]
        lines = [item.text_content for item in items if getattr(item, "role", None) == "user"]
        for step in self._llm.script(lines, items[-1]):
            if isinstance(step, Exception):
                raise step
            if isinstance(step, int | float):
                await asyncio.sleep(step)
            elif isinstance(step, str):
                self._send(content=step)
            else:
                call = llm.FunctionToolCall(name=step[0], arguments=json.dumps(step[1]), call_id=uuid.uuid4().hex)
                self._send(tool_calls=[call])

    def _send(self, **delta):
        self._event_ch.send_nowait(llm.ChatChunk(id="reply", delta=llm.ChoiceDelta(role="assistant", **delta)))


def obedient(lines, last):
    """Calls the tool that a line such as `track {"order": 7}` names, then repeats what the tool gave the model."""
    if last.type == "function_call_output":
        yield f"Got {last.output}"
    elif lines and "{" in lines[-1] and last.role == "user":
        name, args = lines[-1].split(" ", 1)
        yield name, json.loads(args)
    else:
        yield f"You said: {lines[-1]}" if lines else "Hello."


def desk_script(lines, last):
    reply = desk.reply(lines)
    if last.type != "function_call_output" and (reply.tool or reply.then == "hang_up"):
        yield (reply.tool["name"], reply.tool["args"]) if reply.tool else ("end_call", {})
        return
    yield from reply.steps
    if reply.then == "drop":
        yield RuntimeError("dropped")
    if reply.then == "stall":
        yield 3_600_000 * MS


class Desk(Agent):
    def __init__(self):
        super().__init__(instructions="You are the desk.", llm=Scripted(desk_script), tools=[EndCallTool()])

    async def on_enter(self):
        self.session.generate_reply()

    @function_tool
    async def track(self, order: int):
        """Where an order is."""
        return json.dumps({"late": False})

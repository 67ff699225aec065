"""A model that takes 300 ms and an agent that takes 200 ms, on loopback, for the speed benchmarks.

python benchmarks/stand_in.py PORT [REQUESTS_PER_SECOND]
"""

import asyncio
import json
import math
import sys
import time
from collections import Counter, deque
from itertools import count

import uvloop
from aiohttp import web

MODEL_SECONDS, AGENT_SECONDS = 0.3, 0.2

serial = count(1)
tally = Counter()
admitted = deque()
answered_at = []
limit = float(sys.argv[2]) if len(sys.argv) > 2 else math.inf


def fresh_line():
    """Never the same twice, so that no cache spares a tool any work."""
    return f"I would like to move my visit to Friday, booking {next(serial)}."


def reply_for(schema):
    fields = schema.get("properties", {})
    if "say" in fields:
        return {"say": fresh_line(), "action": "continue"}
    if "answer" in fields:
        return {"reason": "The agent did so.", "evidence": [], "answer": "yes"}
    return {"reason": "The agent did so.", "pass": True, "score": 1}


def over_limit():
    now = time.monotonic()
    while admitted and admitted[0] <= now - 1:
        admitted.popleft()
    if len(admitted) >= limit:
        return True
    admitted.append(now)
    answered_at.append(now)
    return False


async def completions(request):
    body = await request.json()
    if over_limit():
        tally["refused"] += 1
        error = {"message": "Rate limit reached", "type": "requests", "code": "rate_limit_exceeded"}
        return web.json_response({"error": error}, status=429, headers={"Retry-After": "1"})
    tally["model_requests"] += 1
    await asyncio.sleep(MODEL_SECONDS)
    content = json.dumps(reply_for(body["response_format"]["json_schema"]["schema"]))
    choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": content}}
    usage = {"prompt_tokens": 500, "completion_tokens": 30, "total_tokens": 530}
    envelope = {"id": "reply", "object": "chat.completion", "created": int(time.time()), "model": body["model"]}
    return web.json_response(envelope | {"choices": [choice], "usage": usage})


async def promptfoo_user(request):
    """promptfoo's simulated user exists only as a hosted service, which this stands in for."""
    await request.read()
    tally["model_requests"] += 1
    await asyncio.sleep(MODEL_SECONDS)
    return web.json_response({"result": fresh_line()})


async def agent(request):
    await request.read()
    tally["agent_turns"] += 1
    await asyncio.sleep(AGENT_SECONDS)
    return web.json_response({"reply": "Certainly, I can move that for you. Which time would suit you?"})


async def instant(request):
    """An agent that takes no time, over HTTP or a websocket, so that only the gym's own time shows."""
    answer = {"reply": "It is booked.", "content": "It is booked.", "done": True}
    if request.method == "POST":
        await request.read()
        return web.json_response(answer | {"choices": [{"message": answer}]})
    socket = web.WebSocketResponse()
    await socket.prepare(request)
    async for frame in socket:
        if "end_call" in frame.data:
            break
        await socket.send_json(answer)
    return socket


async def counts(_):
    busy = answered_at[-1] - answered_at[0] if answered_at else 0
    return web.json_response(dict(tally) | {"model_seconds": busy})


app = web.Application()
app.router.add_post("/v1/chat/completions", completions)
app.router.add_post("/promptfoo", promptfoo_user)
app.router.add_post("/agent", agent)
app.router.add_route("*", "/instant{path:.*}", instant)
app.router.add_get("/counts", counts)
web.run_app(
    app,
    host="127.0.0.1",
    port=int(sys.argv[1]),
    backlog=8192,
    access_log=None,
    print=None,
    loop=uvloop.new_event_loop(),
)

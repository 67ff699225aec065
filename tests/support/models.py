"""A stand-in for OpenAI's two APIs and Anthropic's, which the real SDKs call over a socket."""

import asyncio
import json
from dataclasses import dataclass
from itertools import count

from aiohttp import web

NAME = "openai-chat:stand-in"


def ruling(answer="yes", *quotes, reason="It did."):
    """A judge's reply. Each quote is (turn, text)."""
    evidence = [{"turn": turn, "quote": quote} for turn, quote in quotes]
    return {"reason": reason, "evidence": evidence, "answer": answer}


def condition(words, answer, asks_more=False):
    """A reply to the second question, which follows "not_applicable"."""
    return {"condition": words, "asks_more": asks_more, "reason": "Nobody did.", "answer": answer}


def slip(kind, *quotes, blame="caller"):
    """A review of the persona."""
    return {"reason": "It said so.", "evidence": ruling("no", *quotes)["evidence"], "slip": kind, "blame": blame}


def line(say, action="continue"):
    """A persona's reply."""
    return {"say": say, "action": action}


def in_turn(*replies):
    """Give these replies in order, then the last one for ever."""
    remaining = list(replies)
    return lambda request: remaining.pop(0) if len(remaining) > 1 else remaining[0]


def api_error(status, message, code=None, headers=None):
    error = {"message": message, "type": code or "invalid_request_error", "code": code}
    return web.json_response({"type": "error", "error": error}, status=status, headers=headers)


def completion(text, finish_reason="stop", prompt_tokens=1000, **message):
    """A whole response of the chat API, for the parts that a reply's text does not set."""
    body = {"id": "reply", "model": "stand-in", **_chat(text, {})}
    body["choices"][0]["finish_reason"] = finish_reason
    body["choices"][0]["message"] |= message
    body["usage"]["prompt_tokens"] = prompt_tokens
    return web.json_response(body)


def _texts(value):
    """Each piece of prompt in a request's body, in any of the three APIs."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item)
    elif isinstance(value, dict):
        for key in ("instructions", "system", "messages", "input", "content", "text"):
            yield from _texts(value.get(key))


@dataclass
class Request:
    path: str
    body: dict
    headers: dict

    @property
    def prompt(self):
        return "\n".join(_texts(self.body))

    @property
    def role(self):
        openings = {"You play a person": "persona", "You judge one criterion": "judge"}
        return next((role for opening, role in openings.items() if opening in self.prompt), "other")

    @property
    def criterion(self):
        return json.loads(self.prompt.rpartition("\nCriterion: ")[2].splitlines()[0])


class StandIn:
    """Set `persona`, `judge` or `other` to a function of the Request that gives JSON data, text or a response."""

    def __init__(self):
        serial = count(1)
        self.requests = []
        self.persona = lambda request: line(f"Line number {next(serial)}.")
        self.judge = lambda request: ruling()
        self.other = lambda request: api_error(400, "The test did not expect this request.")

    def asked(self, role):
        return [request for request in self.requests if request.role == role]

    async def handle(self, http_request):
        if http_request.method != "POST":
            return web.Response(status=404)
        request = Request(http_request.path, await http_request.json(), dict(http_request.headers))
        self.requests.append(request)
        reply = getattr(self, request.role)(request)
        if asyncio.iscoroutine(reply):
            reply = await reply
        if isinstance(reply, web.StreamResponse):
            return reply
        wrappers = {"completions": _chat, "responses": _response, "messages": _message}
        wrap = wrappers[request.path.split("/")[-1]]
        text = reply if isinstance(reply, str) else json.dumps(reply)
        return web.json_response({"id": "reply", "model": request.body["model"], **wrap(text, request.body)})


def _chat(text, body):
    message = {"role": "assistant", "content": text}
    if body.get("tools"):
        function = {"name": body["tools"][0]["function"]["name"], "arguments": text}
        message = {"role": "assistant", "tool_calls": [{"id": "call", "type": "function", "function": function}]}
    return {
        "object": "chat.completion",
        "created": 1_798_000_000,
        "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100},
    }


def _response(text, body):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    return {
        "object": "response",
        "created_at": 1_798_000_000,
        "status": "completed",
        "output": [{"id": "item", "status": "completed", "type": "message", "role": "assistant", "content": content}],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": 1000,
            "input_tokens_details": {"cached_tokens": 0},
            "output_tokens": 100,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": 1100,
        },
    }


def _message(text, body):
    return {
        "type": "message",
        "role": "assistant",
        "content": [{"type": "text", "text": text}],
        "stop_reason": "end_turn",
        "usage": {"input_tokens": 1000, "output_tokens": 100},
    }

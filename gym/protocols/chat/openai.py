"""An agent behind OpenAI's Chat Completions API, streamed or not."""

from collections.abc import Iterator
from typing import Any, TypeVar

from yarl import URL

from gym.agents.base import Call
from gym.agents.events import AgentEvent, Said
from gym.agents.transport.sending import bearer
from gym.common.fields import Name, Text, YesNo
from gym.protocols.chat import shapes
from gym.protocols.chat.shapes import JsonSettings, pick, pick_text
from gym.protocols.chat.webhook import Webhook


class OpenAISettings(JsonSettings):
    model: Name = "agent"
    system: Text | None = None
    stream: YesNo = False
    secret: Name | None = None


ChatSettings = TypeVar("ChatSettings", bound=OpenAISettings)


class OpenAIChat(Webhook[ChatSettings]):
    Settings = OpenAISettings

    def __init__(self, settings: ChatSettings, call: Call) -> None:
        super().__init__(settings, call)
        self._fragments: dict[Any, dict[str, str]] = {}
        """The tool calls that a stream has sent so far, by their index."""

    def url(self) -> str:
        url = URL(self.settings.url)
        if url.path.rstrip("/").endswith("/chat/completions"):
            return self.settings.url
        return str(url.with_path(f"{url.path.rstrip('/')}/chat/completions", keep_query=True))

    def headers(self) -> dict[str, str]:
        return bearer(self.settings.secret) | super().headers()

    def messages(self) -> list[dict[str, Any]]:
        return self.call.messages()

    def body(self, text: str) -> Any:
        if self.settings.request:
            return super().body(text)
        system = [{"role": "system", "content": self.settings.system}] if self.settings.system else []
        body = {
            "model": self.settings.model,
            "messages": system + self.messages(),
            "stream": self.settings.stream,
            "user": self.call.id,
        }
        if self.call.scenario.variables:
            body["metadata"] = self.call.scenario.variables
        return body

    def read_json(self, data: Any) -> Iterator[AgentEvent]:
        self.settings.raise_error(data)
        shapes.raise_reported_error(data)
        if not isinstance(message := pick("choices[0].message", data), dict):
            yield from super().read_json(data)
            return
        # Tools that the server runs itself never show in this API, so an empty list of calls shows nothing.
        yield Said(pick_text("content[].text || content || refusal", message) or "")
        yield from shapes.tool_events(message.get("tool_calls"))

    def read_chunk(self, data: Any) -> Iterator[AgentEvent]:
        yield from super().read_chunk(data)
        for fragment in pick("choices[0].delta.tool_calls[]", data) or []:
            call = self._fragments.setdefault(pick("index", fragment), {"name": "", "arguments": ""})
            call["id"] = pick_text("id", fragment) or call.get("id", "")
            for key in ("name", "arguments"):
                call[key] += pick_text(f"function.{key}", fragment) or ""

    def end_of_stream(self) -> Iterator[AgentEvent]:
        calls = list(self._fragments.values())
        self._fragments.clear()
        return shapes.tool_events(calls)

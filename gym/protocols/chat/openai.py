"""An agent behind OpenAI's Chat Completions API, streamed or not."""

from collections.abc import Iterator
from typing import Any, TypeVar

from yarl import URL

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

"""The conversation as a voice platform keeps it: of an interrupted answer, only what the caller heard."""

from typing import Any


class ChatHistory:
    def __init__(self, agent_role: str) -> None:
        self.entries: list[dict[str, Any]] = []
        self._agent_role = agent_role
        self._answer: list[dict[str, Any]] = []
        """The entries of the answer in progress. A tool call in the middle makes it more than one."""

    def caller_said(self, text: str) -> None:
        self.entries.append({"role": "user", "content": text})
        self._answer = []

    def agent_said(self, piece: str) -> None:
        if self._answer and self._answer[-1] is self.entries[-1]:
            self._answer[-1]["content"] += piece
        elif piece.strip():
            self._answer.append({"role": self._agent_role, "content": piece.lstrip()})
            self.entries.append(self._answer[-1])

    def cut(self, heard: str) -> None:
        """Shorten the answer in progress to what the caller heard of it."""
        left = len(heard)
        for entry in self._answer:
            entry["content"] = entry["content"][:left]
            left -= len(entry["content"])
        unheard = {id(entry) for entry in self._answer if not entry["content"]}
        self.entries = [entry for entry in self.entries if id(entry) not in unheard]
        self._answer = []

"""gym.yaml and .env: which agents and models a project uses."""

import os
import re
from dataclasses import dataclass
from io import StringIO
from pathlib import Path
from typing import Any

from dotenv import load_dotenv
from dotenv.parser import parse_stream

from gym.common import redaction
from gym.common.errors import GymError
from gym.common.fields import Name, Section, validate
from gym.common.yaml_tree import Document, Location, read_document, read_text

FILE = Path("gym.yaml")
ENV_FILE = Path(".env")

_VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")
_BARE_VARIABLE = re.compile(r"\$([A-Z]\w+)")


class _File(Section):
    model: Name | None = None
    judge_model: Name | None = None
    agents: dict[str, Any] = {}
    batches: dict[str, Any] = {}


@dataclass
class Settings:
    """An agent's entry is checked when it is used, so one agent's missing secret does not block the others."""

    document: Document
    file: _File

    @classmethod
    def load(cls) -> "Settings":
        if ENV_FILE.is_file():
            text = read_text(ENV_FILE)
            if bad := [entry.original.line for entry in parse_stream(StringIO(text)) if entry.error]:
                raise GymError(*(f".env:{line}: write NAME=value, and close any quote." for line in bad))
            load_dotenv(stream=StringIO(text))
        redaction.remember_environment()
        if not FILE.exists() and FILE.with_suffix(".yml").exists():
            raise GymError("Rename gym.yml to gym.yaml.")
        document = read_document(FILE) if FILE.exists() else Document(str(FILE))
        file = validate(_File, document.data or {}, document)
        document.raise_problems()
        assert file
        return cls(document, file)

    @staticmethod
    def environment(key: str) -> str | None:
        return os.environ.get(f"GYM_{key.upper()}") or None

    def value(self, key: str) -> str | None:
        """A top-level setting, which GYM_<KEY> in the environment overrides."""
        value: str | None = self.environment(key) or self.expand(getattr(self.file, key), (key,))
        return value

    def expand(self, data: Any, at: Location) -> Any:
        """Replace each ${VARIABLE} in `data`, which stands at `at` in the file."""
        expanded = self._expand(data, at)
        self.document.raise_problems()
        return expanded

    def _expand(self, data: Any, at: Location) -> Any:
        if isinstance(data, dict):
            return {key: self._expand(value, (*at, key)) for key, value in data.items()}
        if isinstance(data, list):
            return [self._expand(value, (*at, index)) for index, value in enumerate(data)]
        # The shell expands a start command, and so keeps a value from becoming syntax.
        if not isinstance(data, str) or "$" not in data or at[-1] == "start":
            return data
        for name in os.environ.keys() & _BARE_VARIABLE.findall(data):
            self.document.complain(at, f"write ${{{name}}}, with the braces, to use that variable.")

        def look_up(match: re.Match[str]) -> str:
            value = os.environ.get(match[1]) or match[2]
            if value is None:
                self.document.complain(at, f"{match[1]} is not set, or is empty. Export it, or put it in .env.")
            elif "headers" in at or redaction.SECRET_NAME.search(f"{match[1]} {at[-1]}"):
                redaction.remember(value)
            return value or ""

        return _VARIABLE.sub(look_up, data)

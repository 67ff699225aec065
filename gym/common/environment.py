"""The variables that the gym sees: those of the process, over those of a .env file."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from io import StringIO
from pathlib import Path

from dotenv.main import DotEnv
from dotenv.parser import parse_stream

from gym.common.errors import GymError
from gym.common.yaml_tree import read_text

_exports: Counter[str] = Counter()
"""How many `exported` blocks are using each variable. Runs in one process may overlap."""


class Environment(Mapping[str, str]):
    """A copy of the variables as they were when it was made. Making one leaves `os.environ` alone."""

    def __init__(self, from_file: Mapping[str, str] | None = None) -> None:
        self._from_file = dict(from_file or {})
        from_process = {name: value for name, value in os.environ.items() if name not in _exports}
        self._variables = self._from_file | from_process

    @classmethod
    def load(cls, file: Path) -> "Environment":
        """Add the variables of `file`, if there is one. Raises GymError for a line that cannot be read."""
        if not file.is_file():
            return cls()
        text = read_text(file)
        if bad_lines := [entry.original.line for entry in parse_stream(StringIO(text)) if entry.error]:
            raise GymError(*(f"{file}:{line}: write NAME=value, and close any quote." for line in bad_lines))
        written = DotEnv(None, stream=StringIO(text), override=False).dict()
        return cls({name: value for name, value in written.items() if value is not None})

    def __getitem__(self, name: str) -> str:
        return self._variables[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._variables)

    def __len__(self) -> int:
        return len(self._variables)

    @contextmanager
    def exported(self) -> Iterator[None]:
        """Put the file's variables in `os.environ` for the length of the block.

        This is for code that cannot be handed them: the user's own, and libraries while they are set up.
        """
        names = [name for name in self._from_file if name in _exports or name not in os.environ]
        for name in names:
            os.environ.setdefault(name, self._from_file[name])
        _exports.update(names)
        try:
            yield
        finally:
            _exports.subtract(names)
            for name in names:
                if not _exports[name]:
                    del _exports[name]
                    os.environ.pop(name, None)

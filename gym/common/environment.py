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

_exported: dict[str, str] = {}
"""The variables that are in `os.environ` only for the length of an `exported` block."""
_blocks: Counter[str] = Counter()
"""How many blocks are using each of them. Runs in one process may overlap."""


class Environment(Mapping[str, str]):
    """A copy of the variables as they were when it was made. Making one leaves `os.environ` alone."""

    def __init__(self, from_file: Mapping[str, str] | None = None) -> None:
        self._from_file = dict(from_file or {})
        from_process = {name: value for name, value in os.environ.items() if _exported.get(name) != value}
        self._variables = self._from_file | from_process
        self._unset_by_user: set[str] = set()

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

        This is for code that cannot be handed them: the user's own, and libraries while they are set up. Where that
        code changes or unsets a variable, as an agent does to switch to a test database, the change stays.
        """
        wanted = [name for name in self._from_file if name not in self._unset_by_user]
        names = [name for name in wanted if name in _exported or name not in os.environ]
        for name in names:
            if name not in _exported:
                os.environ[name] = _exported[name] = self._from_file[name]
        _blocks.update(names)
        try:
            yield
        finally:
            for name in names:
                self._take_back(name)

    def _take_back(self, name: str) -> None:
        if name not in os.environ:
            self._unset_by_user.add(name)
        _blocks[name] -= 1
        if not _blocks[name] and _exported.pop(name) == os.environ.get(name):
            del os.environ[name]

"""Finding suites and criteria packs by name: the user's own first, then the shipped ones."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from gym.common.errors import GymError, nearest

Shelf = Literal["personas", "judges"]
SUFFIXES = (".yaml", ".yml", ".json")

_PACKAGE = Path(__file__).parent.parent


def shipped(shelf: Shelf) -> Path:
    """A wheel carries the shelves inside the package; a checkout has them beside it."""
    return _PACKAGE / shelf if (_PACKAGE / shelf).is_dir() else _PACKAGE.parent / shelf


def candidates(shelf: Shelf, name: str, beside: Path = Path()) -> Iterator[Path]:
    """Where `name` may be, in the order of preference."""
    if name.endswith(SUFFIXES):
        yield from (beside / name, Path(name))
        return
    for folder in _folders(shelf, beside):
        yield from (folder / f"{name}{suffix}" for suffix in SUFFIXES)


def find(shelf: Shelf, name: str, beside: Path = Path()) -> Path:
    if found := next((path for path in candidates(shelf, name, beside) if path.is_file()), None):
        return found
    kind = "suite" if shelf == "personas" else "criteria pack"
    if name.endswith(SUFFIXES) or "/" in name:
        neighbours = [str(path) for path in Path(name).parent.glob("*") if path.suffix in SUFFIXES]
        raise GymError(f"There is no {kind} file {name}.{nearest(name, neighbours)}")
    known = sorted({path.stem for folder in _folders(shelf, beside) for path in files_in(folder)})
    hint = nearest(name, known) or f" There are: {', '.join(known)}."
    raise GymError(f"There is no {kind} named '{name}'.{hint}")


def files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*") if path.suffix in SUFFIXES and not path.name.startswith("."))


def _folders(shelf: Shelf, beside: Path) -> list[Path]:
    return [beside / shelf, Path(shelf), shipped(shelf)]

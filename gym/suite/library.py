"""Finding suites and criteria packs by name: the user's own first, then the shipped ones."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from gym.common.errors import GymError, nearest

Collection = Literal["personas", "judges"]
SUFFIXES = (".yaml", ".yml", ".json")

_NO_SUITES = ("gym.yaml", "suite.schema.json")
_NO_SUITE_FOLDERS = ("judges", "conversations", "node_modules", "site-packages")
_PACKAGE = Path(__file__).parent.parent


def shipped(collection: Collection) -> Path:
    """The folder of the shipped files. A wheel has it inside the package, and a checkout beside it."""
    return _PACKAGE / collection if (_PACKAGE / collection).is_dir() else _PACKAGE.parent / collection


def candidates(collection: Collection, name: str, beside: Path = Path()) -> Iterator[Path]:
    """Where `name` may be, in the order of preference."""
    if name.endswith(SUFFIXES):
        yield from (beside / name, Path(name))
        return
    for folder in _folders(collection, beside):
        yield from (folder / f"{name}{suffix}" for suffix in SUFFIXES)


def find(collection: Collection, name: str, beside: Path = Path()) -> Path:
    if found := next((path for path in candidates(collection, name, beside) if path.is_file()), None):
        return found
    kind = "suite" if collection == "personas" else "criteria pack"
    if name.endswith(SUFFIXES) or "/" in name:
        neighbours = [str(path) for path in Path(name).parent.glob("*") if path.suffix in SUFFIXES]
        raise GymError(f"There is no {kind} file {name}.{nearest(name, neighbours)}")
    known = sorted({path.stem for folder in _folders(collection, beside) for path in files_in(folder)})
    hint = nearest(name, known) or f" There are: {', '.join(known)}."
    raise GymError(f"There is no {kind} named '{name}'.{hint}")


def files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*") if _is_data_file(path))


def suites_below(folder: Path) -> list[Path]:
    """The files that a folder of suites stands for, at any depth."""
    found = [path for path in files_in(folder) if path.name not in _NO_SUITES]
    for child in sorted(folder.glob("[!.]*/")):
        is_a_run = (child / "run.json").exists()
        if child.is_dir() and not child.is_symlink() and child.name not in _NO_SUITE_FOLDERS and not is_a_run:
            found += suites_below(child)
    return found


def _is_data_file(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and not path.name.startswith(".")


def _folders(collection: Collection, beside: Path) -> list[Path]:
    return [beside / collection, Path(collection), shipped(collection)]

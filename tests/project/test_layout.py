"""The tree keeps the shape that docs/architecture.md describes."""

import ast
from graphlib import TopologicalSorter
from typing import get_args

import grimp
import pytest

from gym.transcript import ENDINGS, EndKind

from support.project import ROOT

MOST_FILES = 20


@pytest.mark.parametrize("top", ["gym", "tests"])
def test_no_folder_is_crowded(top):
    folders = [path for path in [ROOT / top, *(ROOT / top).rglob("*")] if path.is_dir() and path.name != "__pycache__"]
    sizes = {str(folder.relative_to(ROOT)): sum(path.is_file() for path in folder.iterdir()) for folder in folders}
    assert {name: size for name, size in sizes.items() if size > MOST_FILES} == {}


def test_no_modules_import_each_other_even_lazily():
    graph = grimp.build_graph("gym", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports)


def test_packages_define_nothing_in_their_init_file():
    defined = [
        f"{path.relative_to(ROOT)}: {node.name}"
        for path in (ROOT / "gym").rglob("__init__.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
    ]
    # It keeps `import gym` quick, by loading the public names on first use.
    assert defined == ["gym/__init__.py: __getattr__"]


def test_each_kind_of_ending_is_in_the_table():
    assert tuple(ENDINGS) == get_args(EndKind)

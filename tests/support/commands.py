"""The `gym` command run in this process, which spares a test the imports of a new one."""

import io
import sys
import warnings
from subprocess import CompletedProcess
from unittest.mock import patch

import pytest

from gym.cli.main import main


def command(*arguments):
    argv = ["gym", *map(str, arguments)]
    streams = {name: io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for name in ("stdout", "stderr")}
    with (
        patch.multiple(sys, argv=argv, **streams),
        patch("gym.cli.main.gc"),
        patch("gym.cli.shared.gc"),
        warnings.catch_warnings(),
        pytest.raises(SystemExit) as ended,
    ):
        warnings.filterwarnings("ignore", "Cyclopts application invoked without tokens")
        main()
    return CompletedProcess(argv, ended.value.code, *(stream.buffer.getvalue().decode() for stream in streams.values()))

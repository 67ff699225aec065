"""The commands that the gym prints for the user: to run one scenario again, to finish a run, and to settle one."""

import shlex
from collections.abc import Iterable
from typing import Any

from gym.common.redaction import public_url, scrub
from gym.options import Option, RunOptions, declared


def flags(options: object, names: Iterable[str]) -> list[str]:
    """The words that give these options their values again, with secrets hidden."""
    known = declared(type(options))
    return [word for name in names for word in _words(known[name], getattr(options, name))]


class Commands:
    def __init__(self, options: RunOptions) -> None:
        repeated = {option.name: option.use.repeated for option in declared(RunOptions).values()}
        # A batch stands where the suite's files would.
        del repeated["batch"]
        self._batch = flags(options, ["batch"])
        self._rerun_flags = flags(options, (name for name, when in repeated.items() if when == "always"))
        self._resume_flags = flags(options, (name for name, when in repeated.items() if when != "never"))
        self._whole_run_flags = flags(
            options, (name for name, when in repeated.items() if when != "never" and name != "shard")
        )

    def rerun(self, file: str, scenario: str) -> str:
        return self._command([file], [*_with_value("--only", scenario), *self._rerun_flags])

    def resume(self, files: Iterable[str], run_id: str) -> str:
        return self._command(files, [*self._resume_flags, "--resume", run_id])

    def against_live_baseline(self, files: Iterable[str]) -> str:
        return self._command(files, [*self._whole_run_flags, "--baseline-agent", "URL"])

    def _command(self, files: Iterable[str], words: list[str]) -> str:
        return shlex.join(["gym", "run", *(self._batch or files), *words])


def _words(option: Option, value: Any) -> list[str]:
    if value is False and option.off_flag:
        return [option.off_flag]
    if not value or value == option.default:
        return []
    if value is True:
        return [option.flag]
    hide = public_url if option.use.is_url else scrub
    values = value if option.type is list else [value]
    return [word for each in values for word in _with_value(option.flag, hide(str(each)))]


def _with_value(flag: str, value: str) -> list[str]:
    # As a word of its own, a value that starts with a dash would be taken for a flag.
    return [f"{flag}={value}"] if value.startswith("-") else [flag, value]

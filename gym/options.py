"""The choices behind a run: flags of `gym run`, and keyword arguments of `gym.run`."""

import math
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Annotated

from cyclopts import Group, Parameter

from gym.common.errors import GymError

_AGENT, _WHAT, _MODELS, _RUN, OUTPUT = (
    Parameter(group=Group(title, sort_key=order))
    for order, title in enumerate(("Agent", "Scenarios", "Models", "Run", "Output"))
)


@dataclass(kw_only=True)
class _Checked:
    def __post_init__(self) -> None:
        for option in fields(self):
            value = getattr(self, option.name)
            if option.default_factory is list and isinstance(value, str | Path):
                setattr(self, option.name, [value])
            elif type(value) in (int, float) and not 0 < value < math.inf:
                raise GymError(f"--{option.name.replace('_', '-')} must be more than 0, not {value}.")


@dataclass(kw_only=True)
class Selection(_Checked):
    """Which scenarios to run, and what they are held to."""

    tag: Annotated[list[str], _WHAT] = field(default_factory=list)
    """Only scenarios with this tag. Repeatable."""
    only: Annotated[list[str], _WHAT] = field(default_factory=list)
    """Only the scenario with this id or name; * matches anything. Repeatable."""
    criterion: Annotated[list[str], _WHAT] = field(default_factory=list)
    """One more yes/no question for every scenario. Repeatable."""
    judges: Annotated[list[str], _WHAT] = field(default_factory=list)
    """One more criteria pack for every scenario. Repeatable."""


@dataclass(kw_only=True)
class SuiteOptions(Selection):
    batch: Annotated[str | None, _WHAT] = None
    """In place of a suite: a batch from gym.yaml, with its own agents and suites."""
    repeat: Annotated[int | None, _WHAT] = None
    """Conversations per scenario, in place of the suite's number."""
    max_turns: Annotated[int | None, _WHAT] = None
    """The most turns a persona takes, in place of the suite's number."""


@dataclass(kw_only=True)
class ModelOptions(_Checked):
    model: Annotated[str | None, _MODELS] = None
    """The model for personas and the judge, such as openai:gpt-6-luna. Else GYM_MODEL or gym.yaml."""
    judge_model: Annotated[str | None, _MODELS] = None
    """Another model for the judge."""


@dataclass(kw_only=True)
class ValidateOptions(ModelOptions, SuiteOptions):
    against: str | None = None
    """A git ref. Exit 1 if the suites ask less of the agent than they did there."""
    accept: str | None = None
    """With --against: the reason why a weaker suite is fine. It then exits 0."""


@dataclass(kw_only=True)
class OutputOptions(_Checked):
    """What every command that makes a run takes."""

    out: Annotated[Path, OUTPUT] = Path("conversations")
    """The folder that holds runs. The default is conversations."""


@dataclass(kw_only=True)
class JudgeOptions(OutputOptions, ModelOptions):
    """What every command that grades conversations takes."""

    concurrency: Annotated[int | None, _RUN] = None
    """Conversations at once. The default is 20."""
    timeout: Annotated[float | None, _RUN] = None
    """Seconds for the whole run; what is unfinished by then is inconclusive."""
    budget: Annotated[float | None, _MODELS] = None
    """US dollars that models may cost; what it stops is inconclusive."""
    votes: Annotated[int, _MODELS] = 1
    """Ask the judge this many times about each criterion, and take the majority."""
    no_cache: Annotated[bool, _MODELS] = False
    """Ask the judge again even where an unchanged conversation has a cached verdict."""


@dataclass(kw_only=True)
class ReportOptions(_Checked):
    junit: Annotated[Path | None, OUTPUT] = None
    """Also write the result to this file, as JUnit XML."""


@dataclass(kw_only=True)
class MergeOptions(ReportOptions, OutputOptions):
    pass


@dataclass(kw_only=True)
class RegradeOptions(ReportOptions, JudgeOptions, Selection):
    suite: Annotated[list[str], _WHAT] = field(default_factory=list)
    """Take criteria and checks from this suite as it is now, in place of those stored with the run."""


@dataclass(kw_only=True)
class RunOptions(ReportOptions, JudgeOptions, SuiteOptions):
    agent: Annotated[str | None, _AGENT] = None
    """A URL, python:module:name, or a name from gym.yaml. Else GYM_AGENT or the default in gym.yaml."""
    protocol: Annotated[str | None, _AGENT] = None
    """Where the URL's scheme does not say: openai, layercode, livekit, pipecat, retell…"""
    agent_id: Annotated[str | None, _AGENT] = None
    """Which agent to call, where a hosted platform's address serves several."""
    start: Annotated[str | None, _AGENT] = None
    """A command that launches the agent. It is stopped after the run."""
    voice: Annotated[bool | None, _AGENT] = None
    """Hold the calls as real-time audio. Needs the voice extra."""
    store_audio: Annotated[bool | None, OUTPUT, Parameter(negative="--no-store-audio")] = None
    """Keep each voice call as a stereo WAV. This is the default."""
    turn_timeout: Annotated[float | None, _AGENT] = None
    """Seconds that the agent has for one answer. The default is 30."""
    baseline: Annotated[list[str], _RUN] = field(default_factory=list)
    """Block only on what is worse than in this run, or in the recent runs of this folder. Repeatable."""
    resume: Annotated[str | None, _RUN] = None
    """Finish this interrupted run (an id, a folder or latest). Give the same suite and flags as before."""
    shard: Annotated[str | None, _RUN] = None
    """Run only part I of N, as in 2/4. `gym merge` joins the parts."""
    cluster: Annotated[str | None, _RUN] = None
    """Hold the calls on the Ray cluster at HOST:PORT, ray://HOST:PORT or auto. Needs the ray extra."""

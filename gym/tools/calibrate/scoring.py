"""Scoring a judge against a person's labels: `gym calibrate`."""

import asyncio
from collections.abc import Sequence

from gym.common.errors import GymError
from gym.common.text import excerpt
from gym.engine.roles import judge_for, named_models
from gym.grading.judge import Judge, encode
from gym.llm.models import Models
from gym.options import JudgeOptions
from gym.results import Stop, Usage
from gym.settings import Settings
from gym.tools.calibrate.agreement import Calibration, Judged, JudgeScore
from gym.tools.calibrate.labels import Labelled

CONCURRENCY = 20


async def calibrate(
    cases: Sequence[Labelled], judges: Sequence[str], options: JudgeOptions, settings: Settings
) -> Calibration:
    """Ask each of `judges` about every case. With none, score what the runs stored and ask only for the rest."""
    judged: dict[str, list[Judged]] = {}
    if not judges and options.votes == 1:
        for case in cases:
            if case.stored:
                judged.setdefault(case.stored[0], []).append((case, case.stored[1]))
        cases = [case for case in cases if not case.stored]
    if cases and not judges:
        if not (default := named_models(options, settings)["judge"]):
            raise GymError(
                f"'{excerpt(cases[0].criterion.ask, 80)}' has yet to be judged for {cases[0].name}, and no model is "
                "set. Pass --judge-model, or word the criterion as the run does."
            )
        judges = [default]
    usage = Usage()
    stops: list[Stop] = []
    slots = asyncio.Semaphore(options.concurrency or CONCURRENCY)

    async def rule(judge: Judge, case: Labelled) -> Judged:
        async with slots:
            if stops:
                raise GymError(stops[0].detail)
            return case, await judge.rule(case.criterion, case.transcript, encode(case.transcript), usage)

    async with Models(settings.environment, stops.append, options.budget) as models:
        opened = {name: judge_for(models.open(name), options) for name in judges}
        for name, judge in opened.items():
            judged.setdefault(name, []).extend(await asyncio.gather(*(rule(judge, case) for case in cases)))
            if stops:
                raise GymError(stops[0].detail)
    return Calibration(judges=[JudgeScore.of(name, pairs) for name, pairs in judged.items()], usage=usage)

"""Getting each judge's finding for every labelled question."""

import asyncio
from collections.abc import Sequence

from gym.common.errors import GymError
from gym.common.text import excerpt
from gym.engine.roles import named_models, open_judge
from gym.grading.judge import Judge
from gym.llm.models import Models
from gym.options import GradingOptions
from gym.results import Stop, Usage
from gym.settings import Settings
from gym.tools.calibrate.agreement import Calibration, Judged, JudgeScore
from gym.tools.calibrate.labels import LabelledQuestion

CONCURRENCY = 20


async def calibrate(
    questions: Sequence[LabelledQuestion], judges: Sequence[str], options: GradingOptions, settings: Settings
) -> Calibration:
    """Ask each of `judges` every question. With none, score what the runs stored and ask only for the rest."""
    judged: dict[str, list[Judged]] = {}
    if not judges and options.votes == 1:
        judged = _stored_findings(questions)
        questions = [question for question in questions if not question.stored]
    if questions and not judges:
        judges = [_default_judge(questions[0], options, settings)]
    usage = Usage()
    stops: list[Stop] = []
    slots = asyncio.Semaphore(options.concurrency or CONCURRENCY)

    async def ask(judge: Judge, question: LabelledQuestion) -> Judged:
        async with slots:
            if stops:
                raise GymError(stops[0].detail)
            return question, await judge.answer(question.criterion, question.briefing, usage)

    async with Models(settings.environment, stops.append, options.budget) as models:
        opened = {name: open_judge(models, name, options, settings) for name in judges}
        for name, judge in opened.items():
            answers = await asyncio.gather(*(ask(judge, question) for question in questions))
            judged.setdefault(name, []).extend(answers)
            if stops:
                raise GymError(stops[0].detail)
    return Calibration(judges=[JudgeScore.of(name, pairs) for name, pairs in judged.items()], usage=usage)


def _stored_findings(questions: Sequence[LabelledQuestion]) -> dict[str, list[Judged]]:
    """What the runs found, by the model that judged."""
    judged: dict[str, list[Judged]] = {}
    for question in questions:
        if question.stored:
            model, finding = question.stored
            judged.setdefault(model, []).append((question, finding))
    return judged


def _default_judge(unjudged: LabelledQuestion, options: GradingOptions, settings: Settings) -> str:
    if name := named_models(options, settings)["judge"]:
        return name
    raise GymError(
        f"'{excerpt(unjudged.criterion.text, 80)}' has yet to be judged for {unjudged.conversation}, and no model is "
        "set. Pass --judge-model, or word the criterion as the run does."
    )

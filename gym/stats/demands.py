"""What a scenario asks of the agent, one demand at a time, so that a known failure cannot hide a new one."""

from collections.abc import Iterable, Mapping

from gym.common.redaction import scrub
from gym.results import Finding, Verdict, distinct_titles
from gym.stats.rates import Tally

RELIABLE = 0.8
"""A demand that the baseline met more often than this is watched by itself."""

_AFTER_STEP = " (after "


def answered(verdicts: Iterable[Verdict]) -> list[Verdict]:
    """The trials that tell how well the agent answers: they passed or failed, and not by a crash."""
    return [verdict for verdict in verdicts if verdict.status != "inconclusive" and not verdict.broke_down]


def demands(verdict: Verdict) -> dict[str, Finding]:
    """The findings that can block, by their titles as a stored run has them."""
    blocking = [finding for finding in verdict.findings if finding.blocks]
    return dict(zip(distinct_titles(scrub(finding.title) for finding in blocking), blocking, strict=True))


def tallies(verdicts: Iterable[Verdict]) -> dict[str, Tally]:
    """For each demand, how often it was met and unmet in the answered trials."""
    outcomes: dict[str, list[str]] = {}
    for verdict in answered(verdicts):
        for title, finding in demands(verdict).items():
            outcomes.setdefault(title, []).append(finding.outcome)
    return {title: Tally(seen.count("met"), seen.count("unmet")) for title, seen in outcomes.items()}


def reliable(whole: Tally, parts: Mapping[str, Tally]) -> dict[str, Tally]:
    """The demands to watch. With no failure to hide behind, a demand that lapses shows in the scenario's own rate."""
    return {
        title: tally
        for title, tally in parts.items()
        if whole.failed and tally.trials and tally.rate > max(RELIABLE, whole.rate)
    }


def current_titles(
    titles: Iterable[str], steps_then: Mapping[str, str], steps_now: Mapping[str, str]
) -> dict[str, str]:
    """What each of an earlier run's demands is called now. A check on a step is named by that step's place.

    It follows its step. Where the step was reworded, or the run stored no steps, equal checks pair up in their order.
    """
    if not steps_now or steps_then == steps_now:
        return {title: title for title in titles}
    unpaired, untaken = list(titles), list(steps_now)
    renamed = {}
    for same_step in (True, False):
        for old in list(unpaired):
            alike = (new for new in untaken if _check_of(new) == _check_of(old) and _AFTER_STEP in old)
            if new := next((new for new in alike if not same_step or steps_now[new] == steps_then.get(old)), None):
                renamed[old] = new
                unpaired.remove(old)
                untaken.remove(new)
    return renamed | {title: title for title in unpaired if title not in steps_now}


def _check_of(title: str) -> str:
    return title.rpartition(_AFTER_STEP)[0]

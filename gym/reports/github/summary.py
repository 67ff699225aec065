"""A run as GitHub's Markdown, for the job summary and the pull-request comment."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from gym.common.redaction import scrub
from gym.common.text import excerpt, plural, printable
from gym.reports import wording
from gym.reports.scenario_results import ScenarioResult, overview, worst_first
from gym.results import Run

MAX_LISTED = 20
MAX_LINES_IN_ROW = 12
ICONS = {"passed": "✅", "failed": "❌", "inconclusive": "⚠️"}

_SYNTAX = re.compile(r"[\\`*_\[\]<>|~&$]|^[-+=#]|:(?=\S)|(?<=www)\.|(?<=\d)[.)](?= |$)", re.IGNORECASE)
# GitHub finds mentions, issue numbers and emoji after it has read the Markdown, so no escape stops them.
_LINKED_LATER = re.compile(r"[@#](?=\w)|\bGH(?=-\d)|:(?=[\w+-]+:)", re.IGNORECASE)
_WORD_JOINER = "\u2060"


def text(words: str, limit: int = 1000) -> str:
    """Markdown that shows as these words, and links to nothing."""
    return _escape(_LINKED_LATER.sub(rf"\g<0>{_WORD_JOINER}", printable(excerpt(words, limit))))


def _escape(words: str) -> str:
    return _SYNTAX.sub(r"\\\g<0>", words)


def _code(words: str) -> str:
    # A span of backticks cannot hold every text inside a table.
    return f"<code>{_escape(printable(scrub(words)))}</code>"


def bullets(lines: Sequence[str]) -> str:
    shown = [f"- {text(line, 500)}" for line in lines[:MAX_LISTED]]
    if len(lines) > MAX_LISTED:
        shown.append(f"- … and {len(lines) - MAX_LISTED:,} more.")
    return "\n".join(shown)


def page(blocks: Iterable[str]) -> str:
    return "".join(f"{block}\n\n" for block in blocks if block)


def run_page(run: Run, opening: str, max_bytes: int) -> str:
    """`opening`, the counts, and as many scenarios as fit, the worst first."""
    facts = [*wording.totals(run), *dict.fromkeys(run.models.values()), f"run {run.id}"]
    counts = f"**{wording.counts_line(run)}**"
    if run.agent:
        counts += f" with {_code(excerpt(run.agent, 200))}"
    head = opening + page([counts, text(" · ".join(facts)), bullets(overview(run))])
    return head + _table(worst_first(run), wording.has_rates(run), max_bytes - len(head.encode()))


def _table(results: list[ScenarioResult], with_rates: bool, max_bytes: int) -> str:
    passed = "Passed, rate (95% interval)" if with_rates else "Passed"
    rows = [f"| Result | Scenario | {passed} | Why |\n|---|---|---|---|\n"]
    room = max_bytes - 500
    for index, result in enumerate(results):
        row = _row(result, with_rates)
        room -= len(row.encode())
        if room < 0:
            left = Counter(result.status for result in results[index:])
            tally = ", ".join(f"{count:,} {status}" for status, count in left.items())
            rows.append(f"\n… and {plural(left.total(), 'more scenario')} ({tally}), in the stored run.\n")
            break
        rows.append(row)
    return "".join(rows) + "\n"


def _row(result: ScenarioResult, with_rate: bool) -> str:
    scenario = result.scenario
    why = [text(line) for line in result.reasons()[:MAX_LINES_IN_ROW]]
    if why and 0 < len(scenario.rerun) < 2000:
        why.append(f"Rerun: {_code(scenario.rerun)}")
    status = "🔸 not blocking" if result.excused else f"{ICONS[result.status]} {result.status}"
    if result.change:
        status += f"<br>{result.change}"
    name = _code(scenario.id)
    if scenario.name:
        name += f"<br>{text(scenario.name, 200)}"
    cells = (status, name, _passed_cell(result, with_rate), "<br>".join(why))
    return f"| {' | '.join(cells)} |\n"


def _passed_cell(result: ScenarioResult, with_rate: bool) -> str:
    if not result.counts.decided:
        return "–"
    rate = f"<br>{wording.rate_line(result.standing)}" if with_rate and result.standing else ""
    return wording.fraction(result.counts) + rate

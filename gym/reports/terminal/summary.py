"""A finished run, for a person at a terminal: what went wrong with its evidence, then the totals."""

from typing import IO

from gym.common.text import excerpt, plural
from gym.options import OutputOptions
from gym.reports import wording
from gym.reports.terminal.screen import MARKS, STYLES, Part, Screen
from gym.reports.terminal.table import print_table
from gym.results import Finding, Run, ScenarioInfo, Standing, Verdict
from gym.store import RunFolder

MAX_SHOWN = 30
MAX_ROWS = 200


def print_run(run: Run, stream: IO[str]) -> None:
    screen = Screen(stream)
    print_problems(run, screen)
    print_standings(run, screen)
    screen.line((f"{wording.result(run).upper()}:", f"bold {STYLES[run.status]}"), wording.counts_line(run))
    screen.line((" · ".join(wording.totals(run)), "dim"))
    if (page := RunFolder(run.folder).report_file).exists():
        hint = "(`gym report` opens it)" if run.folder.parent == OutputOptions.out else ""
        screen.line(("Report:", "dim"), str(page), (hint, "dim"))
    else:
        screen.line(("Stored in", "dim"), str(run.folder))


def print_standings(run: Run, screen: Screen) -> None:
    """Pass rates and changes, where the run has them, and what a reader must know to trust them."""
    repeated = wording.has_rates(run)
    shown = [standing for standing in wording.ranked(run) if repeated or standing.change not in (None, "unchanged")]
    screen.line()
    if shown:
        rows = [_row(standing) for standing in shown[:MAX_ROWS]]
        print_table(screen, ["", "scenario", "pass rate (95% interval)", ""], rows)
        if len(shown) > MAX_ROWS:
            screen.line(f"… and {plural(len(shown) - MAX_ROWS, 'more scenario')}, in the stored run.")
        screen.line()
    summary = [wording.flaky_line(run), wording.pass_k_line(run), wording.baseline_line(run)]
    for line in filter(None, summary):
        screen.line(line)
    if decline := wording.decline_line(run):
        screen.line((MARKS["failed"], STYLES["failed"]), decline)
    for caveat in wording.caveats(run):
        screen.note(caveat)


def _row(standing: Standing) -> list[Part]:
    mark, style = ("!", "yellow") if standing.excused else (MARKS[standing.status], STYLES[standing.status])
    label = f"{mark} {wording.CHANGES[standing.change]}" if standing.change else mark
    return [(label, style), standing.scenario, wording.rate_line(standing), (wording.standing_line(standing), "dim")]


def print_problems(run: Run, screen: Screen) -> None:
    scenarios = {scenario.id: scenario for scenario in run.scenarios}
    excused = wording.excused(run)
    # What blocks comes first, and is never crowded out by failures that are already known.
    verdicts = [verdict for verdict in run.conversations if not _only_stopped(verdict, run)]
    groups = _alike([verdict for verdict in verdicts if verdict.scenario not in excused])
    groups += _alike([verdict for verdict in verdicts if verdict.scenario in excused])
    for first, *others in groups[:MAX_SHOWN]:
        screen.line()
        print_conversation(first, scenarios.get(first.scenario), screen, len(others), first.scenario in excused)
    if hidden := sum(map(len, groups[MAX_SHOWN:])):
        screen.line()
        screen.line(f"… and {plural(hidden, 'more conversation')} with problems, in the stored run.")


def _only_stopped(verdict: Verdict, run: Run) -> bool:
    """Whether the note on why the run stopped says all there is to say about this verdict."""
    return bool(run.stopped and verdict.cause == "stopped" and not wording.problems(verdict))


def _alike(verdicts: list[Verdict]) -> list[list[Verdict]]:
    """Conversations worth showing, failures first. One fault that hit many is shown once."""
    groups: dict[object, list[Verdict]] = {}
    for status in wording.WORST_FIRST:
        for verdict in verdicts:
            problems = wording.problems(verdict)
            if verdict.status == status and (problems or status != "passed"):
                key = (verdict.scenario, *(finding.text for finding in problems)) if problems else ()
                groups.setdefault((status, wording.own_reason(verdict), key), []).append(verdict)
    return list(groups.values())


def print_conversation(
    verdict: Verdict, scenario: ScenarioInfo | None, screen: Screen, alike: int = 0, excused: bool = False
) -> None:
    label = (f"{MARKS[verdict.status]} {verdict.status.upper()}", f"bold {STYLES[verdict.status]}")
    screen.line(
        ("! FAILED, not blocking:", "bold yellow") if excused and verdict.status == "failed" else label,
        (verdict.scenario, "bold"),
        f"(trial {verdict.trial})" if verdict.trial > 1 else "",
        f"and {alike:,} more like it" if alike else "",
        (f"{scenario.file}:{scenario.line}" if scenario and scenario.file else "", "dim"),
    )
    if reason := wording.own_reason(verdict):
        screen.line(("why:", "dim"), reason, indent=2)
    for finding in wording.problems(verdict):
        _print_finding(finding, screen)
    if slip := verdict.caller_slip:
        screen.line(("!", "yellow"), excerpt(wording.slip_line(slip), 1000), indent=2)
        _print_evidence(slip, screen)
    if scenario and scenario.rerun:
        screen.line(("rerun:", "dim"), scenario.rerun, indent=2)


def _print_finding(finding: Finding, screen: Screen) -> None:
    status = "failed" if finding.outcome == "unmet" and finding.blocks else "inconclusive"
    severity = "" if finding.severity == "normal" else f"[{finding.severity}]"
    screen.line((MARKS[status] if finding.blocks else "!", STYLES[status]), finding.title, (severity, "dim"), indent=2)
    screen.line(("why:", "dim"), excerpt(finding.reason, 1000), indent=4)
    if split := wording.votes_line(finding):
        screen.line(("votes:", "dim"), split, indent=4)
    _print_evidence(finding, screen)


def _print_evidence(finding: Finding, screen: Screen) -> None:
    for evidence in finding.evidence:
        place, quote = wording.quote_parts(evidence)
        screen.line((place, "dim"), quote, indent=4)

"""Runs written by hand. A scenario's trials are letters: P passed, F failed, C critical, ? inconclusive."""

from gym.results import Baseline, BaselineRun, Finding, Run, ScenarioInfo, Verdict
from gym.stats.gate import decide
from gym.stats.pooling import Earlier, Pool
from gym.store import RunFolder

_STATUSES = {"P": "passed", "F": "failed", "C": "failed", "?": "inconclusive"}
_OUTCOMES = {"P": "met", "F": "unmet", "C": "unmet", "?": "unknown"}


def verdict(scenario, trial, letter, **fields):
    severity = "critical" if letter == "C" else "normal"
    finding = Finding(kind="criterion", text="Polite?", outcome=_OUTCOMES[letter], severity=severity)
    fields = {
        "reason": finding.title,
        "ended": "max_turns",
        "path": f"{scenario}-{trial}",
        "findings": [finding],
        **fields,
    }
    return Verdict(scenario=scenario, trial=trial, status=_STATUSES[letter], **fields)


def two_demands(scenario, trial, letter):
    """A fails the first criterion, B the second, D both; U fails the first and leaves the second; X is a crash."""
    outcomes = {"P": "PP", "A": "FP", "B": "PF", "D": "FF", "U": "F?", "X": "??"}[letter]
    findings = [
        Finding(kind="criterion", text=text, outcome=_OUTCOMES[outcome])
        for text, outcome in zip(("Polite?", "Right?"), outcomes, strict=True)
    ]
    reason = next((finding.title for finding in findings if finding.outcome == "unmet"), "HTTP 500")
    return verdict(scenario, trial, "P" if letter == "P" else "F", findings=findings, reason=reason)


def record(trials, info=None, make=verdict, **fields):
    """Letters after a + are extra trials. `info` goes to every scenario."""
    run = Run(**{"id": "now", **fields})
    for name, letters in trials.items():
        run.scenarios.append(ScenarioInfo(**{"id": name, "repeat": len(letters.split("+")[0]), **(info or {})}))
        run.conversations.extend(
            make(name, trial, verdict) for trial, verdict in enumerate(letters.replace("+", ""), 1)
        )
    return decide(run)


def changed(run, **fields):
    return run.model_copy(update=fields)


def against(before, run, suite_size=None, make=verdict):
    pool = Pool(run, [Earlier(record(before, make=make, id="before"))])
    scenarios = [changed(info, before=pool.before(info.id)) for info in run.scenarios]
    runs = [BaselineRun(id="before", path="before.json")]
    baseline = Baseline(runs=runs, suite_size=suite_size or len(run.scenarios))
    return decide(changed(run, scenarios=scenarios, baseline=baseline))


def store(out, run):
    out.mkdir(exist_ok=True)
    RunFolder(out / run.id).save_run(run)
    return out / run.id

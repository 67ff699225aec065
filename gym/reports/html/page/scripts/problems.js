// What went wrong, grouped by the criterion, check or fault behind it.

function findProblems() {
  const groups = [];
  for (const [title, all] of groupBy(results, (result) => result.title)) {
    const cases = all.filter(({ finding }) => finding.outcome === "unmet");
    const tone = cases.some((it) => it.tone === "failed") ? "failed" : "advisory";
    const critical = cases.some(({ finding }) => finding.severity === "critical");
    if (cases.length) groups.push({ title, tone, critical, cases, total: all.length });
  }
  const unexplained = conversations.filter(
    ({ status, findings }) => status !== "passed" && !findings.some((finding) => toneOf(finding) === "failed"),
  );
  for (const [title, affected] of groupBy(unexplained, causeOf)) {
    const cases = affected.map((conversation) => ({ conversation }));
    groups.push({ title, tone: affected[0].status, critical: false, cases, total: conversations.length });
  }
  for (const group of groups)
    group.excused = group.tone === "failed" && group.cases.every((it) => excused(it.conversation));
  const rank = (group) =>
    ["failed", "inconclusive", "excused", "advisory"].indexOf(group.excused ? "excused" : group.tone);
  return groups.sort((a, b) => rank(a) - rank(b) || b.critical - a.critical || b.cases.length - a.cases.length);
}

function causeOf({ cause, ended, reason, findings }) {
  if (cause === "undecided") {
    const undecided = findings.find((finding) => finding.outcome === "unknown" && finding.severity !== "advisory");
    return `Undecided: ${titleOf(undecided)}`;
  }
  return endings[ended].ordinary ? reason : endings[ended].label;
}

const problems = findProblems();

/** The first of a scenario's trials with this problem stands for the rest. */
function problemCase([{ conversation, finding, tone }, ...others]) {
  const trials = others.length ? `${number(others.length + 1)} trials` : `trial ${conversation.trial}`;
  return el(
    ".case",
    el(
      "a",
      { href: linkTo(conversation) },
      el(".name", said(nameOf(conversation.scenario))),
      el("small", [repeated && trials, excused(conversation) && "not blocking"].filter(Boolean).join(", ")),
    ),
    el(
      "",
      el("p", said((finding ?? conversation).reason)),
      finding?.evidence.slice(0, 1).map((it) => quoteLink(conversation, it, tone)),
    ),
  );
}

function problemGroup({ title, tone, critical, excused: forgiven, cases, total }, index) {
  return el(
    "details.problem",
    { open: index < 4 },
    el(
      "summary",
      dot(tone),
      el(
        "span.title",
        said(title),
        critical && tag("critical", "failed"),
        tone !== "failed" && tag(tone, tone),
        forgiven && tag("not blocking"),
      ),
      el("span.count", el("b", number(cases.length)), ` of ${number(total)}`),
      el("span.meter", el(`i.${tone}`, { style: `width: ${(100 * cases.length) / total}%` })),
      icon("right"),
    ),
    paged(".cases", [...groupBy(cases, (it) => it.conversation.scenario).values()], problemCase, 3, 20),
  );
}

function problemsSection() {
  return (
    problems.length &&
    section("What went wrong", plural(problems.length, "problem"), paged(".card", problems, problemGroup, 10, 50))
  );
}

// What went wrong, grouped by the criterion, check or fault behind it.

function findProblems() {
  const groups = [];
  for (const [title, all] of groupBy(results, (result) => result.title)) {
    const occurrences = all.filter(({ finding }) => finding.outcome === "unmet");
    const tone = occurrences.some((result) => result.tone === "failed") ? "failed" : "advisory";
    const critical = occurrences.some(({ finding }) => finding.severity === "critical");
    if (occurrences.length) groups.push({ title, tone, critical, occurrences, total: all.length });
  }
  const unexplained = conversations.filter(
    ({ status, findings }) => status !== "passed" && !findings.some((finding) => toneOf(finding) === "failed"),
  );
  for (const [title, affected] of groupBy(unexplained, causeOf)) {
    const occurrences = affected.map((conversation) => ({ conversation }));
    groups.push({ title, tone: affected[0].status, critical: false, occurrences, total: conversations.length });
  }
  for (const group of groups)
    group.excused = group.tone === "failed" && group.occurrences.every(({ conversation }) => excused(conversation));
  const rank = (group) =>
    ["failed", "inconclusive", "excused", "advisory"].indexOf(group.excused ? "excused" : group.tone);
  return groups.sort(
    (a, b) => rank(a) - rank(b) || b.critical - a.critical || b.occurrences.length - a.occurrences.length,
  );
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
function problemExample([{ conversation, finding, tone }, ...others]) {
  const trials = others.length ? `${number(others.length + 1)} trials` : `trial ${conversation.trial}`;
  return el(
    ".example",
    el(
      "a",
      { href: linkTo(conversation) },
      el(".name", said(nameOf(conversation.scenario))),
      el("small", [repeated && trials, excused(conversation) && "not blocking"].filter(Boolean).join(", ")),
    ),
    el(
      "",
      el("p", said((finding ?? conversation).reason)),
      finding?.evidence.slice(0, 1).map((evidence) => quoteLink(conversation, evidence, tone)),
    ),
  );
}

function problemGroup({ title, tone, critical, excused: notBlocking, occurrences, total }, index) {
  const byScenario = groupBy(occurrences, ({ conversation }) => conversation.scenario);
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
        notBlocking && tag("not blocking"),
      ),
      el("span.count", el("b", number(occurrences.length)), ` of ${number(total)}`),
      el("span.meter", el(`i.${tone}`, { style: `width: ${(100 * occurrences.length) / total}%` })),
      icon("right"),
    ),
    paged(".examples", [...byScenario.values()], problemExample, 3, 20),
  );
}

function problemsSection() {
  return (
    problems.length &&
    section("What went wrong", plural(problems.length, "problem"), paged(".card", problems, problemGroup, 10, 50))
  );
}

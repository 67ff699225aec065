// How each scenario stands over its trials and against the baseline, and the baseline's conversation beside today's.

const CHANGE_TONES = { regressed: "failed", undecided: "inconclusive", flaky: "inconclusive", fixed: "passed" };

function changeTag(scenario) {
  const standing = standings.get(scenario);
  const change = standing?.change ?? (standing?.flaky && "flaky");
  return change && change !== "unchanged" && tag(spaced(change), CHANGE_TONES[change]);
}

function standingRow({ scenario, line, rate }) {
  const [worst] = trialsOf.get(scenario) ?? [];
  return el(
    "a.change",
    { href: worst && linkTo(worst) },
    el("span.name", said(nameOf(scenario))),
    el("span", changeTag(scenario)),
    el("p", said(line)),
    el("span.count", { title: "Pass rate, with its 95% interval" }, repeated && rate),
  );
}

function standingsSection() {
  const notable = facts.standings.filter(({ change, flaky }) => flaky || (change && change !== "unchanged"));
  const body = notable.length ? paged(".card", notable, standingRow, 6) : el("p.card.empty", "Nothing changed.");
  if (run.baseline) return section("Baseline", phrases.baseline, body);
  return notable.length && section("Flaky scenarios", "They both passed and failed", body);
}

function beforeColumn({ scenario }) {
  const info = scenarios.get(scenario);
  const before = info && attachment("before", info, keepDigits);
  if (!before) return null;
  const { verdict, transcript } = before;
  const heading = el("span", "Before ", el("small", said(run.baseline.agent ?? `run ${info.before.run}`)));
  return el(".before", panel([heading, tag(verdict.status, verdict.status)], chat(verdict, transcript)));
}

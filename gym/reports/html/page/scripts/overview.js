// The page that opens first: the result in a line, the figures, then what went wrong.

const ungraded = conversations.length > 0 && conversations.every(unchecked);

function headline() {
  const all = plural(conversations.length, "conversation");
  const failed = countOf("failed");
  const inconclusive = countOf("inconclusive");
  if (phrases.result === "cancelled") return `Cancelled, with ${number(failed + countOf("passed"))} of ${all} decided`;
  if (failed) {
    const noneBlock = conversations.filter(excused).length === failed;
    return `${number(failed)} of ${all} failed${noneBlock ? ", none blocking" : ""}`;
  }
  if (inconclusive) return `${number(inconclusive)} of ${all} ${inconclusive === 1 ? "was" : "were"} inconclusive`;
  if (run.status !== "passed") return `The run is ${run.status}, after ${all}`;
  if (ungraded) return `${all}, with nothing checked`;
  return conversations.length === 1 ? "The conversation passed" : `All ${all} passed`;
}

function runFacts() {
  const models = Object.entries(run.models).map(([role, name]) => `${role} ${name}`);
  const how = [run.protocol, run.mode === "voice" && "voice"].filter(Boolean).join(", ");
  const items = [
    !ungraded && phrases.counts,
    when(run.started),
    run.agent && `${run.agent}${how && ` (${how})`}`,
    ...models,
    run.commit && `commit ${run.commit.slice(0, 8)}`,
  ];
  return el(
    ".meta",
    items.filter(Boolean).map((item) => el("span", said(item))),
  );
}

function passRateNote() {
  const depth = run.pass_k.length;
  if (ungraded) return "Nothing was checked";
  const extra = conversations.filter(
    ({ scenario, trial }) => trial > (scenarios.get(scenario)?.repeat ?? Infinity),
  ).length;
  if (extra) return `Without ${plural(extra, "extra trial")}`;
  if (depth < 2) return "Of those that passed or failed";
  return el("abbr", { title: phrases.passK }, `${percent(run.pass_k.at(-1))} pass ${depth} in a row`);
}

function stats() {
  const stat = (name, value, detail) => el(".stat", el("span", name), el("b", value), el("small", detail));
  const { pass_rate: rate, latency_p50: median, latency_p95: slow } = pastRuns.at(-1);
  const { requests, input_tokens: read, output_tokens: written } = run.usage;
  const tokens = requests ? `${number(read + written)} tokens, ${plural(requests, "call")}` : "No model calls";
  return el(
    ".card.stats",
    stat("Pass rate", rate == null || ungraded ? "–" : percent(rate), passRateNote()),
    stat(
      "Agent latency",
      median == null ? "–" : seconds(median),
      median == null ? "Not measured" : `Median; p95 ${seconds(slow)}`,
    ),
    stat("Model cost", run.usage.cost == null ? "Unknown" : dollars(run.usage.cost), tokens),
    stat("Run time", seconds(run.duration), plural(trialsOf.size, "scenario")),
  );
}

function overview() {
  const share = (status) =>
    countOf(status) && el(`i.${status}`, { style: `flex: ${countOf(status)}`, title: `${countOf(status)} ${status}` });
  return [
    el(
      "header.headline",
      el("h1", headline()),
      runFacts(),
      !ungraded && el(".split", STATUSES.map(share)),
      phrases.decline && el("p.note.failed", phrases.decline),
      paged(".notes", phrases.caveats, (caveat) => el("p.note.inconclusive", said(caveat)), 3),
      stats(),
    ),
    problemsSection(),
    standingsSection(),
    gridSection(),
    trendsSection(),
    el("footer.meta", `Run ${run.id}`),
  ];
}

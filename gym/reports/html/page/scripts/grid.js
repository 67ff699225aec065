// The scenario × criterion grid. A page has columns only for what its own scenarios are held to.

const GRID_ROWS = 15;

function gridCell(cell = []) {
  if (!cell.length) return el("td");
  const worst = cell.reduce((a, b) => (byTone(b.tone, a.tone) < 0 ? b : a));
  const met = cell.filter(({ finding }) => finding.outcome === "met").length;
  const href = linkTo(worst.conversation, { turn: worst.finding.evidence[0]?.turn });
  const label = `${TONES[worst.tone]}: ${worst.finding.reason}`;
  return el(
    "td",
    el(
      `a.cell.${worst.tone}`,
      { href, title: label, "aria-label": label },
      icon(worst.tone),
      cell.length > 1 && `${met}/${cell.length}`,
    ),
  );
}

function gridTable(ids, resultsOf) {
  const shown = ids.flatMap((id) => resultsOf.get(id) ?? []).sort((a, b) => byTone(a.tone, b.tone));
  const columns = [...new Set(shown.map((result) => result.title))];
  const gridRow = (id) => {
    const trials = trialsOf.get(id);
    const cells = groupBy(resultsOf.get(id) ?? [], (result) => result.title);
    const passes =
      repeated && el("small", { title: standings.get(id)?.rate }, `${countOf("passed", trials)}/${trials.length}`);
    const link = el("a", { href: linkTo(trials[0]) }, dot(trials[0].status), el("span.name", said(nameOf(id))), passes);
    return el(
      "tr",
      el("th", { scope: "row" }, link),
      columns.map((title) => gridCell(cells.get(title))),
    );
  };
  const heads = columns.map((title) => el("th", { scope: "col", title }, el("span", { dir: "auto" }, title)));
  return el("table.grid", el("thead", el("tr", el("th", "Scenario"), heads)), el("tbody", ids.map(gridRow)));
}

function gridSection() {
  const ids = [...trialsOf.keys()];
  const resultsOf = groupBy(results, (result) => result.conversation.scenario);
  const pager = el(".pager");
  const table = el(".card.scrolls");
  function show(from) {
    const to = Math.min(from + GRID_ROWS, ids.length);
    replace(table, gridTable(ids.slice(from, to), resultsOf));
    if (ids.length <= GRID_ROWS) return;
    replace(
      pager,
      `${number(from + 1)}–${number(to)} of ${number(ids.length)}`,
      iconButton("left", "Previous scenarios", () => show(from - GRID_ROWS), from === 0),
      iconButton("right", "Next scenarios", () => show(to), to === ids.length),
    );
  }
  show(0);
  const used = Object.keys(TONES).filter((tone) => results.some((result) => result.tone === tone));
  const legend = el(
    ".legend",
    used.map((tone) => el("span", dot(tone, TONES[tone]), TONES[tone])),
  );
  return results.length && section("Scenarios by criterion", pager, table, legend);
}

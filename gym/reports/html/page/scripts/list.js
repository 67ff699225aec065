// The side bar: search, filters and the list of conversations.

const PAGE = 100;
const searchTexts = new Map();
let listed = conversations;

function searchText(conversation) {
  if (!searchTexts.has(conversation)) {
    const { scenario, reason, findings } = conversation;
    const turns = attachment("transcript", conversation)?.turns ?? [];
    const texts = [
      scenario,
      nameOf(scenario),
      reason,
      ...findings.map((finding) => `${finding.text} ${finding.reason}`),
    ];
    searchTexts.set(conversation, fold([...texts, ...turns.map((turn) => turn.text)].join(" ")));
  }
  return searchTexts.get(conversation);
}

function matching({ q = "", tag: wanted, problem }) {
  const words = fold(q).split(" ").filter(Boolean);
  const chosen = problems.find(({ title }) => title === problem);
  const affected = new Set(chosen?.occurrences.map(({ conversation }) => conversation));
  return conversations.filter(
    (conversation) =>
      (!problem || affected.has(conversation)) &&
      (!wanted || scenarios.get(conversation.scenario)?.tags.includes(wanted)) &&
      words.every((word) => searchText(conversation).includes(word)),
  );
}

const searchBox = el("input", {
  type: "search",
  placeholder: "Search what was said",
  "aria-label": "Search",
  oninput: () => setFilters({ q: searchBox.value }),
});
const filterBar = el(".filters");
const rows = el(".rows");
const overviewLink = el("a.home", icon("overview"), "Overview");
const sideBar = el(
  "nav",
  { "aria-label": "Conversations" },
  overviewLink,
  el("label.search", icon("search"), searchBox, el("kbd", "/")),
  filterBar,
  rows,
);

function statusFilter(status, found, chosen) {
  const count = number(status ? countOf(status, found) : found.length);
  const state = { id: `filter-${status ?? "all"}`, "aria-pressed": String(status === chosen) };
  return el("button", state, { onclick: () => setFilters({ status }) }, status ? dot(status) : "All ", count);
}

function choice(name, label, options, chosen = "") {
  const option = (value) => el("option", { value, selected: value === chosen }, value || label);
  const onchange = (event) => setFilters({ [name]: event.target.value });
  return (
    options.length &&
    el("select", { id: `filter-${name}`, "aria-label": label, onchange }, ["", ...options].map(option))
  );
}

function row(conversation) {
  const { scenario, trial, status, reason, findings } = conversation;
  const unmet = findings.find((finding) => toneOf(finding) === "failed");
  return el(
    "a.row",
    { href: linkTo(conversation), "data-index": conversation.index },
    dot(status),
    el("span.name", said(nameOf(scenario))),
    el("small", repeated && `#${trial}`),
    status !== "passed" && el("span.why", said(unmet?.kind === "criterion" ? unmet.reason : (unmet?.text ?? reason))),
  );
}

function drawList(filters) {
  const found = matching(filters);
  const focused = document.activeElement.id;
  const tags = [...new Set(run.scenarios.flatMap((scenario) => scenario.tags))].sort();
  listed = found.filter((conversation) => !filters.status || conversation.status === filters.status);
  searchBox.value = filters.q ?? "";
  overviewLink.href = linkTo(null);
  replace(
    filterBar,
    el(
      ".segments",
      [undefined, ...STATUSES].map((status) => statusFilter(status, found, filters.status)),
    ),
    choice(
      "problem",
      "Any problem",
      problems.map((problem) => problem.title),
      filters.problem,
    ),
    choice("tag", "Any tag", tags, filters.tag),
  );
  if (focused) document.getElementById(focused)?.focus();
  const clear = () => setFilters(Object.fromEntries(FILTERS.map((name) => [name, ""])));
  const nothing = el(".empty", el("p", "No conversation matches."), el("button", { onclick: clear }, "Clear filters"));
  replace(rows, listed.length ? paged("", listed, row, PAGE) : nothing);
}

function markInList(conversation) {
  sideBar.querySelector("[aria-current]")?.removeAttribute("aria-current");
  while (listed.indexOf(conversation) >= rows.querySelectorAll(".row").length) rows.querySelector(".more").click();
  const current = conversation ? rows.querySelector(`[data-index="${conversation.index}"]`) : overviewLink;
  current?.setAttribute("aria-current", "page");
  if (conversation) current?.scrollIntoView({ block: "nearest" });
}

/** The conversation this many places further down the list. */
const neighbour = (step) => listed[listed.indexOf(openConversation()) + step];

function move(step) {
  if (neighbour(step)) location.hash = linkTo(neighbour(step));
}

// The frame around the views: top bar, theme, keys, and drawing what the address asks for.

const main = el("main", { tabindex: -1 });
const drawn = { filters: null, view: null };

function render() {
  const state = route();
  const conversation = openConversation();
  const filters = JSON.stringify(FILTERS.map((name) => state[name]));
  if (filters !== drawn.filters) drawList(state);
  if (conversation !== drawn.view) {
    document.body.classList.toggle("reading", Boolean(conversation));
    const subject = conversation ? nameOf(conversation.scenario) : `${phrases.result}: ${run.name ?? run.id}`;
    document.title = `${subject} · Conversation Gym`;
    replace(main, el(".page", conversation ? conversationView(conversation) : overview()));
    main.scrollTo(0, 0);
    scrollTo(0, 0);
    if (document.activeElement === document.body) main.focus({ preventScroll: true });
  }
  markInList(conversation);
  if (conversation && state.turn && filters === (drawn.filters ?? filters)) showTurn(state.turn, conversation);
  Object.assign(drawn, { filters, view: conversation });
}

function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
}

function switchTheme() {
  setTheme(document.documentElement.dataset.theme === "dark" ? "light" : "dark");
  remembered.write("theme", document.documentElement.dataset.theme);
}

function nextQuote() {
  const quoted = [...main.querySelectorAll(".now .turn:has(mark)")];
  const next = quoted[(quoted.indexOf(main.querySelector(".followed")) + 1) % quoted.length];
  if (next) showTurn(next.dataset.turn, openConversation());
}

const KEYS = {
  j: ["Next conversation", () => move(1)],
  k: ["Previous conversation", () => move(-1)],
  o: ["Overview", () => (location.hash = linkTo(null))],
  "/": ["Search", () => searchBox.select()],
  q: ["Next quote", nextQuote],
  p: ["Play or pause", () => main.querySelector("button.play")?.click()],
  t: ["Light or dark", switchTheme],
  "?": ["These keys", () => keyHelp.showModal()],
};

const keyHelp = el(
  "dialog.card",
  { onclick: () => keyHelp.close(), "aria-label": "Keys" },
  el("h2.card-head", "Keys"),
  el(
    "dl.fields",
    Object.entries(KEYS).map(([key, [what]]) => [el("dt", el("kbd", key)), el("dd", what)]),
  ),
);

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target === searchBox && ["Enter", "Escape"].includes(event.key)) {
    event.preventDefault();
    main.focus();
    if (event.key === "Enter" && listed.length) location.hash = linkTo(listed[0]);
  } else if (KEYS[event.key] && !event.target.matches("input, select")) {
    event.preventDefault();
    KEYS[event.key][1]();
  }
}

const topBar = el(
  "header.top",
  el("a.brand", { href: "#" }, el("span.logo", icon("logo")), el("span", "Conversation Gym")),
  el("span.name", said(run.name ?? run.id)),
  tag(phrases.result, run.status),
  el(
    ".actions",
    saveButton,
    iconButton("search", "Find a conversation", () => searchBox.focus()),
    iconButton("keys", "Keys (?)", KEYS["?"][1]),
    iconButton("theme", "Light or dark (t)", switchTheme),
  ),
);

setTheme(remembered.read("theme") ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light"));
showLabelCount();
document.body.append(topBar, sideBar, main, keyHelp);
addEventListener("hashchange", render);
addEventListener("keydown", onKey);
render();

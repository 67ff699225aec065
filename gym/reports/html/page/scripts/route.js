// The address holds what is open and how the list is filtered, so every view has a link.

const FILTERS = ["q", "status", "tag", "problem"];

const route = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const toHash = (state) => `#${new URLSearchParams(Object.entries(state).filter(([, value]) => value))}`;
const placeOf = (conversation) => ({ scenario: conversation.scenario, trial: conversation.trial });

/** A link to a conversation, or with none to the overview. It keeps the filters. */
function linkTo(conversation, extra) {
  const filters = Object.entries(route()).filter(([name]) => FILTERS.includes(name));
  return toHash({ ...(conversation && placeOf(conversation)), ...Object.fromEntries(filters), ...extra });
}

/** Change the filters without adding to the browser's history. */
function setFilters(changes) {
  history.replaceState(null, "", toHash({ ...route(), ...changes }));
  render();
}

function openConversation() {
  const { scenario, trial } = route();
  return trialsOf.get(scenario)?.find((conversation) => !trial || conversation.trial === Number(trial));
}

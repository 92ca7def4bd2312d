// The report's list of examples, and its controls. The address keeps their state for Back and reload.
const PAGE = 50;
const STEPS = { ArrowUp: -1, ArrowDown: 1 };
let matches = []; // the numbers of the questions that the filter and the search leave
let position = 0; // of the open one among them

const pageStart = () => position - (position % PAGE);
const openButton = () => byId("list").children[position % PAGE];

function findMatches() {
  const query = byId("search").value;
  const passes = filterOf(byId("filter").selectedOptions[0]);
  const hits = search(questions, query);
  matches = hits.filter((number) => passes(questions[number].answers));

  const hidden = query.trim() ? hits.length - matches.length : 0;
  const hidesId = hidden && hasId(questions[hits[0]], query) && matches[0] !== hits[0];
  const what = hidesId ? "the question with this id" : `${hidden} ${hidden === 1 ? "match" : "matches"}`;
  byId("hidden-hits").hidden = !hidden;
  byId("hidden-hits").firstElementChild.textContent = hidden ? `The filter hides ${what}.` : "";
}

function listButton(number, at) {
  const { question, answers } = questions[number];
  const kinds = answers.map(({ kind }, model) => (answers.length > 1 ? `${"AB"[model]}: ${kind}` : kind));
  const button = element("button", { tabIndex: -1 }, question, element("span", { className: "note" }, kinds.join(" · ")));
  button.onclick = async () => {
    button.focus({ preventScroll: true }); // Safari does not, and the arrow keys need it
    await openAt(at);
    revealExample();
  };
  return button;
}

function drawList() {
  const first = pageStart();
  const numbers = matches.slice(first, first + PAGE);
  byId("list").replaceChildren(...numbers.map((number, i) => listButton(number, first + i)));
  byId("count").textContent = numbers.length ? `${first + 1}–${first + numbers.length} of ${matches.length}` : "none";
  byId("previous").disabled = first === 0;
  byId("next").disabled = first + PAGE >= matches.length;
}

// Tab stops only at the open example's button; the arrow keys reach the others.
function markOpenButton() {
  const list = byId("list");
  for (const button of list.children) {
    button.ariaCurrent = button === openButton() ? "true" : null;
    button.tabIndex = button === openButton() ? 0 : -1;
  }
  const [box, own] = [list, openButton() ?? list].map((node) => node.getBoundingClientRect());
  list.scrollTop += Math.min(0, own.top - box.top) || Math.max(0, own.bottom - box.bottom);
}

async function openAt(wanted, { newMatches = false } = {}) {
  const pageBefore = pageStart();
  position = Math.max(0, Math.min(wanted, matches.length - 1));
  if (newMatches || pageStart() !== pageBefore) drawList();
  markOpenButton();
  const number = matches[position];
  const view = number === undefined ? [] : [backButton(), ...(await exampleView(number))];
  if (number !== matches[position]) return; // another was opened meanwhile
  byId("detail").replaceChildren(...view);
  showAnswers(byId("detail"));
  saveState();
}

// On a phone the example lies below the list, and this leads back.
function backButton() {
  const onclick = () => {
    byId("chooser").scrollIntoView();
    openButton().focus();
  };
  return element("button", { id: "to-list", onclick }, "↑ Back to the list");
}

function revealExample() {
  const { top } = byId("detail").getBoundingClientRect();
  const isBelowList = top >= byId("list").getBoundingClientRect().bottom;
  if (isBelowList || top < 0 || top > innerHeight / 2) byId("detail").scrollIntoView();
}

function step(event) {
  const isPlain = !(event.altKey || event.ctrlKey || event.metaKey || event.shiftKey || event.isComposing);
  if (!(event.key in STEPS) || !isPlain || event.target === byId("filter")) return;
  event.preventDefault();
  openAt(position + STEPS[event.key]);
  if (event.target !== byId("search")) openButton()?.focus();
}

function refresh(at = 0) {
  findMatches();
  openAt(at, { newMatches: true });
}

function saveState() {
  const state = new URLSearchParams({ show: byId("filter").value, search: byId("search").value, at: position });
  history.replaceState(null, "", `#${state}`);
}

function restoreState() {
  const state = new URLSearchParams(location.hash.slice(1));
  const option = [...byId("filter").options].find(({ value }) => value === state.get("show"));
  if (option) option.selected = true;
  byId("search").value = state.get("search") ?? "";
  refresh(parseInt(state.get("at")) || 0);
}

byId("filter").onchange = byId("search").oninput = () => refresh();
byId("show-all").onclick = () => {
  byId("filter").value = "all";
  refresh();
  openButton().focus();
};
byId("previous").onclick = () => openAt(pageStart() - PAGE);
byId("next").onclick = () => openAt(pageStart() + PAGE);
byId("chooser").onkeydown = step;
onhashchange = restoreState;
// A page that Back finds in memory keeps its list, but has had its controls reset.
onpageshow = ({ persisted }) => persisted && restoreState();
restoreState();

// The keyboard, and the help that is made from the same table.

function toggleTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
  redraw();
}

function goToCause() {
  const { cause } = selectedEvent();
  go(cause ? atEvent(cause) : { view: "events" }, { isSmall: !cause });
}

function goToResults() {
  go({ view: "search" });
  views.get("search").focusFirst();
}

const showHelp = () => byId("help").showModal();

/** Keys, what they do, and the action, which gets the index of the key that was pressed. */
const KEYS = [
  ["123456", "Request, diff, tokens, events, search, actions", (index) => go({ view: [...views.keys()][index] })],
  ["jk", "Next or previous request, event, result or action", (index) => views.get(place.view).step(index ? -1 : 1)],
  ["np", "Next or previous turn", (index) => stepTurn(index ? -1 : 1)],
  ["c", "Back along the causes: result, call, reply, request, prompt", goToCause],
  ["G", "Follow the newest", () => go(at(NEWEST))],
  ["+-", "Zoom the timeline (or the wheel)", (index) => timeline.zoom(index ? 2 : 0.5)],
  ["hl", "Pan the timeline (or drag it)", (index) => timeline.pan(index ? 0.25 : -0.25)],
  ["0", "The whole timeline", () => timeline.frame(0, timeline.end)],
  ["z", "Fold or unfold the timeline", () => timeline.toggle()],
  ["/", "Search; Enter goes to the results", () => byId("query").select()],
  ["t", "Light or dark", toggleTheme],
  ["?", "This help; Esc closes it", showHelp],
];

function onKey(press) {
  if (press.ctrlKey || press.metaKey || press.altKey || byId("help").open) return;
  const act = press.target instanceof HTMLInputElement ? actionInField(press) : actionOnPage(press);
  if (!act) return;
  press.preventDefault();
  act();
}

function actionInField({ key, target }) {
  if (key === "Escape") return () => target.blur();
  return key === "Enter" && target === byId("query") ? goToResults : null;
}

function actionOnPage({ key }) {
  const [keys, , act] = KEYS.find(([keys]) => [...keys].includes(key)) ?? [];
  return act && (() => act(keys.indexOf(key)));
}

function fillHelp() {
  const row = ([keys, words]) => el("tr", el("td", [...keys].flatMap((key) => [el("kbd", key), " "])), el("td", words));
  const rest = el("p.dim", "Tab reaches every link and box, Enter opens it, and the arrows scroll.");
  const close = el("button", { onclick: () => byId("help").close() }, "Close");
  byId("help").append(el("h3", "Keys"), el("table", KEYS.map(row)), rest, close);
}

// The keyboard, and the help that is made from the same table.

function toggleTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
  redraw();
}

function goToCause() {
  const cause = eventAt(place.event)?.cause;
  if (cause) go(atEvent(cause));
}

function goToNewest() {
  go({ request: 0, against: 0, event: 0 });
  chat.list.toEnd();
}

function goToResults() {
  go({ view: "search" });
  views.get("search").step(1);
}

const showHelp = () => byId("help").showModal();

/** Keys, what they do, and the action, which gets the index of the key that was pressed. */
const KEYS = [
  ["12345", "Request, diff, tokens, events, search", (index) => go({ view: [...views.keys()][index] })],
  ["jk", "Next or previous request, event or result", (index) => views.get(place.view).step(index ? -1 : 1)],
  ["np", "Next or previous turn", (index) => chat.stepTurn(index ? -1 : 1)],
  ["c", "The event's cause", goToCause],
  ["G", "Follow the newest", goToNewest],
  ["+-", "Zoom the timeline (or the wheel)", (index) => timeline.zoom(index ? 2 : 0.5)],
  ["hl", "Pan the timeline (or drag it)", (index) => timeline.pan(index ? 0.25 : -0.25)],
  ["0", "The whole timeline", () => timeline.frame(0, timeline.end)],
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

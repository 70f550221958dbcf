// Where the reader is. One event is selected, and the turn, the request and the row of the
// conversation all follow from it. The URL's hash holds it, so links, reloads and Back all work.

const NEWEST = "newest";
const URL_DELAY_MS = 150;

/** Each has a `title`, `show(root)` and `step(by)`. `show` is also called when the log has grown. */
const views = new Map();
let place = {};
let urlTimer = 0;

function readPlace() {
  const hash = new URLSearchParams(location.hash.slice(1));
  const number = (name) => Math.max(0, parseInt(hash.get(name), 10) || 0);
  const named = eventAt(number("event"))?.seq ?? session.requests.get(number("request"))?.seq;
  const first = session.isRunning || hash.get("event") === NEWEST ? NEWEST : (session.turns[0]?.seq ?? 1);
  place = {
    view: views.has(hash.get("view")) ? hash.get("view") : "request",
    event: named ?? first,
    item: number("item"), // Which row of the conversation, if the event has several.
    against: number("against"),
    ...Object.fromEntries(["q", "hit", "zoom", "timeline", "open"].map((name) => [name, hash.get(name) ?? ""])),
  };
}

function hashFor(change = {}) {
  return `#${new URLSearchParams(Object.entries({ ...place, ...change }).filter(([, value]) => value))}`;
}

function writePlace() {
  clearTimeout(urlTimer);
  history.replaceState(null, "", hashFor());
}

/** For a change that comes many times a second. Browsers limit how often a page may set its URL. */
function adjustPlace(change) {
  Object.assign(place, change);
  clearTimeout(urlTimer);
  urlTimer = setTimeout(writePlace, URL_DELAY_MS);
}

/** A small move, such as a step in a list, leaves no entry in the history. */
function go(change, { isSmall = false, block } = {}) {
  if (!isSmall) {
    writePlace();
    history.pushState(null, "", hashFor(change));
  }
  place = { ...place, ...change };
  if ("event" in change) timeline.reveal(selectedEvent());
  writePlace();
  showPlace(block);
}

/** The reader has begun on what is shown, so a live page must stop following the newest. */
function holdPlace() {
  if (place.event !== NEWEST) return;
  const seq = (place.view !== "events" && currentRequest()?.seq) || session.events.length;
  go(at(seq), { isSmall: true, block: "none" });
}

function link(name, change, ...children) {
  function onclick(click) {
    click.stopPropagation();
    if (click.ctrlKey || click.metaKey || click.shiftKey) return;
    click.preventDefault();
    go(change);
  }
  // The rest of the place may have changed since the link was made.
  const onpointerenter = ({ target }) => (target.href = hashFor(change));
  return el(name, { href: hashFor(change), onclick, onpointerenter }, ...children);
}

const at = (event) => ({ event, item: 0, against: 0 });
const atEvent = (seq) => ({ ...at(seq), view: "events" });
const atItem = (item) => ({ ...at(item.result?.seq ?? item.seq), item: item.number });
const atRequest = (n, view = "request") => ({ ...at(session.requests.get(n).seq), view });

const NO_EVENT = { seq: 0, at: 0, time: 0, actor: "", agent: 0, fields: { type: "no event yet" } };
const selectedEvent = () => (place.event === NEWEST ? session.events.at(-1) : eventAt(place.event)) ?? NO_EVENT;

/** A typed line belongs where it was taken up, which may be turns after it was queued. */
const shownEvent = () => selectedEvent().shownAt ?? selectedEvent();
const currentAgent = () => (place.event === NEWEST ? 0 : shownEvent().agent);

/** The one that the selection names, or else the nearest in its turn. */
function currentRequest() {
  if (place.event === NEWEST) return session.requests.get(session.requests.size);
  const { seq, agent, fields } = shownEvent();
  const named = session.requests.get(fields.request ?? callItems.get(fields.call)?.request);
  if (named) return named;
  const own = agentNumbered(agent).requests;
  const index = bisect(own, seq, (request) => request.seq);
  const [before, after] = [own[index - 1], own[index]];
  const turnOf = (number) => bisect(session.turns, number + 1, (turn) => turn.seq);
  const isNear = (request) => request && turnOf(request.seq) === turnOf(seq);
  const isAsking = ["model_asked", "command_issued"].includes(fields.type);
  return (isAsking ? [after, before] : [before, after]).find(isNear) ?? before ?? after;
}

/** The row of the conversation. */
function currentItem() {
  if (session.chat[place.item - 1]) return session.chat[place.item - 1];
  const { seq, agent, fields } = shownEvent();
  const items = agentNumbered(agent).chat;
  const index = bisect(items, seq, (item) => item.seq);
  if (items[index]?.seq === seq) return items[index];
  return callItems.get(fields.call) ?? session.requests.get(fields.request)?.item ?? items[index - 1] ?? items[0];
}

function stepRequest(by) {
  const n = (currentRequest()?.n ?? 0) + by;
  if (session.requests.has(n)) go(atRequest(n, place.view), { isSmall: true });
}

function stepTurn(by) {
  const turns = agentNumbered(0).chat.filter((item) => item.kind === "turn");
  const number = place.event === NEWEST ? Infinity : (currentItem()?.number ?? 0);
  const current = turns.findLastIndex((turn) => turn.number <= number);
  const turn = turns[clamp(current + by, 0, turns.length - 1)];
  if (turn) go(atItem(turn), { isSmall: true, block: "start" });
}

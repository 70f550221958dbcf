// Starts the page, and follows the server if there is one.

function showHeader(status) {
  const requests = [...session.requests.values()];
  const sum = (pick) => requests.reduce((total, request) => total + (pick(request) ?? 0), 0);
  const [input, cost] = [sum((each) => each.usage?.input_tokens), sum((each) => each.cost_usd)];
  const totals = [
    counted(session.turns.length, "turn"),
    counted(requests.length, "request"),
    counted(session.events.length, "event"),
    `${compact(input)} tokens in`,
    `${percent(sum((each) => each.usage?.cached_tokens), input)} cached`,
    ...(cost ? [`${dollars(cost)} spent`] : []),
  ];
  const figure = (words) => el("span", el("b", words.split(" ", 1)), words.slice(words.indexOf(" ")));
  byId("totals").replaceChildren(...totals.map(figure));
  byId("session").textContent = session.id;
  byId("status").textContent = status;
  byId("status").className = `badge ${{ live: "good", disconnected: "bad" }[status] ?? "dim"}`;
  document.title = `troupe ${session.id}`;
}

function showPlace() {
  const before = place;
  readPlace();
  const tab = ([name, { title }]) =>
    Object.assign(link("a", { view: name }, title), { ariaCurrent: name === place.view ? "page" : null });
  byId("tabs").replaceChildren(...[...views].map(tab));
  if (byId("query").value !== place.q) byId("query").value = place.q;
  const event = eventAt(place.event || session.requests.get(place.request)?.last_seq);
  if (!event) chat.list.select(-1);
  else if (before.event !== place.event || before.request !== place.request) {
    timeline.reveal(event);
    chat.select(event.seq);
  }
  redraw();
}

function redraw() {
  timeline.draw();
  views.get(place.view).show(byId("view"));
}

const liveStatus = () => (session.isRunning ? "live" : "not running");

async function nextUpdates() {
  try {
    return await (await fetch(`updates?after=${session.updates}`)).json();
  } catch {
    return null;
  }
}

/** A server that was started again has another address, so there is nothing to retry. */
async function follow() {
  for (let updates; (updates = await nextUpdates()); ) {
    updates.forEach(applyUpdate);
    showHeader(liveStatus());
    chat.grow();
    timeline.draw();
    views.get(place.view).grow?.(byId("view"));
  }
  showHeader("disconnected");
}

function start() {
  const { isLive, updates } = JSON.parse(byId("data").textContent);
  byId("data").remove();
  updates.forEach(applyUpdate);
  showHeader(isLive ? liveStatus() : "");
  fillHelp();
  timeline.fit(); // Its height comes out of the conversation's, so it is set before that scrolls.
  chat.grow(session.isRunning);
  if (!session.isRunning) chat.list.reveal(0, "end");
  showPlace();
  listenToTimeline();
  addEventListener("keydown", onKey);
  addEventListener("popstate", showPlace);
  addEventListener("resize", redraw);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
  byId("query").oninput = ({ target }) => go({ view: "search", q: target.value }, { isSmall: place.view === "search" });
  byId("theme").onclick = toggleTheme;
  byId("show-help").onclick = showHelp;
  if (isLive) follow();
}

start();

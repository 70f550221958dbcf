// Starts the page, and follows the server if there is one.

const RETRY_MS = { first: 250, longest: 5000 };

function showHeader(status) {
  const counts = [[session.turns.length, "turn"], [session.requests.size, "request"]];
  const answered = answeredRequests();
  const totals = [...counts.map((each) => counted(...each).split(" ")), ...(answered.length ? usageFacts(answered) : [])];
  byId("totals").replaceChildren(...totals.map(([figure, words]) => el("span", el("b", figure), ` ${words}`)));
  byId("session").textContent = session.id;
  byId("status").textContent = status;
  byId("status").className = `badge ${{ live: "good", reconnecting: "bad" }[status] ?? "dim"}`;
  byId("problem").textContent = session.problem && `This is not the whole session: ${session.problem}`;
  document.title = `troupe ${session.id}`;
}

/** `block` says where the conversation puts the selected row. */
function showPlace(block) {
  const tabs = byId("tabs");
  if (!tabs.firstChild) tabs.append(...[...views].map(([view, { title }]) => link("a", { view }, title)));
  [...views.keys()].forEach((view, index) => (tabs.children[index].ariaCurrent = view === place.view ? "page" : null));
  if (byId("query").value !== place.q) byId("query").value = place.q;
  timeline.draw(); // Its height comes out of the panes', so it is set before they scroll.
  chat.show(block);
  views.get(place.view).show(byId("view"));
}

function redraw() {
  timeline.draw();
  redrawPlots();
}

const liveStatus = () => (session.isRunning ? "live" : "not running");

async function follow() {
  for (let delayMs = 0; ; ) {
    try {
      // A poll waits for news, so after a failure it could not tell that the server is back.
      if (delayMs) await ask("prose/0");
      else (await ask(`updates?after=${session.updates}`)).forEach(applyUpdate);
      delayMs = 0;
    } catch {
      showHeader("reconnecting");
      delayMs = clamp(delayMs * 2, RETRY_MS.first, RETRY_MS.longest);
      await new Promise((resolve) => setTimeout(resolve, delayMs));
      continue;
    }
    showHeader(liveStatus());
    if (place.event === NEWEST) timeline.reveal(selectedEvent());
    showPlace();
  }
}

function onHistory() {
  clearTimeout(urlTimer);
  readPlace();
  showPlace();
}

function start() {
  const [{ isLive, hasReport }, ...updates] = JSON.parse(byId("data").textContent);
  byId("data").remove();
  byId("to-report").hidden = !hasReport;
  session.isLive = isLive;
  updates.forEach(applyUpdate);
  showHeader(isLive ? liveStatus() : "");
  fillHelp();
  readPlace();
  showPlace();
  listenToTimeline();
  chat.listen();
  addEventListener("keydown", onKey);
  addEventListener("popstate", onHistory);
  addEventListener("resize", redraw);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
  for (const name of ["click", "wheel", "focusin"]) {
    byId("view").addEventListener(name, () => place.view !== "search" && holdPlace(), { passive: true });
  }
  byId("query").oninput = ({ target }) => go({ view: "search", q: target.value, hit: "" }, { isSmall: place.view === "search" });
  byId("theme").onclick = toggleTheme;
  byId("show-help").onclick = showHelp;
  if (isLive) follow();
}

start();

// The results of a search. They grow with the log, and the list keeps its place.

const CONTEXT_CHARS = 30;
const HIT_ROW_PX = 24;

function firstHits(found) {
  const hits = [];
  for (const hit of hitsOf(found)) {
    // The server may be ahead of the page, and have found a piece of a request that is not here yet.
    const isHere = !hit.pieces || [...hit.pieces].some((piece) => piece < session.pieces.length);
    if (isHere && hits.push(hit) === MOST_HITS) break;
  }
  return hits;
}

function placeOfHit({ item, event, part, pieces }) {
  if (item) return atItem(item);
  if (event) return atEvent(event.seq);
  const holding = requestsHolding(pieces);
  const request = holding.find((each) => each.outcome === "ok") ?? holding[0];
  const open = part && !isUnfolded(part.section) ? withSectionToggled(part.section) : place.open;
  return { ...atRequest(request.n), open };
}

function hitRow(hit) {
  const { id, where, text, pieces } = hit;
  const start = Math.max(0, text.search(asRead()) - CONTEXT_CHARS);
  const excerpt = markQuery(el("span.grow", start && "…", text.slice(start, start + 200 + query().length)));
  const holding = pieces && requestsHolding(pieces);
  const requests = holding && `request${holding.length === 1 ? "" : "s"} ${ranges(holding)}`;
  const cells = [el("span.dim.who", { title: where }, where), excerpt, requests && el("span.dim.requests", { title: requests }, requests)];
  const row = link("a.row", { ...placeOfHit(hit), hit: id }, cells);
  // The entry that Back returns to must name this result too.
  row.addEventListener("click", () => (place.hit = id), { capture: true });
  return row;
}

/** The same answer as `troupe audit --grep --ignore-case` gives. */
function sentLine(found) {
  if (found.error) return el("div.sent.bad", `Requests were not searched. ${found.error}`);
  if (!found.isDone) return el("div.sent", "Searching the requests…");
  const all = [...session.requests.values()].filter((request) => request.sent);
  const sent = requestsHolding([...found.pieces.values()].flatMap((pieces) => [...pieces])).filter((request) => request.sent);
  const scope = counted(all.length, "request");
  const unsearched = !session.isLive && "An export cannot search inside images, PDFs or the protocol's syntax; `troupe audit --grep` does.";
  const words = sent.length
    ? `Sent in ${whole(sent.length)} of ${scope}: ${ranges(sent)}.`
    : `${session.problem ? "Unknown: not" : "Not"} found in ${scope}, as literal text in any case, plain or escaped.`;
  return el("div", el("b.sent", words), unsearched && el("div", unsearched));
}

views.set("search", {
  title: "Search",

  show(root) {
    if (!query()) return root.replaceChildren(el("p.empty", "Press / and type."));
    if (this.found?.text !== query()) {
      Object.assign(this, { found: { text: query(), searched: 0, pieces: new Map() }, top: 0, shown: "" });
    }
    this.searchOn(this.found);
    this.draw(root);
  },

  /** One question at a time, until all that the page has is searched. */
  async searchOn(found) {
    if (found.isAsking || (found.isDone && found.searched >= session.pieces.length)) return;
    found.isAsking = true;
    try {
      // A slow search waits for a pause in the typing.
      if (session.isLive) await new Promise((resolve) => setTimeout(resolve, URL_DELAY_MS));
      while (found === this.found && (!found.isDone || found.searched < session.pieces.length)) {
        await searchPieces(found);
        Object.assign(found, { isDone: true, error: "" });
      }
    } catch (error) {
      found.error = error.message;
    }
    found.isAsking = false;
    if (found === this.found && place.view === "search" && query()) this.draw(byId("view"));
  },

  draw(root) {
    const { found } = this;
    const isFresh = !this.list?.root.isConnected;
    const state = JSON.stringify([found.searched, found.isDone, found.error, session.events.length]);
    if (!isFresh && state === this.shown) return this.selectHit("none");
    const hits = firstHits(found);
    const count = `${hits.length === MOST_HITS ? "The first " : ""}${counted(hits.length, "result")}`;
    const head = el("div.head.dim", el("div.count", count), sentLine(found));
    // While an answer streams, rows that are built again could not be clicked.
    const listed = JSON.stringify([found.text, found.searched, session.requests.size, hits.length]);
    if (!isFresh && listed === this.listed) root.firstChild.replaceWith(head);
    else this.listHits(root, head, hits);
    Object.assign(this, { shown: state, listed });
    this.selectHit(isFresh ? undefined : "none");
  },

  listHits(root, head, hits) {
    const { top } = this;
    const hadFocus = this.list?.root.contains(document.activeElement);
    root.replaceChildren(head);
    const list = (this.list = listIn(root, hits, hitRow, HIT_ROW_PX));
    for (const page of list.pages.slice(Math.floor(top / HIT_ROW_PX / PAGE_ROWS)).slice(0, 2)) list.fill(page);
    list.root.scrollTop = top;
    list.root.onscroll = () => list.root.isConnected && (this.top = list.root.scrollTop);
    this.selectHit("none");
    if (hadFocus) (list.node(list.selected) ?? list.root).focus({ preventScroll: true });
  },

  selectHit(block) {
    this.list.select(this.list.rows.findIndex(({ id }) => id === place.hit), block);
  },

  focusFirst() {
    if (query()) this.step(this.list.selected < 0 ? 1 : 0);
  },

  /** Moves the selection to a result, and stays in the list. Enter opens it. */
  step(by) {
    const hit = query() && this.list.rows[clamp(this.list.selected + by, 0, this.list.rows.length - 1)];
    if (!hit) return;
    go({ ...placeOfHit(hit), view: "search", hit: hit.id }, { isSmall: true });
    this.selectHit("nearest");
    this.list.node(this.list.selected)?.focus();
  },
});

// Plain text, in any case, in the conversation, the parts of requests and the events.

const MOST_HITS = 2000;
const CONTEXT_CHARS = 30;

const queryPattern = () => new RegExp(place.q.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i");
const matches = (text) => queryPattern().test(text);

/** Each is a place's name, a title, the text, and where it leads. */
function* searchable() {
  for (const item of session.chat) {
    for (const each of [item, item.result]) {
      if (each?.text) yield [each.kind, item.title, each.text, { event: item.seq }];
    }
  }
  for (const part of session.parts) yield [`request ${part.request}`, part.label, part.text, atRequest(part.request)];
  for (const event of session.events) {
    event.text ??= `${event.fields.type} ${fieldsText(event)}`;
    yield [`event ${event.seq}`, "", event.text, atEvent(event.seq)];
  }
}

function findHits() {
  const [hits, pattern] = [[], queryPattern()];
  for (const [where, title, text, target] of searchable()) {
    const start = text.search(pattern);
    if (start >= 0) hits.push({ where, title, text, target, start });
    if (hits.length === MOST_HITS) break;
  }
  return hits;
}

function hitRow({ where, title, text, target, start }) {
  const stop = start + place.q.length;
  const before = (start > CONTEXT_CHARS ? "…" : "") + text.slice(Math.max(0, start - CONTEXT_CHARS), start);
  const excerpt = el("span.grow", before, el("mark", text.slice(start, stop)), text.slice(stop, stop + 160));
  return link("a.row", target, el("span.dim.who", where), excerpt, title && el("span.dim", title.slice(0, 40)));
}

views.set("search", {
  title: "Search",

  show(root) {
    if (this.list?.root.isConnected && this.query === place.q) return;
    this.query = place.q;
    const hits = place.q ? findHits() : [];
    const count = `${hits.length === MOST_HITS ? "The first " : ""}${counted(hits.length, "result")}`;
    root.replaceChildren(el("div.head.dim", place.q ? count : "Press / and type."));
    this.list = listIn(root, hits, hitRow, 24);
  },

  step(by) {
    this.list.select(clamp(this.list.selected + by, 0, this.list.rows.length - 1));
    this.list.node(this.list.selected)?.focus();
  },
});

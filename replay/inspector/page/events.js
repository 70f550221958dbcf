// The log: one event with its cause and its effects, above the list of all.

const EFFECTS_WITHIN = 200;

function fieldsText({ fields: { type, ...rest } }) {
  return Object.entries(rest).map(([name, value]) => `${name}=${JSON.stringify(value)}`).join(" ");
}

function eventRow(event) {
  const { seq, actor, fields } = event;
  const cells = [el("span.dim.number", `${seq}`), el("span.dim.who", actor), el("span.mono", fields.type)];
  return link("a.row", atEvent(seq), cells, preview(fieldsText(event)));
}

function eventDetail(event) {
  const { type, ...fields } = event.fields;
  const named = (other) => link("a", atEvent(other.seq), `${other.seq} ${other.fields.type}`);
  const cause = eventAt(event.cause);
  const following = session.events.slice(event.seq, event.seq + EFFECTS_WITHIN);
  const effects = following.filter((each) => each.cause === event.seq);
  const facts = `event ${event.seq} · ${agentOf(event)}${event.actor} · ${clock(event.time)}`;
  const request = session.requests.has(fields.request) && requestLink(fields);
  return [
    el("div.line", el("h3", type), el("span.dim.grow", facts), request),
    el("div.dim.cause", cause ? ["Decided because of ", named(cause)] : "Observed, so it has no cause in the log"),
    el("div.dim", effects.flatMap((effect, index) => [index ? ", " : "Led to ", named(effect)])),
    el("pre", Object.keys(fields).length && JSON.stringify(fields, null, 2)),
  ];
}

views.set("events", {
  title: "Events",

  show(root) {
    if (!this.detail?.isConnected) {
      this.detail = el("div.head.event", { tabIndex: 0 });
      root.replaceChildren(this.detail);
      this.list = listIn(root, session.events, eventRow, 24);
    }
    const event = eventAt(place.event);
    const hint = el("p.empty", "Choose an event here or on the timeline, or press j.");
    this.detail.replaceChildren(...(event ? eventDetail(event) : [hint]));
    this.list.select(event ? event.seq - 1 : -1);
  },

  grow() {
    const wasAtEnd = this.list.isAtEnd;
    this.list.grow();
    if (wasAtEnd) this.list.toEnd();
  },

  step(by) {
    go(atEvent(clamp(place.event + by, 1, session.events.length)), { isSmall: true });
  },
});

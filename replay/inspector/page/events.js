// The log: one event with its cause and its effects, above the list of all.

const EFFECTS_WITHIN = 200;
const MOST_LINKS = 10;
const LANDMARKS = {
  tool_started: "call", reply_completed: "reply", request_prepared: "request",
  turn_started: "prompt", command_issued: "command",
};

function fieldsText({ fields: { type, ...rest } }) {
  return Object.entries(rest).map(([name, value]) => `${name}=${JSON.stringify(value)}`).join(" ");
}

function eventRow(event) {
  const { seq, actor, fields } = event;
  const cells = [el("span.dim.number", `${seq}`), el("span.dim.who", actor), el("span.mono", fields.type)];
  return link("a.row", atEvent(seq), cells, preview(fieldsText(event)));
}

/** The nearest of each landmark among an event's causes, back to the prompt. */
function trailOf(event) {
  const trail = [];
  for (let each = eventAt(event.cause); each; each = eventAt(each.cause)) {
    const name = LANDMARKS[each.fields.type];
    if (name) trail.push(link("a", atEvent(each.seq), `${name}${each.agent ? ` of #${each.agent}` : ""}`));
  }
  return trail;
}

function eventDetail(event) {
  const { type, ...fields } = event.fields;
  const named = (other) => link("a", atEvent(other.seq), `${other.seq} ${other.fields.type}`);
  const listed = (start, between, links) => links.flatMap((each, index) => [index ? between : start, each]);
  const [cause, decidedOn] = [eventAt(event.cause), eventAt(event.decidedOn)];
  const following = session.events.slice(event.seq, event.seq + EFFECTS_WITHIN);
  const effects = following.filter((each) => [each.cause, each.decidedOn].includes(event.seq));
  const facts = `event ${event.seq} · ${agentOf(event)}${event.actor} · ${clock(event.time)}`;
  const root = type === "line_submitted" ? "This line is where it began." : "It came from outside, and follows from no other event.";
  const text = el("pre", Object.keys(fields).length && JSON.stringify(fields, null, 2));
  return [
    el("div.line", el("h3", type), el("span.dim.grow", facts), requestLink(fields)),
    el("div.dim.cause", cause ? ["Follows from ", named(cause), " (c)"] : root, decidedOn && decidedOn !== cause && [" · decided on ", named(decidedOn)]),
    el("div.dim.trail", listed("Back to the ", " › ", trailOf(event).slice(0, MOST_LINKS))),
    el("div.dim", listed("Led to ", ", ", effects.slice(0, MOST_LINKS).map(named)), effects.length > MOST_LINKS && ", …"),
    place.hit === `event-${event.seq}` ? markQuery(text) : text,
  ];
}

views.set("events", {
  title: "Events",

  show(root) {
    const isFresh = !this.detail?.isConnected;
    if (isFresh) {
      this.detail = el("div.head.event", { tabIndex: 0 });
      root.replaceChildren(this.detail);
      this.list = listIn(root, session.events, eventRow, 24);
    }
    this.list.grow();
    const event = selectedEvent();
    if (!isFresh && event === this.shown) return;
    this.shown = event;
    this.detail.replaceChildren(...eventDetail(event));
    this.detail.querySelector("mark")?.scrollIntoView({ block: "nearest" });
    this.list.select(event.seq - 1);
  },

  step(by) {
    go(atEvent(clamp(selectedEvent().seq + by, 1, session.events.length)), { isSmall: true });
  },
});

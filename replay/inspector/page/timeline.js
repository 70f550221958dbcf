// A lane for each actor and each sub-agent. Ticks are events; bars are requests and tool calls.

const GUTTER_PX = 104;
const RULER_PX = 24;
const MARGIN_PX = 14;
const NARROWEST_S = 0.02;

const timeline = {
  canvas: byId("timeline"),

  get end() { return Math.max(session.events.at(-1)?.at ?? 0, NARROWEST_S); },
  get range() {
    const [from, to] = place.zoom.split("-").map(Number);
    return from < to && from < this.end ? [from, to] : [0, this.end];
  },
  get isFolded() { return place.timeline ? place.timeline === "folded" : innerHeight < 760; },
  get lanes() {
    const lanes = this.isFolded ? [] : [...session.lanes.values()];
    return lanes.sort((a, b) => a.isOfAgent - b.isOfAgent);
  },
  get widthPx() { return this.canvas.clientWidth - GUTTER_PX - MARGIN_PX; },
  get lanePx() { return clamp(Math.floor((innerHeight * 0.2) / session.lanes.size), 12, 20); },

  clockAt(x) {
    const [from, to] = this.range;
    return from + ((x - GUTTER_PX) / this.widthPx) * (to - from);
  },

  /** The value of `zoom` in the URL for this part of the timeline's clock. It is empty for all. */
  framing(from, span) {
    const start = clamp(from, 0, this.end - span);
    return span < this.end ? `${start.toFixed(4)}-${(start + span).toFixed(4)}` : "";
  },

  frame(from, span) {
    adjustPlace({ zoom: this.framing(from, span) });
    this.draw();
  },

  /** Without a point to hold still, it closes in on the selection. */
  zoom(factor, held) {
    const [from, to] = this.range;
    const span = Math.max((to - from) * factor, NARROWEST_S);
    this.frame(held === undefined ? selectedEvent().at - span / 2 : held - ((held - from) * span) / (to - from), span);
  },

  pan(share) {
    const [from, to] = this.range;
    this.frame(from + (to - from) * share, to - from);
  },

  reveal({ at }) {
    const [from, to] = this.range;
    if (at < from || at > to) adjustPlace({ zoom: this.framing(at - (to - from) / 2, to - from) });
  },

  toggle() {
    go({ timeline: this.isFolded ? "open" : "folded" }, { isSmall: true });
  },

  eventUnder({ offsetX, offsetY }) {
    const lane = offsetY < RULER_PX ? session.events : (this.lanes[Math.floor((offsetY - RULER_PX) / this.lanePx)]?.events ?? []);
    const at = this.clockAt(offsetX);
    const index = bisect(lane, at, (event) => event.at);
    const distance = (event) => Math.abs(event.at - at);
    const [nearest] = lane.slice(Math.max(0, index - 1), index + 1).sort((a, b) => distance(a) - distance(b));
    return nearest && distance(nearest) <= this.clockAt(offsetX + 12) - at ? nearest : null;
  },

  fit() {
    this.canvas.style.height = `${RULER_PX + this.lanes.length * this.lanePx + (this.isFolded ? 0 : 6)}px`;
    Object.assign(byId("fold"), { textContent: `${this.isFolded ? "▸" : "▾"} Timeline`, ariaExpanded: !this.isFolded });
  },

  draw() {
    this.fit();
    const { lanePx, widthPx, range: [from, to] } = this;
    const rows = new Map(this.lanes.map((lane, row) => [lane, RULER_PX + (row + 0.5) * lanePx]));
    const x = (event) => GUTTER_PX + ((event.at - from) / (to - from)) * widthPx;
    const scene = { ...surface(this.canvas), x, y: (event) => rows.get(event.lane) ?? RULER_PX - 7, from, to, lanePx };
    const { pen, ink, width, height } = scene;
    pen.textAlign = "right";
    pen.fillStyle = ink("dim");
    for (const [lane, y] of rows) pen.fillText(lane.name, GUTTER_PX - 12, y, GUTTER_PX - 16);
    pen.textAlign = "left";
    pen.rect(GUTTER_PX - 6, 0, width, height);
    pen.clip();
    drawTurns(scene);
    pen.fillStyle = ink("line");
    for (const y of rows.values()) pen.fillRect(GUTTER_PX, Math.floor(y), widthPx, 1);
    if (!this.isFolded) drawBars(scene);
    drawTicks(scene);
    drawSelection(scene);
  },
};

function drawTurns({ pen, ink, x, width, height }) {
  const bands = session.turns
    .map((turn, index) => {
      const next = session.turns[index + 1];
      return { turn, left: Math.max(x(turn), GUTTER_PX - 6), right: Math.min(next ? x(next) : width, width) };
    })
    .filter(({ left, right }) => left < right);
  pen.fillStyle = ink("inset");
  for (const { turn, left, right } of bands) {
    if (turn.fields.turn % 2 && right - left > 6) pen.fillRect(left, 0, right - left, height);
  }
  pen.fillStyle = ink("dim");
  let free = 0;
  for (const { turn, left } of bands) {
    if (left < free) continue;
    const label = `Turn ${turn.fields.turn} · ${clock(turn.time)}`;
    free = left + pen.measureText(label).width + 12;
    pen.fillText(free < width ? label : `Turn ${turn.fields.turn}`, left + 6, RULER_PX / 2);
  }
}

function drawBars({ pen, ink, x, y, width, lanePx }) {
  function bar(first, last, colour) {
    const [left, right] = [Math.max(x(first), 0), Math.min(x(last), width)];
    if (right - left < 1) return;
    pen.fillStyle = ink(colour);
    pen.fillRect(left, y(first) - lanePx / 2 + 1, right - left, lanePx - 2);
  }
  pen.globalAlpha = 0.35;
  for (const request of session.requests.values()) {
    const last = isOpen(request) && session.isRunning ? session.events.at(-1) : eventAt(request.last_seq);
    bar(eventAt(request.seq), last, moodOf(request) === "bad" ? "bad" : "model");
  }
  for (const [first, last] of session.toolRuns) bar(first, last, last.fields.outcome === "ok" ? "results" : "bad");
  pen.globalAlpha = 1;
}

function colourOf({ actor, fields }) {
  if (fields.type.endsWith("_failed")) return "bad";
  return { llm: "model", tool_runner: "results", input: "user", turns: "user", context: "tools" }[actor] ?? "harness";
}

function drawTicks({ pen, ink, x, y, from, to, lanePx }) {
  for (const { events: lane } of timeline.lanes) {
    let drawn = -Infinity;
    for (let index = bisect(lane, from, (event) => event.at); lane[index]?.at <= to; index++) {
      const event = lane[index];
      const left = Math.round(x(event));
      if (left - drawn < 2 && !event.fields.failure) continue;
      drawn = left;
      pen.fillStyle = ink(colourOf(event));
      pen.fillRect(left - 1, y(event) - lanePx / 2 + 3, 2, lanePx - 6);
    }
  }
}

function drawSelection({ pen, ink, x, y }) {
  const selected = selectedEvent();
  const cause = !timeline.isFolded && eventAt(selected.cause);
  pen.strokeStyle = pen.fillStyle = ink("text");
  pen.lineWidth = 1.5;
  pen.beginPath();
  pen.arc(x(selected), y(selected), 6, 0, 2 * Math.PI);
  if (cause) {
    pen.moveTo(x(cause), y(cause));
    pen.bezierCurveTo(x(cause) - 20, y(cause), x(selected) - 26, y(selected), x(selected) - 6, y(selected));
    pen.fillRect(x(cause) - 2.5, y(cause) - 2.5, 5, 5);
  }
  pen.stroke();
}

function listenToTimeline() {
  const { canvas } = timeline;
  let draggedPx = 0;
  byId("fold").onclick = () => timeline.toggle();
  canvas.onpointerdown = (pointer) => {
    draggedPx = 0;
    canvas.setPointerCapture(pointer.pointerId);
  };
  canvas.onpointermove = (pointer) => {
    if (!pointer.buttons) {
      const event = timeline.eventUnder(pointer);
      canvas.title = event ? `${event.seq} ${agentOf(event)}${event.fields.type}` : "";
      return;
    }
    draggedPx += Math.abs(pointer.movementX);
    timeline.pan(-pointer.movementX / timeline.widthPx);
  };
  canvas.onclick = (click) => {
    const event = draggedPx < 4 && timeline.eventUnder(click);
    if (event) go(atEvent(event.seq));
  };
  function onWheel(wheel) {
    wheel.preventDefault();
    if (Math.abs(wheel.deltaX) > Math.abs(wheel.deltaY)) timeline.pan(wheel.deltaX / timeline.widthPx);
    else timeline.zoom(Math.exp(wheel.deltaY / 300), timeline.clockAt(wheel.offsetX));
  }
  canvas.addEventListener("wheel", onWheel, { passive: false });
}

// One request: where each part came from, and what was left out.

const SECTIONS = { parameters: "parameters", tools: "tools", system: "system prompt" };
const leftOutBox = {};

function titleOf(part) {
  if (part.kind === "parameter") return part.name;
  if (part.section === "tools" && part.name) return `${part.name}${part.kind === "schema" ? " schema" : ""}`;
  return [part.label, !["text", "result"].includes(part.kind) && part.kind, part.name].filter(Boolean).join(" · ");
}

function partNode(row) {
  const { part } = row;
  const source = part.section === "tools" && el("span.dim", part.label);
  const size = part.tokens && el("span.dim", { title: "Estimated tokens" }, compact(part.tokens));
  const summary = [el("b", titleOf(part)), source, preview(part.text), size];
  const node = collapsible(row, part.group, summary, () => [el("pre", part.text)]);
  return place.hit === `part-${part.number}` ? markQuery(node) : node;
}

/** The URL lists the sections that are not as they start: the messages open, and the rest folded. */
const toggledSections = () => place.open.split(",").filter(Boolean);
const isUnfolded = (section) => toggledSections().includes(section) !== (section === "messages");

function withSectionToggled(section) {
  const toggled = new Set(toggledSections());
  if (!toggled.delete(section)) toggled.add(section);
  return [...toggled].join(",");
}

function sectionNode({ section, own }) {
  const tokens = own.reduce((sum, { part }) => sum + part.tokens, 0);
  const facts = `${counted(own.length, "part")}${tokens ? ` · about ${counted(tokens, "token")}` : ""}`;
  function onclick() {
    go({ open: withSectionToggled(section) }, { isSmall: true });
    byId(`section-${section}`)?.focus();
  }
  const label = `${isUnfolded(section) ? "▾" : "▸"} ${SECTIONS[section] ?? section}`;
  const properties = { id: `section-${section}`, onclick, ariaExpanded: isUnfolded(section) };
  return el("button.section", properties, el("b", label), el("span.dim", facts));
}

function requestRows(request) {
  const placed = partsOf(request);
  return [...Object.keys(SECTIONS), "messages"].flatMap((section) => {
    const own = placed.filter(({ part }) => part.section === section);
    const rows = (isUnfolded(section) ? own : []).flatMap((each, index) => {
      const isFirst = each.message && each.message !== own[index - 1]?.message;
      return isFirst ? [{ heading: `message ${each.message} · ${each.part.role ?? ""}` }, each] : [each];
    });
    return own.length ? [{ section, own }, ...rows] : [];
  });
}

const namedBands = (bands) => bands.map(([group, tokens]) => [group, GROUPS[group], compact(tokens)]);

function shares(bands) {
  const share = ([group, tokens]) => {
    const node = tinted(el("i", { title: `${GROUPS[group]}: about ${whole(tokens)}` }), group);
    node.style.flex = tokens;
    return node;
  };
  return el("div.shares", bands.map(share));
}

function requestTitle(request, ...extra) {
  const button = (by, label, title) =>
    el("button", { title, disabled: !session.requests.has(request.n + by), onclick: () => stepRequest(by) }, label);
  const purpose = request.purpose === "turn" ? "" : `${request.purpose} · `;
  const facts = `${agentOf(request)}turn ${request.turn} · ${purpose}${request.model}`;
  return el(
    "div.line",
    el("h3", `Request ${request.n}`),
    el(`span.badge.${moodOf(request)}`, request.outcome),
    el("span.dim.grow", { title: facts }, facts),
    extra,
    button(-1, "‹", "Previous request (k)"),
    button(1, "›", "Next request (j)"),
  );
}

function usageLine(request) {
  const where = request.sent ? `${whole(request.sent.size_bytes)} bytes to ${request.url}` : "not sent";
  const toEvent = link("a.to-request", atEvent(request.seq), `event ${request.seq}`);
  return el("div.dim.usage", `${usageWords([request])} · ${where} `, toEvent);
}

function leftOut(request) {
  const shortened = partsOf(request).filter(({ part }) => part.shortened);
  const cuts = shortened.map(({ part, message }) => part.shortened.replace("{message}", message));
  const notes = [...request.left_out, ...cuts];
  const summary = [el("b", "Left out"), preview(notes.join("; ") || "nothing")];
  const body = () => [el("pre", notes.join("\n") || "Nothing was left out.")];
  return collapsible(leftOutBox, notes.length && "warning", summary, body);
}

/**
 * A view of the current request. Its head follows the request's outcome. Its body is built again
 * only when the request or `also` changes, so that a live page leaves the reader's place alone.
 */
function requestView(title, { head, body, also }) {
  let [shownHead, shownBody, node] = [];
  return {
    title,
    step: stepRequest,
    show(root) {
      const request = currentRequest();
      if (!request) return root.replaceChildren(el("p.empty", "This session has made no request."));
      const bodyKey = JSON.stringify([request.n, also()]);
      const headKey = JSON.stringify([bodyKey, request.outcome, session.requests.has(request.n + 1), session.isRunning]);
      const isFresh = !node?.isConnected || bodyKey !== shownBody;
      if (isFresh) root.replaceChildren((node = el("div.head")));
      if (isFresh || headKey !== shownHead) node.replaceChildren(...head(request).filter(Boolean));
      [shownHead, shownBody] = [headKey, bodyKey];
      if (isFresh) body(root, request);
    },
  };
}

views.set("request", requestView("Request", {
  also: () => [place.open, place.hit, place.q],

  head(request) {
    const { bands } = tokensOf(request);
    return [requestTitle(request), usageLine(request), shares(bands), legend(namedBands(bands)), leftOut(request)];
  },

  body(root, request) {
    const rows = requestRows(request);
    const build = (row) => (row.section ? sectionNode(row) : row.heading ? el("h4", row.heading) : partNode(row));
    const list = listIn(root, rows, build, 32);
    const sought = rows.findIndex(({ part }) => place.hit === `part-${part?.number}`);
    if (sought >= 0) list.showHit(sought);
    else list.reveal(0, "end");
  },
}));

// One request: where each part came from, and what was left out.

const SECTIONS = { parameters: "parameters", tools: "tools", system: "system prompt" };

const placeOf = ({ part, message }) => SECTIONS[part.section] ?? `message ${message} · ${part.role ?? ""}`;

function titleOf(part) {
  if (part.kind === "parameter") return part.name;
  if (part.section === "tools" && part.name) return `${part.name}${part.kind === "schema" ? " schema" : ""}`;
  return [part.label, !["text", "result"].includes(part.kind) && part.kind, part.name].filter(Boolean).join(" · ");
}

function partNode(part, sign, body = () => [el("pre", part.text)]) {
  const source = part.section === "tools" && el("span.dim", part.label);
  const size = part.tokens && el("span.dim", { title: "Estimated tokens" }, compact(part.tokens));
  return collapsible(part.group, [sign, el("b", titleOf(part)), source, preview(part.text), size], body);
}

/** Rows for a list: the parts, with a heading wherever their place changes. */
function withHeadings(placed) {
  return placed.flatMap((each, index) => {
    const heading = placeOf(each);
    return index && heading === placeOf(placed[index - 1]) ? [each] : [{ heading }, each];
  });
}

function legend(bands) {
  const entry = ([group, tokens]) => el("span", tinted(el("i"), group), `${GROUPS[group]} `, el("b", compact(tokens)));
  return el("div.legend", bands.map(entry));
}

function shares(bands) {
  const share = ([group, tokens]) => {
    const node = tinted(el("i"), group);
    node.style.flex = tokens;
    return node;
  };
  return el("div.shares", bands.map(share));
}

function requestTitle(request, ...extra) {
  const mood = request.outcome === "ok" ? "good" : isOpen(request) ? "dim" : "bad";
  const button = (by, label, title) =>
    el("button", { title, disabled: !session.requests.has(request.n + by), onclick: () => stepRequest(by) }, label);
  return el(
    "div.line",
    el("h3", `Request ${request.n}`),
    el(`span.badge.${mood}`, request.outcome),
    el("span.dim.grow", `${agentOf(request)}turn ${request.turn} · ${request.purpose === "turn" ? "" : `${request.purpose} · `}${request.model}`),
    extra,
    button(-1, "‹", "Previous request (k)"),
    button(1, "›", "Next request (j)"),
  );
}

function usageLine(request) {
  const { total, cached } = tokensOf(request);
  const facts = [
    `${request.usage?.input_tokens ? "" : "about "}${whole(total)} tokens in`,
    request.usage && `${percent(cached, total)} cached`,
    request.usage && `${whole(request.usage.output_tokens ?? 0)} out`,
    request.cost_usd && dollars(request.cost_usd),
    request.sent ? `${whole(request.sent.size_bytes)} bytes to ${request.url}` : "never sent",
  ];
  const words = facts.filter(Boolean).join(" · ");
  const toEvent = link("a.to-request", atEvent(request.seq), `event ${request.seq}`);
  return el("div.line", el("span.dim.grow", { title: words }, words), toEvent);
}

function leftOut(request, placed) {
  const shortened = placed.filter(({ part }) => part.shortened);
  const cuts = shortened.map(({ part, message }) => part.shortened.replace("{message}", message));
  const notes = [...request.left_out, ...cuts];
  const summary = [el("b", "Left out"), preview(notes.join("; ") || "nothing")];
  return collapsible(notes.length && "bad", summary, () => [el("pre", notes.join("\n") || "Nothing was left out.")]);
}

/** A view of the current request, which is drawn again only when that request or `also` changes. */
function requestView(title, show, also = () => null) {
  const state = () => JSON.stringify([currentRequest()?.n, currentRequest()?.outcome, also()]);
  let shown;
  return {
    title,
    step: stepRequest,
    show(root) {
      shown = state();
      root.replaceChildren();
      if (currentRequest()) show(root, currentRequest());
      else root.append(el("p.empty", "This session has made no request."));
    },
    grow(root) {
      if (shown !== state()) this.show(root);
    },
  };
}

views.set("request", requestView("Request", (root, request) => {
  const placed = partsOf(request);
  const { bands } = tokensOf(request);
  const head = [requestTitle(request), usageLine(request), shares(bands), legend(bands), leftOut(request, placed)];
  root.append(el("div.head", head));
  const rows = withHeadings(placed);
  const list = listIn(root, rows, (row) => (row.heading ? el("h4", row.heading) : partNode(row.part)), 32);
  const sought = place.q && rows.findIndex(({ part }) => part?.request === request.n && matches(part.text));
  if (sought > 0) list.select(sought, "center");
}));

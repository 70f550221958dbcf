// Each request's input, stacked by source, with the share that the provider had cached.

/** Every source that the plot has, with its sum over the requests that were answered. */
function sessionBands() {
  const sums = new Map();
  for (const request of session.requests.values()) {
    for (const [group, tokens] of tokensOf(request).bands) sums.set(group, (sums.get(group) ?? 0) + (request.usage ? tokens : 0));
  }
  return Object.keys(GROUPS).filter((group) => sums.has(group)).map((group) => [group, sums.get(group)]);
}

function tokensTip({ request, bands }) {
  const title = el("b", `Request ${request.n} · ${agentOf(request)}turn ${request.turn} · ${request.outcome}`);
  return [title, el("div.dim", usageWords([request])), legend(namedBands(bands).reverse())];
}

views.set("tokens", requestView("Tokens", {
  also: () => [session.requests.size, answeredRequests().length],

  head(request) {
    const answered = answeredRequests();
    return [
      requestTitle(request),
      usageLine(request),
      el("div.dim.totals", el("b", "Session: "), `${counted(answered.length, "answered request")} · ${usageWords(answered)}`),
      legend(namedBands(sessionBands())),
      el("div.dim", "The pale part under each line was cached. ", el("span.bad", "▾"), " marks a broken prefix."),
    ];
  },

  body(root, current) {
    const columns = [...session.requests.values()].map((request) => ({
      request,
      label: request.n,
      bands: tokensOf(request).bands,
      pale: request.usage?.cached_tokens,
      isFlagged: request.causes.length && request.purpose === "turn",
      isCurrent: request === current,
    }));
    const onChoose = ({ request }) => go(atRequest(request.n, "tokens"));
    plotIn(root, "Input tokens of each request, by source", columns, { tip: tokensTip, onChoose });
  },
}));

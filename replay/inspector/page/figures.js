// Token figures. Every pane takes them from here, so that they agree.

const GROUPS = {
  harness: "harness", tools: "tool list", project: "project and memory", summaries: "summaries",
  files: "files and pastes", user: "prompts", model: "model", results: "tool results",
};

const moodOf = (request) => (request.outcome === "ok" ? "good" : isOpen(request) && session.isRunning ? "dim" : "bad");
const isCounted = (request) => Boolean(request.usage?.input_tokens);
const about = (isEstimate) => (isEstimate ? "about " : "");

function estimateOf(request) {
  if (!request.estimates) {
    const sums = Object.fromEntries(Object.keys(GROUPS).map((group) => [group, 0]));
    for (const piece of piecesOf(request)) {
      for (const [number] of session.pieces[piece]) {
        const { group, tokens } = session.parts[number];
        if (group) sums[group] += tokens;
      }
    }
    const bands = Object.entries(sums).filter(([, tokens]) => tokens);
    request.estimates = { bands, estimate: bands.reduce((sum, [, tokens]) => sum + tokens, 0) };
  }
  return request.estimates;
}

/** Estimates by source, scaled to the provider's count for this request or the last that has one. */
function tokensOf(request) {
  const { bands, estimate } = estimateOf(request);
  let known = request;
  while (known && !isCounted(known)) known = session.requests.get(known.previous);
  const scale = known ? known.usage.input_tokens / (estimateOf(known).estimate || 1) : 1;
  const total = request.usage?.input_tokens || Math.round(estimate * scale);
  return { total, bands: bands.map(([group, tokens]) => [group, Math.round((tokens * total) / estimate)]) };
}

/** What some requests used. `cached` is a share of `counted`, the input that a server reported. */
function usageOf(requests) {
  const sum = (pick) => requests.reduce((total, request) => total + (pick(request) ?? 0), 0);
  return {
    isEstimate: !requests.every(isCounted),
    input: sum((each) => each.usage?.input_tokens || tokensOf(each).total),
    output: sum((each) => each.usage?.output_tokens || (isCounted(each) ? 0 : each.reply_tokens)),
    counted: sum((each) => each.usage?.input_tokens),
    cached: sum((each) => each.usage?.cached_tokens),
    cost: sum((each) => each.cost_usd),
  };
}

/** As in the audit, a request without a reply is not known to have used anything. */
const answeredRequests = () => [...session.requests.values()].filter((request) => request.usage);

/** Each is a figure and the words after it. */
function usageFacts(requests) {
  const { isEstimate, input, output, counted, cached, cost } = usageOf(requests);
  return [
    [`${about(isEstimate)}${whole(input)}`, `tokens in${isEstimate ? " (estimated)" : ""}`],
    counted && [percent(cached, counted), "cached"],
    output && [`${about(isEstimate)}${whole(output)}`, "out"],
    cost && [dollars(cost), "spent"],
  ].filter(Boolean);
}

const usageWords = (requests) => usageFacts(requests).map((fact) => fact.join(" ")).join(" · ");

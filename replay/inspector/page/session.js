// The state of the page, built from the updates that Python sends.

const GROUPS = {
  harness: "harness", tools: "tool list", project: "project and memory", summaries: "summaries",
  files: "files and pastes", user: "prompts", model: "model", results: "tool results",
};
const LONGEST_PAUSE_S = 1.5;
const SHORTEST_STEP_S = 0.002;

const session = {
  id: "", isRunning: false, updates: 0,
  events: [], lanes: new Map(), turns: [], toolRuns: [],
  chat: [], parts: [], pieces: [], requests: new Map(),
};
const callItems = new Map();
const runningTools = new Map();

const eventAt = (seq) => session.events[seq - 1];
const agentOf = ({ agent }) => (agent ? `agent ${agent} · ` : "");
const isOpen = (request) => request.outcome === "unfinished";

function applyUpdate(update) {
  session.id = update.session;
  session.isRunning = update.is_running;
  session.updates += 1;
  update.events.forEach(addEvent);
  update.chat.forEach(addChatItem);
  for (const part of update.parts) session.parts.push(part);
  for (const piece of update.pieces) session.pieces.push(piece);
  for (const row of update.requests) {
    session.requests.set(row.n, Object.assign(session.requests.get(row.n) ?? {}, row));
    for (const part of ownParts(row)) part.request ??= row.n;
  }
}

function addEvent([time, actor, cause, fields, agent]) {
  const last = session.events.at(-1);
  // `at` is the timeline's own clock: pauses are cut short, and no two events share a place.
  const at = last ? last.at + clamp(time - last.time, SHORTEST_STEP_S, LONGEST_PAUSE_S) : 0;
  const event = { seq: session.events.length + 1, time, at, actor, cause, fields, agent };
  session.events.push(event);
  if (!session.lanes.has(actor)) session.lanes.set(actor, []);
  session.lanes.get(actor).push(event);
  if (fields.type === "turn_started" && !agent) session.turns.push(event);
  if (fields.type === "tool_started") runningTools.set(fields.call, event);
  if (fields.type === "tool_finished" && runningTools.has(fields.call)) {
    session.toolRuns.push([runningTools.get(fields.call), event]);
    runningTools.delete(fields.call);
  }
}

function addChatItem(item) {
  if (item.kind === "call") callItems.set(item.call, item);
  if (item.kind !== "result") session.chat.push(item);
  else if (callItems.has(item.call)) callItems.get(item.call).result = item;
}

function ownPieces(request) {
  return request.runs.flatMap(([start, stop]) => Array.from({ length: stop - start }, (_, n) => start + n));
}

function ownParts(request) {
  return ownPieces(request).flatMap((n) => session.pieces[n].map(([part]) => session.parts[part]));
}

/** The numbers of a request's pieces: the start of its base's list, then its own runs. */
function piecesOf(request) {
  const baseOf = ({ n, base }) => (base < n ? session.requests.get(base) : undefined);
  const unlisted = [];
  for (let each = request; each && !each.pieces; each = baseOf(each)) unlisted.push(each);
  for (const each of unlisted.reverse()) {
    const shared = baseOf(each)?.pieces.slice(0, each.shared) ?? [];
    each.pieces = shared.concat(ownPieces(each));
  }
  return request.pieces;
}

/** Each part in the order of the body, with the number of its message. */
function partsOf(request) {
  const placed = [];
  let messages = 0;
  for (const number of piecesOf(request)) {
    const piece = session.pieces[number];
    for (const [part, message] of piece) {
      placed.push({ part: session.parts[part], message: message && messages + message });
    }
    messages += Math.max(0, ...piece.map(([, message]) => message));
  }
  return placed;
}

function estimateOf(request) {
  if (!request.estimates) {
    request.estimates = Object.fromEntries(Object.keys(GROUPS).map((group) => [group, 0]));
    for (const piece of piecesOf(request)) {
      for (const [number] of session.pieces[piece]) {
        const { group, tokens } = session.parts[number];
        if (group) request.estimates[group] += tokens;
      }
    }
  }
  const bands = Object.entries(request.estimates).filter(([, tokens]) => tokens);
  return { bands, estimate: bands.reduce((sum, [, tokens]) => sum + tokens, 0) };
}

/** Estimates by source, scaled to the provider's count for this request or the last that has one. */
function tokensOf(request) {
  const { bands, estimate } = estimateOf(request);
  let known = request;
  while (known && !known.usage?.input_tokens) known = session.requests.get(known.previous);
  const scale = known ? known.usage.input_tokens / (estimateOf(known).estimate || 1) : 1;
  const total = request.usage?.input_tokens || Math.round(estimate * scale);
  return {
    total,
    cached: request.usage?.cached_tokens ?? 0,
    bands: bands.map(([group, tokens]) => [group, Math.round((tokens * total) / estimate)]),
  };
}

/** The text so far of the answer that is arriving. */
function streamingText() {
  const request = [...session.requests.values()].findLast((each) => each.purpose === "turn" && !each.agent);
  if (!session.isRunning || !request || !isOpen(request)) return "";
  return session.events
    .slice(request.seq)
    .filter(({ fields }) => fields.type === "chunk_received" && fields.request === request.n)
    .map(({ fields }) => fields.text ?? "")
    .join("");
}

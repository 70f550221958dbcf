// The state of the page, built from the updates that Python sends.

const LONGEST_PAUSE_S = 1.5;
const SHORTEST_STEP_S = 0.002;
const MOST_AGENT_LANES = 8;

const session = {
  id: "", isLive: false, isRunning: false, problem: "", updates: 0,
  events: [], lanes: new Map(), turns: [], toolRuns: [],
  agents: new Map([[0, { name: "main", chat: [], requests: [] }]]),
  chat: [], parts: [], pieces: [], requests: new Map(), comparisons: new Map(), actions: new Map(),
};
const callItems = new Map();
const runningTools = new Map();

const eventAt = (seq) => session.events[seq - 1];
const agentOf = ({ agent }) => (agent ? `${agentNumbered(agent).name} · ` : "");
const isOpen = (request) => request.outcome === "unfinished";

function agentNumbered(number = 0) {
  if (!session.agents.has(number)) session.agents.set(number, { name: `agent #${number}`, chat: [], requests: [] });
  return session.agents.get(number);
}

function applyUpdate(update) {
  Object.assign(session, { id: update.session, isRunning: update.is_running, problem: update.problem });
  session.updates += 1;
  update.events.forEach(addEvent);
  for (const part of update.parts) part.number = session.parts.push(part) - 1;
  for (const piece of update.pieces) session.pieces.push(piece);
  for (const row of update.requests) {
    if (!session.requests.has(row.n)) agentNumbered(row.agent).requests.push(row);
    session.requests.set(row.n, Object.assign(session.requests.get(row.n) ?? row, row));
  }
  for (const each of update.actions) session.actions.set(each.id, Object.assign(session.actions.get(each.id) ?? each, each));
  for (const each of update.comparisons) session.comparisons.set(`${each.first}/${each.second}`, each);
  update.chat.forEach(addChatItem);
}

function addEvent([time, actor, decidedOn, fields, agent, cause]) {
  const last = session.events.at(-1);
  // `at` is the timeline's own clock: pauses are cut short, and no two events share a place.
  const at = last ? last.at + clamp(time - last.time, SHORTEST_STEP_S, LONGEST_PAUSE_S) : 0;
  const event = { seq: session.events.length + 1, time, at, actor, decidedOn, cause, fields, agent };
  session.events.push(event);
  if (fields.type === "agent_started") {
    Object.assign(agentNumbered(agent), { name: `${fields.kind?.name ?? "agent"} #${agent}`, started: event });
  }
  event.lane = laneFor(event);
  event.lane.events.push(event);
  if (fields.type === "agent_finished") event.lane.isFree = true;
  if (fields.type === "turn_started" && !agent) session.turns.push(event);
  if (["turn_started", "steering_taken", "command_issued"].includes(fields.type)) {
    Object.assign(eventAt(fields.line ?? fields.command) ?? {}, { shownAt: event });
  }
  if (fields.type === "tool_started") runningTools.set(fields.call, event);
  if (fields.type === "tool_finished" && runningTools.has(fields.call)) {
    session.toolRuns.push([runningTools.get(fields.call), event]);
    runningTools.delete(fields.call);
  }
}

/** The main agent has a lane for each actor. A sub-agent has one, which a later one may take over. */
function laneFor({ actor, agent }) {
  function named(name) {
    if (!session.lanes.has(name)) session.lanes.set(name, { name, events: [], isOfAgent: agent > 0 });
    return session.lanes.get(name);
  }
  if (!agent) return named(actor);
  const own = agentNumbered(agent);
  if (!own.lane) {
    const lanes = [...session.lanes.values()].filter((lane) => lane.isOfAgent);
    const free = lanes.length >= MOST_AGENT_LANES && lanes.find((lane) => lane.isFree);
    own.lane = free ? Object.assign(free, { name: "sub-agents", isFree: false }) : named(own.name);
  }
  return own.lane;
}

function addChatItem(item) {
  if (item.kind === "result") return void Object.assign(callItems.get(item.call) ?? {}, { result: item });
  if (item.kind === "call") callItems.set(item.call, item);
  item.number = session.chat.push(item);
  item.index = agentNumbered(item.agent).chat.push(item) - 1;
  const request = session.requests.get(item.request);
  if (request && (request.item?.kind ?? "reasoning") === "reasoning") request.item = item;
}

function ownPieces(request) {
  return request.runs.flatMap(([start, stop]) => Array.from({ length: stop - start }, (_, n) => start + n));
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

/** The reply that is arriving, or that was when the log ended. */
function openReply(agent) {
  const request = agentNumbered(agent).requests.findLast((each) => each.purpose === "turn");
  if (!request || !isOpen(request) || request.item) return null;
  const later = session.events.slice(request.seq);
  if (later.some(({ fields }) => fields.type === "session_opened")) return null;
  const chunks = later.filter(({ fields }) => fields.type === "chunk_received" && fields.request === request.n);
  const joined = (name) => chunks.map(({ fields }) => fields[name] ?? "").join("");
  return { text: joined("text"), reasoning: joined("reasoning") };
}

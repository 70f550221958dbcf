// What all sessions sent: the figures of `troupe audit --all`, with plots, and a way into each.

const [report] = JSON.parse(byId("data").textContent);
const LISTED_SESSIONS = 200;
const MOST_PLOTTED_DAYS = 1000;
const DAY_MS = 86_400_000;
const WAYS = { web: "web tool", mcp: "MCP server", command: "sandboxed command" };

function bytes(size) {
  const power = clamp(Math.floor(Math.log10(size || 1) / 3), 0, 4);
  return `${Number((size / 1000 ** power).toFixed(1))} ${["B", "KB", "MB", "GB", "TB"][power]}`;
}

function costOf({ cost_usd, unpriced_requests }) {
  if (!unpriced_requests) return dollars(cost_usd);
  return cost_usd ? `at least ${dollars(cost_usd)}` : "unknown";
}

/** What can be plotted: the words for it, and how its values are written. */
const MEASURES = {
  size_bytes: ["bytes sent", bytes], requests: ["requests", compact], input_tokens: ["tokens in", compact],
  output_tokens: ["tokens out", compact], cost_usd: ["known cost", dollars],
};
const FIGURES = ["requests", "sent", "tokens in", "cached", "tokens out", "cost"];

/** The audit counts only what servers reported. A session's own page has estimates for the rest. */
const reported = (totals, name) => (totals.input_tokens || !totals.requests ? whole(totals[name]) : "unreported");

const figuresOf = (totals) => [
  whole(totals.requests), bytes(totals.size_bytes), reported(totals, "input_tokens"),
  totals.input_tokens ? percent(totals.cached_tokens, totals.input_tokens) : "-",
  reported(totals, "output_tokens"), costOf(totals),
];

const dayAndTime = (time) => (time ? new Date(time * 1000).toLocaleString("sv").slice(0, 16) : "-");
const named = (text) => el("div.name", { title: text }, text);
const card = (id, title, ...body) => el("section.pane.card", { id }, el("div.bar", el("h2", title)), ...body);

/** The days with nothing sent are put back, so that the plot's axis is time. */
function everyDay() {
  const known = new Map(report.by.day);
  const times = [...known.keys()].map(Date.parse).filter(Number.isFinite);
  const count = (times.at(-1) - times[0]) / DAY_MS + 1;
  if (times.length < known.size || !(count <= MOST_PLOTTED_DAYS)) return report.by.day;
  const days = Array.from({ length: count }, (_, n) => new Date(times[0] + n * DAY_MS).toISOString().slice(0, 10));
  return days.map((day) => [day, known.get(day)]);
}

function plotDays(root, measure) {
  const [words, format] = MEASURES[measure];
  const columns = everyDay().map(([label, totals]) => ({ label, totals, bands: [["user", totals?.[measure] ?? 0]] }));
  const facts = (totals) => figuresOf(totals).map((figure, index) => el("div", `${FIGURES[index]}: `, el("b", figure)));
  const tip = ({ label, totals }) => [el("b", label), ...(totals ? facts(totals) : [el("div", "nothing was sent")])];
  plotIn(root, `${words} by day`, columns, { format, tip });
}

function groupTable(grouping, measure) {
  const rows = report.by[grouping];
  const most = rows.reduce((high, [, totals]) => Math.max(high, totals[measure]), 0) || 1;
  function bar(totals) {
    const node = el("i");
    node.style.width = `${(100 * totals[measure]) / most}%`;
    return el("div.share", node);
  }
  const row = ([name, totals]) => [named(name), bar(totals), ...figuresOf(totals)];
  return table([grouping, MEASURES[measure][0], ...FIGURES], rows.map(row));
}

function reachedBody() {
  const size = ({ count, unmeasured }, value) =>
    unmeasured && unmeasured === count ? "unknown" : `${unmeasured ? "at least " : ""}${bytes(value)}`;
  const row = (each) => [
    each.destination, WAYS[each.way], whole(each.count), whole(each.refused),
    size(each, each.sent_bytes), size(each, each.received_bytes),
  ];
  const unseen = `The model ran ${counted(report.unconfined, "command")} outside a sandbox, where hosts are not recorded.`;
  return [
    report.reached.length ? table(["destination", "way", "times", "refused", "sent", "received"], report.reached.map(row)) : el("p.dim", "None is recorded."),
    report.unconfined && el("p.dim", unseen),
  ];
}

function sessionsBody() {
  const newestFirst = report.sessions.toSorted((a, b) => b.time - a.time);
  const when = ({ time }) => dayAndTime(time);
  const row = (each) => [el("a.mono", { href: `session/${each.number}/` }, each.id), when(each), named(each.prompt), named(each.folder), ...figuresOf(each)];
  const [filter, holder] = [el("input", { type: "search", placeholder: "Filter by id, day, prompt or folder", ariaLabel: "Filter" }), el("div")];
  function fill() {
    const sought = filter.value.trim().toLowerCase();
    const found = newestFirst.filter((each) => `${each.id} ${when(each)} ${each.prompt} ${each.folder}`.toLowerCase().includes(sought));
    const more = found.length > LISTED_SESSIONS ? `The newest ${LISTED_SESSIONS} of ${whole(found.length)}. The filter finds the rest.` : "";
    holder.replaceChildren(table(["session", "first sent", "first prompt", "folder", ...FIGURES], found.slice(0, LISTED_SESSIONS).map(row)), el("p.dim", more));
  }
  filter.oninput = fill;
  fill();
  return [filter, holder];
}

/** Leads to the request that first sent a file or a secret. */
function firstSent({ session, request, first_time }) {
  const listed = report.sessions.find(({ id }) => id === session);
  const words = `${dayAndTime(first_time)}, ${session}, request ${request}`;
  return listed ? el("a", { href: `session/${listed.number}/#request=${request}` }, words) : words;
}

/** A card whose search reads all that was sent, so it waits for a click. */
function scanCard(path, title, noun, header, cells) {
  const holder = el("div", el("button", { onclick: scan }, `Search for ${path}`));
  async function scan() {
    holder.replaceChildren(el("p.dim", "Reading every session…"));
    try {
      const [found, unread, caveat] = await ask(path);
      const gap = unread.length ? ` Unknown for ${counted(unread.length, "session")} that could not be read in full.` : "";
      const rows = found.map((each) => [...cells(each), each.destination, firstSent(each)]);
      const verdict = el(`b${gap || (path === "secrets" && rows.length) ? ".bad" : ""}`, `${counted(rows.length, noun)}.${gap}`);
      holder.replaceChildren(el("p.dim", verdict, ` ${caveat}`), rows.length ? table([...header, "to", "first"], rows) : "");
    } catch (error) {
      holder.replaceChildren(el("p.bad", error.message), el("button", { onclick: scan }, "Try again"));
    }
  }
  return card(path, title, holder);
}

const lastingCards = [
  scanCard("secrets", "Secrets that were sent", "find", ["secret", "source"], ({ mask, source }) => [mask, source]),
  scanCard("files", "Files that were sent", "find", ["file", "by"], ({ path, ways }) => [path, ways.join(", ")]),
  card("sessions", "Sessions", sessionsBody()),
];

function showReport() {
  const named = location.hash.slice(1);
  const measure = (byId("measure").value = Object.hasOwn(MEASURES, named) ? named : "size_bytes");
  const days = card("day", `By day: ${MEASURES[measure][0]}`);
  const groups = ["destination", "model", "folder"].map((each) => card(each, `By ${each}`, groupTable(each, measure)));
  byId("cards").replaceChildren(days, ...groups, card("reached", "Other destinations", reachedBody()), ...lastingCards);
  plotDays(days, measure);
}

function startReport() {
  const { total, unread } = report;
  const figures = [[whole(total.requests), " requests"], [bytes(total.size_bytes), " sent"], [reported(total, "input_tokens"), " tokens in"], [reported(total, "output_tokens"), " out"]];
  byId("totals").append(...figures.map(([figure, words]) => el("span", el("b", figure), words)), el("span", "cost ", el("b", costOf(total))));
  byId("scope").textContent = `${counted(report.read, "session")}${report.period}`;
  if (unread.length) {
    const title = el("b", `Incomplete: ${counted(unread.length, "session")} could not be read in full, so more may have left.`);
    byId("problem").append(title, ...unread.map(([name, problem]) => el("div", `${name}: ${problem}`)));
  }
  byId("measure").append(...Object.entries(MEASURES).map(([value, [words]]) => el("option", { value }, words)));
  byId("measure").onchange = ({ target }) => location.replace(`#${target.value}`);
  addEventListener("hashchange", showReport);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redrawPlots);
  showReport();
}

startReport();

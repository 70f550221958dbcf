// The conversation of the agent that the selection belongs to.

const PROSE_TAGS = new Set(
  "div span p a em strong s code pre br hr ul ol li blockquote h1 h2 h3 h4 h5 h6 table thead tbody tr th td".split(" "),
);
const SCROLL_REST_MS = 120;

function proseNode(node) {
  if (typeof node === "string") return node;
  const [tag, children, detail] = node;
  const made = el(PROSE_TAGS.has(tag) ? tag : "span", children.map(proseNode));
  if (tag === "a") Object.assign(made, { href: detail, title: detail, target: "_blank", rel: "noreferrer" });
  if (tag === "path" && detail && made.textContent !== detail) made.append(" (", el("code", detail), ")");
  if (tag === "ol" && detail) made.start = detail;
  return tag === "table" ? el("div.wide", made) : made;
}

/** An answer that came without its tree shows as text until the server has parsed it. */
function answerBody(item) {
  if (item.prose) return proseNode(item.prose);
  function show(tree) {
    item.prose = tree;
    chat.refresh(item);
  }
  ask(`prose/${item.deferred}`).then(show, () => {}); // Without the server, the text is all there.
  return el("p.unparsed", item.text);
}

const requestLink = ({ request }) =>
  session.requests.has(request) && link("a.to-request", atRequest(request), `request ${request}`);

/** Each argument as a name and its text. The model may have written any text at all. */
function argumentsOf(item) {
  try {
    const given = JSON.parse(item.text);
    if (given instanceof Object && !Array.isArray(given)) {
      const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));
      return Object.entries(given).map(([name, value]) => [name, asText(value)]);
    }
  } catch {
    // It is shown as it was written.
  }
  return [["arguments", item.text ?? ""]];
}

const argumentsText = (item) => argumentsOf(item).map(([name, text]) => `${name}: ${text}`).join("\n");

/** The sub-agent that a `task` call started. */
function subAgentOf(item) {
  const isOwn = ({ started }) => eventAt(started?.cause)?.fields.call === item.call;
  return item.title === "task" && [...session.agents.values()].find(isOwn);
}

function callNode(item) {
  const { result } = item;
  const [mood, words] = result
    ? [result.title === "ok" ? "good" : "bad", result.title]
    : session.isRunning ? ["dim", "no result yet"] : ["bad", "no result"];
  const agent = subAgentOf(item);
  const summary = [
    el("b.mono", item.title),
    preview(argumentsOf(item)[0]?.[1] ?? ""),
    agent && link("a.to-request", at(agent.started.seq), agent.name),
    el(`span.badge.${mood}`, words),
    requestLink(item),
  ];
  return collapsible(item, mood === "bad" ? "bad" : "results", summary, () => [
    el("pre.dim", argumentsText(item)),
    result?.diff && diffNode(result.diff.trimEnd().split("\n")),
    el("pre", result?.text),
  ]);
}

function chatNode(item) {
  switch (item.kind) {
    case "turn":
      return el("div.turn.dim", el("b", item.title), link("a.dim", atEvent(item.seq), clock(eventAt(item.seq).time)));
    case "user":
      return el("div.user", item.text);
    case "answer":
      return el(`div.answer${item.title ? ".broken" : ""}`, requestLink(item), answerBody(item), el("span.badge.bad", item.title));
    case "call":
      return callNode(item);
    case "mark":
      return el(`div.mark.${item.level ?? "info"}`, item.text, " ", requestLink(item));
    case "output":
      return el("pre.output", item.text);
    case "action":
      return actionNode(session.actions.get(item.title), item);
    default: {
      const colour = item.kind === "reasoning" ? "model" : "files";
      return collapsible(item, colour, [el("b", item.title), preview(item.text ?? "")], () => [el("pre", item.text)]);
    }
  }
}

/** What can still change in a row. It is built again only when this does. */
function stateOf(item) {
  if (item.kind === "call") return `${item.result?.seq ?? session.isRunning} ${subAgentOf(item)?.name}`;
  return item.kind === "action" ? session.actions.get(item.title).outcome : "";
}

const chat = {
  root: byId("chat"),
  tail: el("div"),

  build(item) {
    const node = Object.assign(chatNode(item), { state: stateOf(item) });
    node.onclick = () => go(atItem(item), { isSmall: true, block: "none" });
    if (place.hit === `item-${item.number}`) markQuery(node);
    return node;
  },

  refresh(item) {
    if ((item.agent ?? 0) === this.agent) this.list.refresh(item.index);
  },

  /** `block` says where to put the selected row, as for `scrollIntoView`. "none" leaves it be. */
  show(block) {
    if (this.agent !== currentAgent()) this.changeAgent(currentAgent());
    this.grow();
    const item = place.event === NEWEST ? null : currentItem();
    const key = JSON.stringify([place.event, place.item, place.hit, place.q]);
    if (item && block !== "none" && key !== this.shown && place.hit === `item-${item.number}`) this.list.showHit(item.index);
    else this.list.select(item?.index ?? -1, key === this.shown && !block ? "none" : block);
    if (place.event === NEWEST) this.list.toEnd();
    if (key !== this.shown || place.event === NEWEST) this.ownTop = this.root.scrollTop;
    this.shown = key;
  },

  changeAgent(agent) {
    this.list?.observer.disconnect();
    this.root.replaceChildren();
    this.agent = agent;
    this.list = new VirtualList(this.root, agentNumbered(agent).chat, this.build, 56);
    this.root.append(this.tail);
  },

  grow() {
    for (const { state, listIndex } of this.list.nodes) {
      if (state !== stateOf(this.list.rows[listIndex])) this.list.refresh(listIndex);
    }
    this.list.grow();
    const reply = openReply(this.agent);
    const ending = !session.isRunning && el("div.mark.error", "The log ends here, before the reply did.");
    const text = el(`div.answer.${session.isRunning ? "streaming" : "broken"}.unparsed`, reply?.text);
    this.tail.replaceChildren(reply ? el("div", el("div.mark", reply.reasoning), text, ending) : "");
    const chooser = byId("agent");
    for (const [value, { name }] of [...session.agents].slice(chooser.length)) chooser.append(el("option", { value }, name));
    Object.assign(chooser, { hidden: chooser.length < 2, value: this.agent });
  },

  /** When the reader has scrolled away from the selection, it moves to the first row in sight. */
  followScroll() {
    const { list } = this;
    if (this.root.scrollTop === this.ownTop) return;
    if (place.event === NEWEST ? list.isAtEnd : list.isInSight(list.node(list.selected))) return;
    const node = list.nodes.find((each) => list.isInSight(each));
    if (node) go(atItem(list.rows[node.listIndex]), { isSmall: true, block: "none" });
  },

  listen() {
    let timer = 0;
    this.root.onscroll = () => {
      clearTimeout(timer);
      if (place.event === NEWEST) this.followScroll(); // At once, or the next chunk would undo it.
      timer = setTimeout(() => this.followScroll(), SCROLL_REST_MS);
    };
    byId("agent").onchange = ({ target }) => {
      const from = agentNumbered(Number(target.value) || this.agent).started;
      go(at(Number(target.value) ? from.seq : from.cause || 1));
      target.blur();
    };
  },
};

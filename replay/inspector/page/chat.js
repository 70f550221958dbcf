// The conversation.

const PROSE_TAGS = new Set(
  "div span p a em strong s code pre br hr ul ol li blockquote h1 h2 h3 h4 h5 h6 table thead tbody tr th td".split(" "),
);

function proseNode(node) {
  if (typeof node === "string") return node;
  const [tag, children, detail] = node;
  const made = el(PROSE_TAGS.has(tag) ? tag : "span", children.map(proseNode));
  if (tag === "a") Object.assign(made, { href: detail, title: detail, target: "_blank", rel: "noreferrer" });
  if (tag === "ol" && detail) made.start = detail;
  return made;
}

/** An answer that came without its tree shows as text until the server has parsed it. */
function answerNode(item) {
  if (item.prose) return proseNode(item.prose);
  const standIn = el("p", item.text);
  standIn.style.whiteSpace = "pre-wrap";
  fetch(`prose/${item.deferred}`)
    .then((response) => response.json())
    .then((tree) => standIn.replaceWith(proseNode((item.prose = tree))))
    .catch(() => {}); // The server has gone, and the text is all there.
  return standIn;
}

const requestLink = ({ request }) => request && link("a.to-request", atRequest(request), `request ${request}`);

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

function callNode(item) {
  const { result } = item;
  const given = argumentsOf(item);
  const mood = result?.title === "ok" ? "good" : "bad";
  const outcome = result ? el(`span.badge.${mood}`, result.title) : el("span.badge.dim", "no result yet");
  const summary = [el("b.mono", item.title), preview(given[0]?.[1] ?? ""), outcome, requestLink(item)];
  const node = collapsible("results", summary, () => [
    el("pre.dim", given.map(([name, text]) => `${name}: ${text}`).join("\n")),
    el("pre", result?.text),
  ]);
  return Object.assign(node, { awaitsResult: !result });
}

function chatNode(item) {
  switch (item.kind) {
    case "turn":
      return el("div.turn.dim", el("b", item.title), link("a.dim", atEvent(item.seq), clock(eventAt(item.seq).time)));
    case "user":
      return el("div.user", item.text);
    case "answer":
      return el("div.answer", requestLink(item), answerNode(item));
    case "call":
      return callNode(item);
    case "mark":
      return el("div.mark", item.title, " ", requestLink(item));
    default: {
      const colour = item.kind === "reasoning" ? "model" : "files";
      return collapsible(colour, [el("b", item.title), preview(item.text ?? "")], () => [el("pre", item.text)]);
    }
  }
}

const chat = {
  list: new VirtualList(byId("chat"), session.chat, chatNode, 56),
  streaming: byId("chat").appendChild(el("div.answer.streaming")),

  grow(staysAtEnd = this.list.isAtEnd) {
    for (const node of this.list.body.querySelectorAll("details")) {
      if (node.awaitsResult) this.settle(node.parentNode.start + [...node.parentNode.children].indexOf(node));
    }
    this.list.grow();
    this.streaming.textContent = streamingText();
    if (staysAtEnd) this.list.toEnd();
  },

  /** Builds a call again once it has its result. */
  settle(index) {
    if (session.chat[index].result) this.list.node(index).replaceWith(chatNode(session.chat[index]));
  },

  /** Marks what was said at or just before an event. */
  select(seq) {
    const first = bisect(session.chat, seq, (item) => item.seq);
    this.list.select(session.chat[first]?.seq === seq ? first : first - 1);
  },

  stepTurn(by) {
    const from = this.list.selected < 0 ? session.chat.length : this.list.selected;
    const isNext = (item, index) => item.kind === "turn" && (index - from) * by > 0;
    const index = by > 0 ? session.chat.findIndex(isNext) : session.chat.findLastIndex(isNext);
    if (index >= 0) this.list.select(index, "start");
    this.list.root.focus();
  },
};

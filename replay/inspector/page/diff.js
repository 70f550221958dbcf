// What changed between two requests. The answer is that of `troupe audit --diff`, made by Python.

const earlierOf = (request) => session.requests.get(place.against) ?? session.requests.get(request.previous);

async function comparisonOf(first, second) {
  const name = `${first}/${second}`;
  if (!session.comparisons.has(name)) {
    const command = `troupe audit ${session.id} --diff ${first} ${second}`;
    if (!session.isLive) throw new Error(`This file does not hold that comparison. For it, run: ${command}`);
    session.comparisons.set(name, await ask(`diff/${name}`));
  }
  return session.comparisons.get(name);
}

function changeNode(row) {
  const [heading, number, lines] = row.change;
  const [how, ...rest] = heading.split(" ");
  const part = session.parts[number];
  const sign = el(`span.badge.${{ added: "good", removed: "bad" }[how] ?? "dim"}`, how);
  const body = () => [part ? el("pre", part.text) : diffNode(lines.map((line) => line.slice(2)))];
  return collapsible(row, part?.group, [sign, el("b", rest.join(" ")), preview(part?.text ?? "")], body);
}

function verdict({ first, second, changes, where, causes }) {
  if (causes.length) {
    const lines = causes.map((cause) => el("div", `Cause: ${cause}`));
    return el("div.verdict.bad", el("b", `The cached prefix broke at ${where}.`), lines);
  }
  const words = changes.length ? `Request ${second} extends request ${first}.` : `Requests ${first} and ${second} have the same body.`;
  return el("div.verdict.good", el("b", "The prefix holds."), ` ${words}`);
}

views.set("diff", requestView("Diff", {
  also: () => place.against,

  head(request) {
    const onchange = ({ target }) => go({ ...atRequest(request.n, "diff"), against: Number(target.value) });
    const value = earlierOf(request)?.n ?? "";
    const chooser = el("input", { type: "number", min: 1, max: session.requests.size, value, onchange });
    return [requestTitle(request, el("label.dim.line", "against", chooser))];
  },

  async body(root, request) {
    const other = earlierOf(request);
    const note = root.appendChild(el("p.empty", other ? "Comparing…" : `This is the first ${request.purpose} request, so it repeats none.`));
    if (!other) return;
    if (other === request) return void (note.textContent = "Choose another request to compare it with.");
    try {
      const comparison = await comparisonOf(Math.min(other.n, request.n), Math.max(other.n, request.n));
      if (!note.isConnected) return;
      note.replaceWith(el("div.head", verdict(comparison)));
      listIn(root, comparison.changes.map((change) => ({ change, isOpen: change[1] < 0 })), changeNode, 32);
    } catch (error) {
      note.textContent = error.message;
    }
  },
}));

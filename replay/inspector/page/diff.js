// What changed between two requests, and where the later stopped repeating the earlier.

/** Marks what lies between the common start and end, and has no equal on the other side. */
function differences(before, after, key = (each) => each) {
  const shortest = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head < shortest && key(before[head]) === key(after[head])) head++;
  while (head + tail < shortest && key(before.at(-1 - tail)) === key(after.at(-1 - tail))) tail++;
  const [old, fresh] = [before, after].map((side) => side.slice(head, side.length - tail));
  function unmatched(side, other) {
    const spare = new Map();
    for (const each of other.map(key)) spare.set(each, (spare.get(each) ?? 0) + 1);
    return side.filter((each) => {
      const count = spare.get(key(each)) ?? 0;
      spare.set(key(each), count - 1);
      return count <= 0;
    });
  }
  return { head, removed: unmatched(old, fresh), added: unmatched(fresh, old) };
}

function changedLines(before, after) {
  const { removed, added } = differences(before.split("\n"), after.split("\n"));
  const marked = (lines, name, sign) => lines.map((line) => el(`span.${name}`, `${sign} ${line}`));
  return el("pre", marked(removed, "removed", "-"), marked(added, "added", "+"));
}

/** Outside the messages, a part that went and one of its name that came are one change. */
function changeRows({ removed, added }) {
  const name = ({ part }) => part.section !== "messages" && `${part.section} ${titleOf(part)}`;
  const gone = new Set(removed);
  const came = added.map((each) => {
    const was = name(each) && [...gone].find((other) => name(other) === name(each));
    gone.delete(was);
    return { ...each, change: was ? "changed" : "added", was: was?.part };
  });
  return [...withHeadings([...gone].map((each) => ({ ...each, change: "removed" }))), ...withHeadings(came)];
}

function changeNode({ heading, change, part, was }) {
  if (heading) return el("h4", heading);
  const sign = el(`span.badge.${{ added: "good", removed: "bad", changed: "dim" }[change]}`, change);
  if (!was) return partNode(part, sign);
  const node = partNode(part, sign, () => [changedLines(was.text, part.text)]);
  node.open = true;
  return node;
}

function verdict(request, earlier, before, head) {
  const tokens = before.slice(0, head).reduce((sum, { part }) => sum + part.tokens, 0);
  const repeated = `${counted(head, "part")}, about ${counted(tokens, "token")}`;
  const causes = earlier.n === request.previous ? request.causes : [];
  if (causes.length || head < before.length) {
    const where = before[head] ? `${placeOf(before[head])} (${titleOf(before[head].part)})` : "the endpoint";
    return el(
      "div.verdict.bad",
      el("b", `${causes.length ? "The cached prefix broke" : "They first differ"} at ${where}.`),
      causes.map((cause) => el("div", `Cause: ${cause}`)),
      el("div.dim", `Before that they share ${repeated}.`),
    );
  }
  return el("div.verdict.good", el("b", "The prefix holds."), ` It repeats all of request ${earlier.n}: ${repeated}.`);
}

views.set("diff", requestView("Diff", (root, request) => {
  const earlier = session.requests.get(place.against) ?? session.requests.get(request.previous);
  const onchange = ({ target }) => go({ request: request.n, against: target.value });
  const value = earlier?.n ?? "";
  const chooser = el("input", { type: "number", min: 1, max: session.requests.size, value, onchange });
  const head = root.appendChild(el("div.head", requestTitle(request, el("label.dim", "against ", chooser))));
  if (!earlier) {
    root.append(el("p.empty", `This is the first ${request.purpose} request, so it repeats none.`));
    return;
  }
  const before = partsOf(earlier);
  const found = differences(before, partsOf(request), ({ part }) => part);
  head.append(verdict(request, earlier, before, found.head));
  listIn(root, changeRows(found), changeNode, 32);
}));

// Elements and figures. Strings become text nodes here, and nothing is ever parsed as HTML.

const byId = (id) => document.getElementById(id);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** `el("a.dim", {href}, ...children)`. The properties are optional, and false children skipped. */
function el(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  if (children[0]?.constructor === Object) Object.assign(node, children.shift());
  for (const child of children.flat()) if (child) node.append(child);
  return node;
}

function tinted(node, colour) {
  if (colour) node.style.setProperty("--tint", `var(--${colour})`);
  return node;
}

/** A box whose body is built when it is first opened. `state.isOpen` outlasts the element. */
function collapsible(state, colour, summary, body) {
  const node = tinted(el("details", el("summary", summary)), colour);
  function follow() {
    state.isOpen = node.open;
    if (node.open && node.children.length === 1) node.append(...body().filter(Boolean));
  }
  node.open = Boolean(state.isOpen);
  node.addEventListener("toggle", follow);
  follow();
  return node;
}

/** Marks each match, also one that runs across elements, as words do across bold. */
function markIn(root, pattern) {
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  const texts = [];
  let all = "";
  while (walker.nextNode()) {
    texts.push([walker.currentNode, all.length, all.length + walker.currentNode.length]);
    all += walker.currentNode.data;
  }
  // From the last, so that splitting a text does not move the matches that are still to come.
  for (const { 0: found, index } of [...all.matchAll(new RegExp(pattern, "gi"))].slice(0, 200).reverse()) {
    for (const [text, start, stop] of texts) {
      if (stop <= index || start >= index + found.length) continue;
      const range = new Range();
      range.setStart(text, Math.max(index - start, 0));
      range.setEnd(text, Math.min(index + found.length - start, text.length));
      range.surroundContents(el("mark"));
    }
  }
}

function diffNode(lines) {
  const kind = (line) => (/^(diff |index |\+\+\+ |--- |@@)/.test(line) ? "dim" : { "+": "added", "-": "removed" }[line[0]]);
  return el("pre.diff", lines.map((line) => el(`span.${kind(line) ?? "same"}`, line || " ")));
}

function table(header, rows) {
  const row = (tag, cells) => el("tr", cells.map((cell) => el(tag, cell)));
  return el("div.wide", el("table.figures", row("th", header), rows.map((cells) => row("td", cells))));
}

/** The server's answer. If it has none, the error says why. */
async function ask(path) {
  const response = await fetch(path).catch(() => Promise.reject(new Error("The server cannot be reached.")));
  if (!response.ok) throw new Error((await response.text()) || `The server answered ${response.status}.`);
  return response.json();
}

const preview = (text) => el("span.dim.grow", text.slice(0, 200));
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 }).format;
const whole = new Intl.NumberFormat("en").format;
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
const percent = (part, all) => `${Math.round((100 * part) / (all || 1))}%`;
const dollars = (usd) => `$${usd.toFixed(usd < 0.1 ? 4 : 2)}`;
const clock = (time) => new Date(time * 1000).toLocaleTimeString("en-GB");

/** The first index whose value is not below `target`, in a rising list. */
function bisect(values, target, key = (value) => value) {
  let [low, high] = [0, values.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (key(values[middle]) < target) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Clears a canvas at the screen's density. `ink` gives a colour of the present theme. */
function surface(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = `11px ${getComputedStyle(canvas).fontFamily}`;
  pen.textBaseline = "middle";
  const inks = new Map();
  function ink(name) {
    if (!inks.has(name)) {
      canvas.style.color = `var(--${name})`;
      inks.set(name, getComputedStyle(canvas).color);
    }
    return inks.get(name);
  }
  return { pen, width, height, ink };
}

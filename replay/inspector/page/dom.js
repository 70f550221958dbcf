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

/** A box whose body is built when it is first opened. */
function collapsible(colour, summary, body) {
  const node = tinted(el("details", el("summary", summary)), colour);
  node.addEventListener("toggle", () => node.append(...body()), { once: true });
  return node;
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

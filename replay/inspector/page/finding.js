// Finds plain text, in any case, in the conversation, in what requests held, and in the events.

const MOST_HITS = 2000;
const SHORTEST_BASE64_BYTES = 6;

const query = () => place.q.trim().normalize("NFC");
const literal = (text) => new RegExp(text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i");
/** On the screen, a line break or two spaces look like one space. */
const asRead = () => new RegExp(literal(query()).source.replace(/ +/g, "\\s+"), "i");

function markQuery(node) {
  if (query()) markIn(node, asRead());
  return node;
}

const wordsOf = (node) => (typeof node === "string" ? node : node[1].map(wordsOf).join(""));

/** An answer is found as it reads, and also as it was written. */
function textsOf(item) {
  switch (item.kind) {
    case "answer":
      return [item.prose ? wordsOf(item.prose) : item.text?.replace(/\*|`|~~|\b_+|_+\b/g, ""), item.text];
    case "call":
      return [argumentsText(item), item.result?.text];
    case "action":
      return [session.actions.get(item.title).detail];
    default:
      return [item.text];
  }
}

/** The characters that the text alone decides in base64, at each of the three places it can start. */
function base64Forms(text) {
  const bytes = String.fromCharCode(...new TextEncoder().encode(text));
  return (bytes.length < SHORTEST_BASE64_BYTES ? [] : [0, 1, 2]).flatMap((lead) => {
    const form = btoa("\0".repeat(lead) + bytes).slice(Math.ceil((lead * 4) / 3), Math.floor(((lead + bytes.length) * 4) / 3));
    return [form, form.replaceAll("+", "-").replaceAll("/", "_")];
  });
}

/** What a server would answer, from what a file holds: each part's text, and its unescaped lines. */
function searchPiecesHere(text) {
  const [pattern, forms, known] = [literal(text), base64Forms(text), new Map()];
  function holds(number) {
    if (!known.has(number)) {
      const { text, unescaped = "", source_name: sourceName = "" } = session.parts[number];
      const isEncoded = (each) => forms.some((form) => each.replaceAll("\n", "").includes(form));
      known.set(number, pattern.test(sourceName) || [text, unescaped].some((each) => pattern.test(each) || isEncoded(each)));
    }
    return known.get(number);
  }
  const hits = session.pieces.flatMap((piece, index) => {
    const numbers = piece.map(([number]) => number);
    const holders = numbers.filter(holds);
    if (holders.length || numbers.length < 2) return holders.map((number) => [index, number]);
    // A match can span several parts. It is listed under the one that it starts in.
    let start = numbers.map((number) => session.parts[number].text).join("").search(pattern);
    return start < 0 ? [] : [[index, numbers.find((number) => (start -= session.parts[number].text.length) < 0)]];
  });
  return { searched: session.pieces.length, hits };
}

/** Takes in the pieces that `found` has not searched yet. A live page asks the audit's own code. */
async function searchPieces(found) {
  const { searched, hits } = session.isLive
    ? await ask(`search?from=${found.searched}&q=${encodeURIComponent(found.text.toWellFormed())}`)
    : searchPiecesHere(found.text);
  found.searched = searched;
  for (const [piece, part] of hits) found.pieces.set(part, (found.pieces.get(part) ?? new Set()).add(piece));
}

/** Every request that has one of these pieces, without listing any request's pieces. */
function requestsHolding(pieces) {
  const sorted = [...pieces].sort((a, b) => a - b);
  const firstAt = new Map();
  for (const { n, base, shared, runs } of session.requests.values()) {
    let [first, offset] = [firstAt.get(base) < shared ? firstAt.get(base) : -1, shared];
    for (const [start, stop] of first < 0 ? runs : []) {
      const piece = sorted[bisect(sorted, start)];
      if (piece < stop) {
        first = offset + piece - start;
        break;
      }
      offset += stop - start;
    }
    if (first >= 0) firstAt.set(n, first);
  }
  return [...firstAt.keys()].map((n) => session.requests.get(n));
}

/** Such as `1-3, 7`. */
function ranges(requests) {
  const runs = [];
  for (const { n } of requests) {
    if (runs.at(-1)?.[1] === n - 1) runs.at(-1)[1] = n;
    else runs.push([n, n]);
  }
  return runs.map(([first, last]) => (first === last ? first : `${first}-${last}`)).join(", ");
}

/** Each has an `id` that stays the same as the log grows. */
function* hitsOf(found) {
  const pattern = asRead();
  for (const item of session.chat) {
    const text = textsOf(item).find((each) => each && pattern.test(each));
    if (text) yield { id: `item-${item.number}`, where: item.kind, text, item };
  }
  for (const [number, pieces] of found.pieces) {
    const part = session.parts[number];
    yield { id: `part-${number}`, where: part?.label ?? "protocol", text: part?.text ?? "In the protocol's own syntax", part, pieces };
  }
  for (const event of session.events) {
    event.text ??= `${event.fields.type} ${fieldsText(event)}`;
    if (pattern.test(event.text)) yield { id: `event-${event.seq}`, where: `event ${event.seq}`, text: event.text, event };
  }
}

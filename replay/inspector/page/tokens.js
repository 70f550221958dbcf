// Each request's input, stacked by source, with the share that the provider had cached.

const PLOT = { left: 56, right: 16, top: 26, bottom: 26, widestPx: 64 };

function gridStep(highest) {
  const power = 10 ** Math.floor(Math.log10(highest / 4));
  return Math.max(1, power * [1, 2, 5, 10].find((factor) => factor * power * 5 >= highest));
}

function drawPlot(canvas) {
  const { pen, ink, width, height } = surface(canvas);
  const requests = [...session.requests.values()];
  const sizes = requests.map(tokensOf);
  const highest = sizes.reduce((most, { total }) => Math.max(most, total), 1);
  const slot = Math.min((width - PLOT.left - PLOT.right) / requests.length, PLOT.widestPx);
  const y = (tokens) => height - PLOT.bottom - (tokens / highest) * (height - PLOT.top - PLOT.bottom);
  const fill = (colour) => { pen.fillStyle = ink(colour); };
  pen.textAlign = "right";
  for (let tokens = 0; tokens <= highest; tokens += gridStep(highest)) {
    fill("line");
    pen.fillRect(PLOT.left, Math.round(y(tokens)), width - PLOT.left - PLOT.right, 1);
    fill("dim");
    pen.fillText(compact(tokens), PLOT.left - 8, y(tokens));
  }
  pen.textAlign = "center";
  const [labelEvery, current] = [Math.ceil(36 / slot), currentRequest()];
  const [gap, barPx] = slot > 5 ? [slot * 0.1, slot * 0.8] : [0, Math.ceil(slot)];
  requests.forEach((request, index) => {
    const { bands, cached, total } = sizes[index];
    const left = Math.round(PLOT.left + index * slot + gap);
    let below = 0;
    for (const [group, tokens] of bands) {
      fill(group);
      pen.fillRect(left, y(below + tokens), barPx, y(below) - y(below + tokens));
      below += tokens;
    }
    if (cached) {
      fill("pane");
      pen.globalAlpha = 0.5;
      pen.fillRect(left, y(cached), barPx, y(0) - y(cached));
      pen.globalAlpha = 1;
      fill("text");
      pen.fillRect(left, y(cached) - 1, barPx, 2);
    }
    fill("bad");
    if (request.causes.length && request.purpose === "turn") pen.fillText("▾", left + barPx / 2, y(total) - 8);
    fill("dim");
    if (index % labelEvery === 0) pen.fillText(request.n, left + barPx / 2, y(0) + 16);
    fill("accent");
    if (request === current) pen.fillRect(left, y(0) + 3, Math.max(barPx, 3), 3);
  });
  canvas.onclick = ({ offsetX }) => {
    const request = requests[Math.floor((offsetX - PLOT.left) / slot)];
    if (request) go(atRequest(request.n, "tokens"));
  };
}

function showTokens(root, request) {
  const key = el("div.dim", "The pale part under each line was cached. ", el("span.bad", "▾"), " marks a broken prefix.");
  const canvas = el("canvas", { id: "plot", role: "img", ariaLabel: "Input tokens of each request, by source" });
  root.append(el("div.head", requestTitle(request), usageLine(request), legend(tokensOf(request).bands), key), canvas);
  drawPlot(canvas);
}

const latestRequest = () => [session.requests.size, session.requests.get(session.requests.size)?.outcome];

views.set("tokens", requestView("Tokens", showTokens, latestRequest));

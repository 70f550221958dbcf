// Stacked columns, with their values on hover.

const PLOT = { left: 56, right: 16, top: 26, bottom: 26, widestPx: 64 };

/** Each entry is a colour, a name and a figure. */
function legend(entries) {
  const entry = ([colour, name, figure]) => el("span", tinted(el("i"), colour), `${name} `, el("b", figure));
  return el("div.legend", entries.map(entry));
}

function gridStep(highest) {
  const power = 10 ** Math.floor(Math.log10(highest / 4));
  return power * [1, 2, 5, 10].find((factor) => factor * power * 5 >= highest);
}

/**
 * Adds a plot to `root`. A column has a `label` and `bands` of colour and value, and may have a
 * `pale` height, and be `isFlagged` or `isCurrent`. `tip` and `onChoose` are given a column.
 */
function plotIn(root, name, columns, { format = compact, tip, onChoose }) {
  const [canvas, box] = [el("canvas", { role: "img", ariaLabel: name }), el("div.tip")];
  root.append(el("div.plot", canvas, box));
  let slot = 1;
  const under = ({ offsetX }) => columns[Math.floor((offsetX - PLOT.left) / slot)];
  canvas.onclick = (click) => under(click) && onChoose?.(under(click));
  canvas.onpointerleave = () => box.replaceChildren();
  canvas.onpointermove = (pointer) => {
    box.replaceChildren(...(under(pointer) ? tip(under(pointer)) : []));
    const isRight = pointer.offsetX > canvas.clientWidth / 2;
    box.style.left = `${Math.max(0, pointer.offsetX + (isRight ? -box.offsetWidth - 16 : 16))}px`;
  };
  canvas.draw = () => (slot = drawColumns(canvas, columns, format));
  canvas.draw();
  new ResizeObserver(canvas.draw).observe(canvas);
}

const redrawPlots = () => document.querySelectorAll(".plot canvas").forEach((canvas) => canvas.draw());

/** Returns the width that each column has. */
function drawColumns(canvas, columns, format) {
  const { pen, ink, width, height } = surface(canvas);
  const totalOf = ({ bands }) => bands.reduce((sum, [, value]) => sum + value, 0);
  const highest = columns.reduce((most, column) => Math.max(most, totalOf(column)), 0) || 4;
  const slot = Math.min((width - PLOT.left - PLOT.right) / columns.length, PLOT.widestPx);
  const y = (value) => height - PLOT.bottom - (value / highest) * (height - PLOT.top - PLOT.bottom);
  const fill = (colour) => { pen.fillStyle = ink(colour); };
  pen.textAlign = "right";
  for (let value = 0; value <= highest; value += gridStep(highest)) {
    fill("line");
    pen.fillRect(PLOT.left, Math.round(y(value)), width - PLOT.left - PLOT.right, 1);
    fill("dim");
    pen.fillText(format(value), PLOT.left - 8, y(value));
  }
  pen.textAlign = "center";
  const labelEvery = Math.ceil((pen.measureText(columns.at(-1)?.label).width + 14) / slot);
  const [gap, barPx] = slot > 5 ? [slot * 0.1, slot * 0.8] : [0, Math.ceil(slot)];
  columns.forEach(({ label, bands, pale, isFlagged, isCurrent }, index) => {
    const left = Math.round(PLOT.left + index * slot + gap);
    let below = 0;
    for (const [colour, value] of bands) {
      fill(colour);
      pen.fillRect(left, y(below + value), barPx, y(below) - y(below + value));
      below += value;
    }
    if (pale) {
      fill("pane");
      pen.globalAlpha = 0.5;
      pen.fillRect(left, y(pale), barPx, y(0) - y(pale));
      pen.globalAlpha = 1;
      fill("text");
      pen.fillRect(left, y(pale) - 1, barPx, 2);
    }
    fill("bad");
    if (isFlagged) pen.fillText("▾", left + barPx / 2, y(below) - 8);
    fill("dim");
    if (index % labelEvery === 0) pen.fillText(label, left + barPx / 2, y(0) + 16);
    fill("accent");
    if (isCurrent) pen.fillRect(left, y(0) + 3, Math.max(barPx, 3), 3);
  });
  return slot;
}

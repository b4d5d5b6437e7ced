// Drawing a trend from the rows of its table.

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(name).trim();
const zone = document.documentElement.dataset.zone;
let plots = [];

export function drawCharts() {
  for (const plot of plots) plot.destroy();
  const rows = [...document.querySelectorAll("[data-point]")];
  const table = rows.map((row) => JSON.parse(row.dataset.point).flat());
  const [since = [], until, comments, ...nets] = Array.from(table[0] ?? [], (_, column) => table.map((row) => row[column]));
  const others = nets.pop();
  const middles = since.map((start, index) => (start + until[index]) / 2);
  const points = nets.map((values) => values.map((net) => net && 100 * net));
  plots = [...document.querySelectorAll(".chart")].map((element) => {
    const volume = element.dataset.kind === "volume";
    const options = { ...frame(element, rows, [since[0], until.at(-1)], volume), ...(volume ? bars() : lines()) };
    const plot = new uPlot(options, volume ? [middles, comments, others] : [middles, ...points], element);
    plot.over.addEventListener("click", () => follow(plot, rows), true);
    return plot;
  });
}

// A drag zooms in on its periods, and a click opens one period's comments.
function follow(plot, rows) {
  const { left, width } = plot.select;
  if (!width) return rows[plot.cursor.idx]?.querySelector("[data-count]")?.click();
  const [first, last] = [left, left + width].map((x) => new URL(rows[plot.posToIdx(x)].querySelector(".zoom").href));
  first.searchParams.set("until", last.searchParams.get("until"));
  location.assign(first);
}

function frame(element, rows, span, volume) {
  const axis = { stroke: colour("--muted"), font: "12px system-ui", ticks: { show: false } };
  const grid = { stroke: colour("--rule"), width: 1 };
  const signed = (_, values) => values.map((value) => (value > 0 ? `+${value}` : `${value}`.replace("-", "−")));
  const counted = (_, values) => values.map((value) => value.toLocaleString("en", { notation: "compact" }));
  return {
    width: element.clientWidth,
    height: element.clientHeight,
    padding: [16, 20, volume ? 0 : 10, 0],
    legend: { show: false },
    cursor: { y: false, points: { show: false }, drag: { x: true, setScale: false, dist: 8, click: () => {} }, sync: { key: "trend" } },
    tzDate: (seconds) => uPlot.tzDate(new Date(seconds * 1000), zone),
    scales: { x: { range: span }, y: { range: (_, __, most) => (volume ? [0, Math.max(most, 2)] : [-100, 100]) } },
    axes: [
      { ...axis, show: volume, grid: { show: false }, size: 26, space: 80, values: dates },
      { ...axis, grid, size: 44, ...(volume ? { values: counted, space: 24 } : { values: signed, incrs: [50] }) },
    ],
    hooks: { setCursor: [(plot) => describe(rows[plot.cursor.idx])], drawAxes: volume ? [] : [zeroLine], draw: [(plot) => turns(plot, volume ? "volume" : "mood")] },
  };
}

function dates(_, ticks, __, ___, step) {
  return ticks.map((seconds) => {
    const written = (parts) => new Date(seconds * 1000).toLocaleString("en-GB", { timeZone: zone, ...parts });
    const time = written({ hour: "2-digit", minute: "2-digit" });
    if (step >= 28 * 86400) return written({ month: "short", year: "numeric" });
    return step < 86400 && time !== "00:00" ? time : written({ day: "numeric", month: "short" });
  });
}

function lines() {
  const unseen = { stroke: "transparent", points: { show: false }, spanGaps: true };
  const line = (stroke) => ({ stroke, width: 2, spanGaps: true, points: { show: true, size: 4, fill: stroke } });
  return {
    series: [{}, line(colour("--ink")), unseen, unseen, unseen, unseen, { ...line(colour("--subtext")), dash: [6, 5] }],
    bands: [
      { series: [3, 2], fill: `${colour("--edge")}26` },
      { series: [5, 4], fill: `${colour("--edge")}40` },
    ],
  };
}

function bars() {
  const paths = uPlot.paths.bars({ size: [0.8, 60] });
  return { series: [{}, { paths, fill: colour("--edge"), width: 0, points: { show: false } }, { stroke: colour("--subtext"), width: 2, dash: [6, 5], points: { show: false } }] };
}

function zeroLine(plot) {
  plot.ctx.fillStyle = colour("--edge");
  plot.ctx.fillRect(plot.bbox.left, Math.round(plot.valToPos(0, "y", true)), plot.bbox.width, devicePixelRatio);
}

// Each has the number of its line in the list below the chart. Those that are close together share a label.
function turns({ ctx, bbox, valToPos }, kind) {
  ctx.save();
  Object.assign(ctx, { fillStyle: colour("--ink"), font: `600 ${12 * devicePixelRatio}px system-ui`, textAlign: "center", textBaseline: "bottom" });
  const labels = [];
  for (const item of document.querySelectorAll(`[data-turn=${kind}]`)) {
    const x = Math.round(valToPos(Number(item.dataset.at), "x", true));
    ctx.fillRect(x, bbox.top, devicePixelRatio, bbox.height);
    if (x - labels.at(-1)?.x < 20 * devicePixelRatio) labels.at(-1).numbers.push(item.value);
    else labels.push({ x, numbers: [item.value] });
  }
  for (const { x, numbers } of labels) ctx.fillText(numbers.join(", "), x, bbox.top);
  ctx.restore();
}

function describe(row) {
  if (!row) return;
  const heads = row.closest("table").tHead.rows[0].cells;
  const cells = [...row.cells].filter((cell) => cell.textContent.trim());
  const said = cells.map((cell) => `${heads[cell.cellIndex].textContent} ${cell.textContent.trim()}`);
  document.querySelector(".reading").textContent = said.join(" · ");
}

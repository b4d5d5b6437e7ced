// What every page does: forms, drawings, and the overview's live updates.

import { drawArcs, light } from "./arcs.js";
import { drawCharts } from "./charts.js";
import { announceOnNextPage } from "./notices.js";
import { freshPage, reporting, send } from "./requests.js";
import "./uploads.js";

const POLL_MILLISECONDS = 2000;
const RESTS_A_REQUEST = 5;

function draw() {
  drawCharts();
  drawArcs();
}

async function post(form, button, anyway) {
  const { post: path, into, then } = { ...form.dataset, ...button.dataset };
  button.disabled = true;
  const response = await send(path, { ...Object.fromEntries(new FormData(form)), ...anyway }).finally(() => (button.disabled = false));
  if (into) {
    document.getElementById(into).innerHTML = await response.text();
    return drawArcs();
  }
  const answer = response.status === 204 ? {} : await response.json();
  announceOnNextPage(answer, answer.then ?? then);
}

// It holds still while the reader is in it with the keyboard, or has some of its text selected. Returns what it shows.
async function update(region, shown) {
  const selection = getSelection();
  const reading = region.querySelector(":focus-visible") || (!selection.isCollapsed && selection.containsNode(region, true));
  const live = document.querySelector("#live").checked;
  document.querySelector("#paused").hidden = !(live && reading);
  if (document.hidden || reading || !live) return shown;
  const page = await freshPage();
  const fresh = page.getElementById(region.id).innerHTML;
  for (const list of document.querySelectorAll(".filters select")) {
    const known = new Set(Array.from(list.options, (option) => option.value));
    list.append(...[...page.querySelector(`.filters [name=${list.name}]`).options].filter((option) => !known.has(option.value)));
  }
  if (fresh === shown) return shown;
  for (const { id } of region.querySelectorAll("details[open]")) page.getElementById(id)?.setAttribute("open", "");
  region.replaceChildren(...page.getElementById(region.id).childNodes);
  draw();
  return fresh;
}

// A page that is slow to count is asked for less often.
async function keepLive(region) {
  let shown = region.innerHTML;
  for (let took = 0; ; ) {
    await new Promise((resolve) => setTimeout(resolve, Math.max(POLL_MILLISECONDS, RESTS_A_REQUEST * took)));
    const started = performance.now();
    await reporting(document.querySelector("#offline"), async () => (shown = await update(region, shown)));
    took = performance.now() - started;
  }
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.dataset.post ?? event.submitter?.dataset.post) {
    event.preventDefault();
    reporting(form.querySelector("output"), (anyway) => post(form, event.submitter, anyway));
  }
});
document.addEventListener("formdata", ({ target, formData }) => {
  if ("tidy" in target.dataset) for (const [name, value] of [...formData]) if (!value) formData.delete(name);
});
for (const [name, lit] of [["pointerover", true], ["pointerout", false]]) {
  document.addEventListener(name, ({ target }) => {
    const verdict = target.closest("[data-opinion]");
    if (verdict) light(verdict, lit);
  });
}
let frame;
const drawSoon = () => (cancelAnimationFrame(frame), (frame = requestAnimationFrame(draw)));
document.addEventListener("toggle", ({ target }) => target.open && target.matches(".comment") && drawSoon(), true);
addEventListener("resize", drawSoon);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawSoon);

// Before the charts are drawn into it, the overview is as the server sent it.
if (document.querySelector("#live")) keepLive(document.querySelector("#overview"));
draw();
document.querySelector(".chosen")?.scrollIntoView();
if (document.querySelector("#editor")) await import("./editor.js");
if (document.querySelector(".taken")) await import("./patterns.js");
if (document.querySelector("#audit")) await import("./audit.js");
document.documentElement.dataset.listening = "";

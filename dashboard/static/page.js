// What every page does: forms, drawings, and the overview's live updates.

import { drawArcs, light } from "./arcs.js";
import { drawCharts } from "./charts.js";
import { freshPage, reporting, send } from "./requests.js";

const POLL_MILLISECONDS = 2000;

function draw() {
  drawCharts();
  drawArcs();
}

async function post(form, button, anyway) {
  const { post: path, into, then, confirm: question } = { ...form.dataset, ...button.dataset };
  if (question && !confirm(question)) return;
  button.disabled = true;
  const response = await send(path, { ...Object.fromEntries(new FormData(form)), ...anyway }).finally(() => (button.disabled = false));
  if (into) {
    document.getElementById(into).innerHTML = await response.text();
    drawArcs();
  } else if (then) location.assign(then);
  else location.reload();
}

function addPattern(name) {
  const fields = document.querySelector("#declare").elements;
  fields.name.value ||= name;
  fields.patterns.value = `${fields.patterns.value.trim()}\n${name}`.trim();
  fields.patterns.scrollIntoView({ block: "nearest" });
}

// It holds still while the reader is in it with the keyboard, or has some of its text selected.
async function update(region) {
  const reading = region.querySelector(":focus-visible") || !getSelection().isCollapsed;
  if (document.hidden || reading || !document.querySelector("#live").checked) return;
  const state = document.documentElement.dataset;
  if ((await (await send("/version")).text()) === state.version) return;
  const page = await freshPage();
  for (const { id } of region.querySelectorAll("details[open]")) page.getElementById(id)?.setAttribute("open", "");
  region.replaceChildren(...page.getElementById(region.id).childNodes);
  state.version = page.documentElement.dataset.version;
  draw();
}

async function keepLive(region) {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
    await reporting(document.querySelector("#offline"), () => update(region));
  }
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.dataset.post) {
    event.preventDefault();
    reporting(form.querySelector("output"), (anyway) => post(form, event.submitter, anyway));
  }
});
document.addEventListener("formdata", ({ target, formData }) => {
  if ("tidy" in target.dataset) for (const [name, value] of [...formData]) if (!value) formData.delete(name);
});
document.addEventListener("click", ({ target }) => target.dataset?.pattern && addPattern(target.dataset.pattern));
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

draw();
document.querySelector(".chosen")?.scrollIntoView();
if (document.querySelector("#live")) keepLive(document.querySelector("#overview"));
if (document.querySelector("#editor")) await import("./editor.js");
if (document.querySelector("#audit")) await import("./audit.js");
document.documentElement.dataset.listening = "";
if (document.querySelector("[data-follow]")) location.replace(document.querySelector("[data-follow]").href);

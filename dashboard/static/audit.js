// The audit page. The next comments are fetched ahead and answers are saved behind, so that no key waits.

import { send } from "./requests.js";

const AHEAD = 3;

const element = (id) => document.getElementById(id);
const { subject, queue: listed } = element("audit").dataset;
const query = `?${new URLSearchParams({ subject })}`;
// Each tab takes its own order, so that people who check together seldom read the same comment.
const queue = listed.split(" ").filter(Boolean).map((pk) => [Math.random(), pk]).sort(([a], [b]) => a - b).map(([, pk]) => pk);
const fetched = new Map();
const passed = [];
let person = localStorage.person;
let shown = null;
let saving = Promise.resolve();
let estimating = Promise.resolve();
let unsaved = 0;

function report(error) {
  element("fault").value = error.message;
}

function fetchComment(pk) {
  if (!fetched.has(pk)) fetched.set(pk, send(`/audit/comments/${pk}${query}`).then((response) => response.text(), (error) => error));
  return fetched.get(pk);
}

async function show() {
  const [pk] = queue;
  shown = null;
  element("left").textContent = pk ? `${queue.length} left` : "";
  element("signing").hidden = Boolean(person || !pk);
  element("keys").hidden = !person || !(pk || passed.length);
  element("shown").hidden = !(person && pk);
  element("more").hidden = Boolean(pk);
  element("more").querySelector("h2").textContent = passed.some(({ by }) => !by) ? "Only skipped comments are waiting. Reload the page for them." : "No drawn comment is waiting";
  Object.assign(element("signed"), { hidden: !person, textContent: `Checking as ${person}` });
  if (!(person && pk)) return;
  queue.slice(0, AHEAD).forEach(fetchComment);
  const found = await fetchComment(pk);
  if (queue[0] !== pk) return;
  if (found instanceof Error) {
    fetched.delete(pk);
    element("shown").textContent = `${found.message} Skip this one, or reload the page.`;
  } else element("shown").innerHTML = found;
  shown = { pk, digest: element("shown").firstElementChild?.dataset.digest };
  scrollTo(0, 0);
}

async function showEstimate() {
  element("progress").innerHTML = await (await send(`/audit/estimate${query}`)).text();
  const band = element("progress").querySelector(".interval i");
  if (band) element("trail").prepend(band.cloneNode());
}

// Answers reach the server in the order of the keys. One that fails puts its comment back, next in line.
function save(path, body, failed) {
  unsaved += 1;
  saving = saving
    .then(() => send(path, { subject, ...body }))
    .catch((error) => (report(error), failed()))
    .then(() => void (--unsaved || (estimating = estimating.then(() => unsaved || showEstimate()).catch(report))));
}

function act(action) {
  if (action === "undo" ? !passed.length : !shown || (action !== "skip" && !shown.digest)) return;
  element("fault").value = "";
  if (action === "undo") {
    const { pk, by } = passed.pop();
    queue.unshift(pk);
    if (by) save(`/audit/comments/${pk}/undo`, { person: by }, () => {});
  } else {
    const turn = { pk: queue.shift(), by: action === "skip" ? null : person };
    passed.push(turn);
    if (turn.by) save(`/audit/comments/${turn.pk}`, { person, stance: action, digest: shown.digest }, () => putBack(turn));
  }
  show();
}

function putBack(turn) {
  if (!passed.includes(turn)) return;
  passed.splice(passed.indexOf(turn), 1);
  fetched.delete(turn.pk);
  queue.splice(1, 0, turn.pk);
  show();
}

element("keys").addEventListener("click", ({ target }) => target.closest("button") && act(target.closest("button").dataset.answer));
document.addEventListener("keydown", (event) => {
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input")) return;
  [...element("keys").children].find((button) => button.dataset.key === event.key.toLowerCase())?.click();
});
element("signing").addEventListener("submit", (event) => {
  event.preventDefault();
  localStorage.person = person = event.target.elements.person.value.trim();
  document.activeElement.blur();
  show();
});
element("signed").addEventListener("click", () => ((person = null), show()));
addEventListener("beforeunload", (event) => unsaved && event.preventDefault());

show();

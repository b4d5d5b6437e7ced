// Correcting a comment. The server counts code points, and a text field counts UTF-16 units.

import { drawArcs } from "./arcs.js";
import { announce, announceOnNextPage } from "./notices.js";
import { freshPage, reporting, send } from "./requests.js";

const dialog = document.querySelector("#editor");
const form = dialog.querySelector("form");
const output = form.querySelector("output");
const source = form.elements.text;
const FIELDS = ["polarity", "meant", "about", "compared_to"];
const signer = document.querySelector("#signer");
let comment, draft, opened;

// A text field would turn CR LF into one character, and shift every later offset.
const shownText = () => draft.text.replaceAll("\r", " ");
const personFor = (element) => element.dataset.person ?? signer.value.trim();

const address = (element) => element.dataset.address ?? `/corrections/${element.dataset.pk}`;
const fetchDraft = async (element) => (await send(`${address(element)}?shown=${element.dataset.shown}`)).json();

const COMMENT_ACTIONS = {
  async correct(element) {
    [comment, draft] = [element, await fetchDraft(element)];
    source.value = shownText();
    const context = draft.parent ? `In reply to: ${draft.parent}` : draft.title ? `Under the title: ${draft.title}` : "";
    Object.assign(form.querySelector(".context"), { textContent: context, hidden: !context });
    for (const [name, value] of Object.entries({ ...draft.flags, emotion: draft.emotion, attitude: draft.attitude })) {
      form.elements[name].value = value ?? "";
    }
    form.elements.person.value = personFor(element);
    form.elements.person.readOnly = "person" in element.dataset;
    form.querySelector(".opinions").replaceChildren(...draft.opinions.map(opinionFields));
    output.value = "";
    opened = JSON.stringify(edited());
    dialog.showModal();
    source.setSelectionRange(0, 0);
  },
  async confirm(element) {
    if (!personFor(element)) return COMMENT_ACTIONS.correct(element).then(() => form.elements.person.focus());
    await redraw(element, await send(address(element), { ...(await fetchDraft(element)), person: personFor(element) }));
  },
  async withdraw(element) {
    await send(`${address(element)}/withdraw`, { shown: element.dataset.shown });
    await redraw(element);
  },
};

const EDITOR_ACTIONS = {
  add() {
    const opinion = { expression: selected(), polarity: "positive", meant: "positive" };
    draft.opinions.push(opinion);
    const fields = form.querySelector(".opinions").appendChild(opinionFields(opinion));
    // It counts for no subject unless About is filled in, so the person must say which they mean.
    fields.querySelector(".nameless").hidden = false;
    fields.querySelector("[name=about]").required = true;
    fields.querySelector("select").focus();
  },
  remove(button) {
    const fields = button.closest(".opinion");
    draft.opinions = draft.opinions.filter((opinion) => opinion !== fields.opinion);
    fields.remove();
    source.focus();
  },
  set: (button) => setRole(button.closest(".role"), selected()),
  clear: (button) => setRole(button.closest(".role"), null),
  cancel: () => (JSON.stringify(edited()) === opened || confirm("Discard your changes?")) && dialog.close(),
};

function selected() {
  const words = source.value.slice(source.selectionStart, source.selectionEnd);
  if (!words.trim()) throw new Error("First select some words in the comment's text.");
  const start = [...source.value.slice(0, source.selectionEnd - words.trimStart().length)].length;
  return [start, start + [...words.trim()].length];
}

function setRole(row, span) {
  row.closest(".opinion").opinion[row.dataset.role] = span;
  row.querySelector("b").textContent = span ? [...draft.text].slice(...span).join("") : "–";
}

function opinionFields(opinion) {
  const fields = document.querySelector("#opinion").content.firstElementChild.cloneNode(true);
  const field = (name) => fields.querySelector(`[name=${name}]`);
  fields.opinion = opinion;
  for (const row of fields.querySelectorAll(".role")) setRole(row, opinion[row.dataset.role]);
  for (const name of [...FIELDS, "topic"]) field(name).value = opinion[name] ?? "";
  fields.addEventListener("input", ({ target }) => {
    // What is meant follows the wording, until they are made to differ.
    if (target.name === "polarity" && opinion.meant === opinion.polarity) field("meant").value = target.value;
    if (target.name === "nameless") Object.assign(field("about"), { disabled: target.checked, value: "" });
    for (const name of FIELDS) opinion[name] = field(name).value;
    // A topic that was never given is left to the model, and one that was cleared is none.
    if (target.name === "topic") opinion.topic = target.value;
  });
  return fields;
}

function edited() {
  const value = (name) => form.elements[name].value || null;
  const flags = Object.fromEntries(Object.keys(draft.flags).map((name) => [name, value(name)]));
  return { ...draft, flags, emotion: value("emotion"), attitude: value("attitude") };
}

async function save(anyway) {
  const person = form.elements.person.value;
  const button = Object.assign(form.querySelector(".primary"), { disabled: true });
  const response = await send(address(comment), { ...edited(), person, ...anyway }).finally(() => (button.disabled = false));
  if (signer) localStorage.person = signer.value = person;
  dialog.close();
  await redraw(comment, response);
}

// A comment leaves the review queue where it stood, and the others stay put until all are done.
async function dequeue(turn, answer) {
  const next = turn.nextElementSibling;
  turn.remove();
  if (!document.querySelector(".queued")) return announceOnNextPage(answer);
  announce(answer);
  next.querySelector("button")?.focus();
  const page = await freshPage();
  for (const id of ["rounds", "progress"]) document.getElementById(id).replaceWith(page.getElementById(id));
}

async function redraw(element, response) {
  if (element.closest(".queued")) return dequeue(element.closest(".queued"), await response.json());
  const fresh = (await freshPage()).getElementById(element.id);
  if (!fresh) return location.reload();
  element.replaceWith(Object.assign(fresh, { open: true }));
  drawArcs();
  fresh.querySelector("button")?.focus();
  return fresh;
}

// In a thread, a comment that has changed since it was drawn is drawn anew, with the refusal under it.
async function act(element, action) {
  try {
    await COMMENT_ACTIONS[action](element);
  } catch (error) {
    const shown = error.conflict && !element.closest(".queued") ? await redraw(element) : element;
    if (shown) shown.querySelector("output").value = error.message;
  }
}

source.addEventListener("beforeinput", (event) => event.preventDefault());
// What an input method types cannot be prevented, only taken out again.
for (const name of ["input", "compositionend"]) source.addEventListener(name, () => (source.value = shownText()));
// The dialog's own cancel event cannot be refused twice in a row.
dialog.addEventListener("keydown", (event) => {
  if (event.key !== "Escape" || event.isComposing) return;
  event.preventDefault();
  EDITOR_ACTIONS.cancel();
});
dialog.addEventListener("cancel", (event) => (event.preventDefault(), EDITOR_ACTIONS.cancel()));
if (signer) {
  signer.value = localStorage.person ?? "";
  signer.addEventListener("input", () => (localStorage.person = signer.value.trim()));
}
form.addEventListener("submit", (event) => {
  event.preventDefault();
  reporting(output, save);
});
document.addEventListener("click", ({ target, detail }) => {
  // The second click of a double one would meet another button in the same place: Undo after Confirm.
  const action = detail < 2 && target.dataset?.action;
  const element = action && target.closest(".comment");
  if (element) reporting(element.querySelector("output"), () => act(element, action));
  else if (action) reporting(output, () => EDITOR_ACTIONS[action](target));
});

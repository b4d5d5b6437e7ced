// Correcting a comment. The server counts code points, and a text field counts UTF-16 units.

import { drawArcs } from "./arcs.js";
import { freshPage, reporting, send } from "./requests.js";

const dialog = document.querySelector("#editor");
const form = dialog.querySelector("form");
const output = form.querySelector("output");
const source = form.elements.text;
const FIELDS = ["polarity", "meant", "about", "compared_to"];
let comment, draft;

const address = (element) => element.dataset.address ?? `/corrections/${element.dataset.pk}`;
const fetchDraft = async (element) => (await send(`${address(element)}?shown=${element.dataset.shown}`)).json();

const COMMENT_ACTIONS = {
  async correct(element) {
    [comment, draft] = [element, await fetchDraft(element)];
    // A text field would turn CR LF into one character, and shift every later offset.
    source.value = draft.text.replaceAll("\r", " ");
    for (const [name, value] of Object.entries({ ...draft.flags, emotion: draft.emotion, attitude: draft.attitude })) {
      form.elements[name].value = value ?? "";
    }
    form.elements.person.value = element.dataset.person ?? localStorage.person ?? "";
    form.elements.person.readOnly = "person" in element.dataset;
    form.querySelector(".opinions").replaceChildren(...draft.opinions.map(opinionFields));
    output.value = "";
    dialog.showModal();
    source.setSelectionRange(0, 0);
  },
  async confirm(element) {
    if (!localStorage.person) return COMMENT_ACTIONS.correct(element).then(() => form.elements.person.focus());
    await send(address(element), { ...(await fetchDraft(element)), person: localStorage.person });
    await redraw(element);
  },
  async withdraw(element) {
    await send(`${address(element)}/withdraw`, { shown: element.dataset.shown });
    await redraw(element);
  },
};

const EDITOR_ACTIONS = {
  add() {
    const opinion = { expression: selected(), polarity: "positive", meant: "positive", about: draft.opinions.at(-1)?.about };
    draft.opinions.push(opinion);
    const fields = form.querySelector(".opinions").appendChild(opinionFields(opinion));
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
  cancel: () => dialog.close(),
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
    for (const name of FIELDS) opinion[name] = field(name).value;
    // A topic that was never given is left to the model, and one that was cleared is none.
    if (target.name === "topic") opinion.topic = target.value;
  });
  return fields;
}

async function save(anyway) {
  const value = (name) => form.elements[name].value || null;
  const flags = Object.fromEntries(Object.keys(draft.flags).map((name) => [name, value(name)]));
  const label = { ...draft, flags, emotion: value("emotion"), attitude: value("attitude"), person: value("person") };
  const button = Object.assign(form.querySelector(".primary"), { disabled: true });
  await send(address(comment), { ...label, ...anyway }).finally(() => (button.disabled = false));
  localStorage.person = value("person");
  dialog.close();
  await redraw(comment);
}

// A comment leaves the review queue where it stood, and the others stay put until all are done.
function dequeue(turn) {
  const next = turn.nextElementSibling;
  turn.remove();
  if (!document.querySelector(".queued")) return location.reload();
  next.querySelector("button")?.focus();
}

async function redraw(element) {
  if (element.closest(".queued")) return dequeue(element.closest(".queued"));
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

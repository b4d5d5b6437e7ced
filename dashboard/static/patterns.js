// A subject's form shows what its patterns would take, as they are typed.

import { send } from "./requests.js";

const REST_MILLISECONDS = 400;
const preview = document.querySelector(".taken");
const form = preview.closest("form");
let timer;

async function show() {
  const [asked, fields] = [timer, Object.fromEntries(new FormData(form))];
  const answer = fields.name.trim() ? await send("/subjects/preview", fields).then((response) => response.text(), (error) => error) : "";
  if (asked !== timer) return;
  if (answer instanceof Error) preview.textContent = answer.message;
  else preview.innerHTML = answer;
}

function showSoon() {
  clearTimeout(timer);
  timer = setTimeout(show, REST_MILLISECONDS);
}

function addPattern(name) {
  const fields = form.elements;
  fields.name.value ||= name;
  // A comma would part the name in two.
  fields.patterns.value = `${fields.patterns.value.trim()}\n${name.replace(/[,，、;；]/g, " ")}`.trim();
  fields.patterns.scrollIntoView({ block: "nearest" });
  showSoon();
}

form.addEventListener("input", showSoon);
form.addEventListener("focusin", showSoon, { once: true });
document.addEventListener("click", ({ target }) => target.dataset?.pattern && addPattern(target.dataset.pattern));

// The bar that says what a change did, and takes it back. It outlasts the reload that shows the change.

import { reporting, send } from "./requests.js";

const bar = document.querySelector("#done");
const [undoButton, closeButton] = bar.querySelectorAll("button");

export function announce({ done, undo }) {
  bar.hidden = false;
  bar.querySelector("p").textContent = done;
  bar.querySelector("output").value = "";
  undoButton.hidden = !undo;
  undoButton.onclick = ({ detail }) => detail < 2 && reporting(bar.querySelector("output"), () => takeBack(done, undo));
}

export function announceOnNextPage(answer, address) {
  if (answer.done) sessionStorage.done = JSON.stringify(answer);
  if (address) location.assign(address);
  else location.reload();
}

async function takeBack(done, token) {
  await send("/undo", { token });
  announceOnNextPage({ done: `Undone: ${done}` });
}

closeButton.onclick = () => (bar.hidden = true);
if (sessionStorage.done) announce(JSON.parse(sessionStorage.done));
sessionStorage.removeItem("done");

// Sending the files that are dropped on the page, or chosen in its drop zone.

import { reporting, send } from "./requests.js";

const zone = () => document.querySelector(".drop");

async function upload(files) {
  const most = Number(zone().dataset.most);
  // A browser may report a refusal that comes in mid-upload as a broken connection.
  const large = files.find((file) => file.size > most);
  if (large) throw new Error(`${large.name} is over ${most / 1e6} MB. Compress it with gzip, or split it.`);
  const bar = Object.assign(zone().querySelector("progress"), { hidden: false });
  const tokens = [];
  try {
    for (const file of files) tokens.push((await (await send(`/import/file?${new URLSearchParams({ name: file.name })}`, file)).json()).file);
  } finally {
    bar.hidden = true;
  }
  location.assign(`/import?file=${tokens[0]}`);
}

const take = (files) => files.length && reporting(zone().querySelector("output"), () => upload([...files]));

document.addEventListener("change", ({ target }) => target.matches(".drop input") && take(target.files));
for (const name of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(name, (event) => {
    if (!zone() || !event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    zone().classList.toggle("over", name === "dragover");
    if (name === "drop") take(event.dataTransfer.files);
  });
}

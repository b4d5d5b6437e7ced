// Arcs from each expression to its target and its holder, drawn over the text wherever its lines have broken.

const RISE = 17;

export function drawArcs() {
  const texts = [...document.querySelectorAll("[data-arcs]")].map((text) => [text, linksIn(text)]);
  // All changes, then all measurements, then all drawing: each switch between them lays the page out again.
  for (const [text, links] of texts) {
    text.querySelector(".arcs")?.remove();
    for (const link of links) for (const end of link.ends) end.classList.add("joined");
  }
  const drawings = texts.map(([text, links]) => links.map((link) => arc(link, text.getBoundingClientRect())));
  texts.forEach(([text], index) => drawings[index].length && text.append(svg("svg", { class: "arcs", "aria-hidden": true }, ...drawings[index])));
}

export function light(verdict, lit) {
  const number = verdict.dataset.opinion;
  const parts = ["expression", "target", "holder", "arc"].map((role) => `[data-spans~="${role}-${number}"]`);
  for (const part of verdict.closest(".comment").querySelectorAll(parts.join())) part.classList.toggle("lit", lit);
}

function linksIn(text) {
  return [...text.parentElement.querySelectorAll("[data-opinion]")].flatMap((verdict) => {
    const number = verdict.dataset.opinion;
    const span = (role) => text.querySelector(`[data-spans~="${role}-${number}"]`);
    const tone = verdict.querySelector(".sign").getAttribute("aria-label");
    return ["target", "holder"].filter(span).map((role) => ({ role, number, tone, ends: [span("expression"), span(role)] }));
  });
}

function arc({ role, number, tone, ends }, origin) {
  // The headroom is on a span's last line.
  const [from, to] = ends.map((end) => {
    const box = [...end.getClientRects()].findLast((each) => each.width) ?? origin;
    return { x: box.left + box.width / 2 - origin.left, y: box.top - origin.top, height: box.height };
  });
  const level = Math.abs(from.y - to.y) < 5;
  const rise = level ? Math.min(RISE + Math.abs(to.x - from.x) / 25, 1.6 * RISE) : RISE;
  const [upper, lower] = from.y < to.y ? [from, to] : [to, from];
  const lane = lower.y - 0.75 * rise;
  const label = { x: (from.x + to.x) / 2, y: lane + 3 };
  let path = `M${from.x} ${from.y} C${from.x} ${from.y - rise} ${to.x} ${to.y - rise} ${to.x} ${to.y}`;
  // Between lines it runs in the lower one's headroom and ends under the upper span, so as to strike out no words.
  if (!level) {
    upper.y += upper.height + 1;
    const bend = Math.max(-12, Math.min(12, (upper.x - lower.x) / 2));
    path = `M${lower.x} ${lower.y} Q${lower.x} ${lane} ${lower.x + bend} ${lane} H${upper.x - bend} Q${upper.x} ${lane} ${upper.x} ${upper.y}`;
  }
  const tip = level || to === lower ? 5 : -5;
  return svg(
    "g",
    { class: `${tone} to-${role}`, "data-spans": `arc-${number}` },
    svg("path", { d: path }),
    svg("path", { d: `M${to.x - 3} ${to.y - tip} l3 ${tip} l3 ${-tip}` }),
    svg("text", label, role),
  );
}

function svg(name, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [attribute, value] of Object.entries(attributes)) element.setAttribute(attribute, value);
  element.append(...children);
  return element;
}

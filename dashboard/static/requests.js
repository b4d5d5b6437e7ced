// Talking to the server. A refusal becomes an Error with the server's own message.

export async function send(path, body) {
  const content = body instanceof Blob ? { body } : { headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const options = body && { method: "POST", ...content };
  const response = await fetch(new URL(path, location.origin), options).catch(() => {
    throw new Error("The dashboard does not answer. Is it still running?");
  });
  if (response.ok) return response;
  const { error, state } = await response.json().catch(() => ({}));
  const refusal = new Error(error ?? `The server failed with status ${response.status}.`);
  throw Object.assign(refusal, { conflict: response.status === 409, state });
}

// The current page as the server would send it now.
export async function freshPage() {
  const response = await send(location.pathname + location.search);
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

// When someone else has written first, the person may repeat the work over the state that they were just told of.
export async function reporting(output, work, seen) {
  output.value = "";
  try {
    await work(seen === undefined ? {} : { seen });
  } catch (error) {
    output.value = error.message;
    if (typeof error.state !== "string") return;
    const onclick = () => reporting(output, work, error.state);
    output.append(" ", Object.assign(document.createElement("button"), { type: "button", textContent: "Go ahead anyway", onclick }));
  }
}

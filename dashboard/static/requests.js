// Talking to the server. A refusal becomes an Error with the server's own message.

export async function send(path, body) {
  const options = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(new URL(path, location.origin), options).catch(() => {
    throw new Error("The dashboard does not answer. Is it still running?");
  });
  if (response.ok) return response;
  throw new Error((await response.json().catch(() => ({}))).error ?? `The server failed with status ${response.status}.`);
}

// The current page as the server would send it now.
export async function freshPage() {
  const response = await send(location.pathname + location.search);
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

export async function reporting(output, work) {
  output.value = "";
  try {
    await work();
  } catch (error) {
    output.value = error.message;
  }
}

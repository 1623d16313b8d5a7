// Sends each change at once and in order, and keeps it until the server has it.

const RETRY_MS = 2000;
const status = document.getElementById("status");
let waiting = {};
let sending = null;

function show(text, state) {
  status.textContent = text;
  status.dataset.state = state;
}

function merged(older, newer) {
  const both = { ...older, ...newer };
  for (const group of ["scores", "usefulness", "labels"]) {
    if (group in both) both[group] = { ...older[group], ...newer[group] };
  }
  return both;
}

async function send(url) {
  let accepted = true;
  while (Object.keys(waiting).length) {
    const change = waiting;
    waiting = {};
    const reply = await fetch(url, {
      method: "PATCH",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(change),
      signal: AbortSignal.timeout(30000),
    }).catch(() => null);
    if (!reply || reply.status === 429 || reply.status >= 500) {
      waiting = merged(change, waiting);
      show("Not saved yet. Trying again…", "failed");
      await new Promise((resume) => setTimeout(resume, RETRY_MS));
    } else if (!reply.ok) {
      accepted = false;
      show(`Not saved. ${await reply.text()}`, "failed");
    }
  }
  sending = null;
  if (accepted) show("Saved", "saved");
  return accepted;
}

export function save(url, change) {
  waiting = merged(waiting, change);
  if (sending) return;
  show("Saving…", "saving");
  sending = send(url);
}

// Do `leave` once everything is saved.
export async function afterSaving(leave) {
  if (!sending || (await sending)) leave();
}

addEventListener("beforeunload", (event) => sending && event.preventDefault());

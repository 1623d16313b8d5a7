// Sends each change until the server has it, and keeps the page in step with the server.
//
// A field is named by the address that saves it and its place in the request's body.

import { onSingleClick, showNotice, showStatus } from "./notices.js";
import { acknowledge, add, adopt, allUnsent, holdBack, overtaken, remove, same, saved, shownChanges } from "./outbox.js";

const RETRY_MS = 2000;
const REFRESH_MS = 15000;
const TIMEOUT_MS = 15000;
const OTHER_TAB_PAUSE_MS = 500;
const page = document.getElementById("unsaved").dataset;
const painted = new Map();
let paint, heard, timer, leave;
let [busy, again, stale, unreachable, used] = [false, false, false, false, false];

const refused = () => allUnsent().filter((change) => change.refusal);
const waiting = () => allUnsent().filter((change) => !change.refusal);

// `show` gets the `[name, value]` of the page's fields, now and when something else changes them.
export function start(show, onNews = () => {}) {
  [paint, heard] = [show, onNews];
  adopt();
  repaint();
  sync();
}

// Each change has a `name`, a `value`, and a `text` that tells a person what it was.
export function save(changes, pauseMs = 0) {
  add(changes);
  for (const { name, value } of changes) painted.set(name, value);
  leave = null;
  report();
  syncIn(pauseMs);
}

// Do `go` once the server has had its say on every change, unless there is a new one first.
export function afterSaving(go) {
  if (!waiting().length) return go();
  leave = go;
  sync();
}

// Due at once whenever `saved` changes: the next change will claim to have seen it.
function repaint() {
  const unsent = shownChanges();
  const fields = Object.keys(saved).map((name) => [name, (unsent.get(name) ?? saved[name]).value]);
  const changed = fields.filter(([name, value]) => !same(painted.get(name), value));
  for (const [name, value] of changed) painted.set(name, value);
  if (changed.length) paint(changed);
  report();
}

function report() {
  const held = overtaken.all();
  showNotice("overtaken", held.map(({ text }) => text));
  showNotice("refused", refused().map(({ text, refusal }) => `${text} — ${refusal}`));
  used ||= allUnsent().length + held.length > 0;
  if (refused().length || held.length) showStatus("Not saved", "failed");
  else if (waiting().length && unreachable) showStatus("Not saved yet. Trying again…", "failed");
  else if (waiting().length) showStatus("Saving…", "saving");
  else if (used) showStatus("Saved", "saved");
}

function syncIn(ms) {
  clearTimeout(timer);
  timer = setTimeout(sync, ms);
}

function wake(pauseMs = 0) {
  stale = true;
  adopt();
  repaint();
  if (pauseMs) syncIn(pauseMs);
  else sync();
}

// One request at a time, so that no reply is older than the one before.
async function sync() {
  again = true;
  if (busy) return;
  busy = true;
  while (again) {
    again = false;
    try {
      for (const changes of requests()) await send(changes);
      if (stale && !document.hidden) await refresh();
      unreachable = false;
    } catch {
      [unreachable, again] = [true, false];
    }
    report();
  }
  busy = false;
  if (unreachable) syncIn(RETRY_MS);
  else if (leave && !waiting().length) {
    leave();
    leave = null;
  }
}

// A request is saved whole or not at all, so only tiles that got the same label share one.
function requests() {
  const groups = new Map();
  for (const change of allUnsent()) {
    const key = change.name.startsWith("labels/") ? `${change.revision.split(".")[0]} ${change.value}` : change;
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(change);
  }
  return groups.values();
}

async function ask(url, options) {
  const headers = { "Content-Type": "application/json", "X-Rater": page.tag };
  const reply = await fetch(url, { ...options, headers, redirect: "error", signal: AbortSignal.timeout(TIMEOUT_MS) });
  if (reply.status >= 500 || [408, 429].includes(reply.status)) throw new Error("Try again later.");
  return reply;
}

async function send(changes) {
  const [url] = changes[0].name.split("/");
  const content = { edits: {} };
  for (const { name, value, seen, revision } of changes) {
    const path = name.split("/").slice(url === "labels" ? 0 : 1);
    const last = path.pop();
    path.reduce((group, part) => (group[part] ??= {}), content)[last] = value;
    content.edits[name] = { seen, revision };
  }
  const body = JSON.stringify(content);
  // Only a small request may outlive its tab.
  const reply = await ask(url, { method: "PATCH", body, keepalive: body.length < 10000 });
  if (reply.status === 204) changes.forEach(acknowledge);
  else if (reply.status === 409) {
    const theirs = await reply.json();
    for (const change of changes) if (change.name in theirs) holdBack(change, theirs[change.name]);
    again = stale = true;
  } else if (reply.ok) throw new Error("That was not our server, but a network's login page.");
  else {
    const isText = reply.headers.get("Content-Type")?.startsWith("text/plain");
    const refusal = (isText && (await reply.text())) || `Error ${reply.status}. Please reload the page.`;
    for (const change of changes) change.refusal = refusal;
  }
  repaint();
}

async function refresh() {
  const reply = await ask(page.url);
  const news = reply.ok ? await reply.json() : null;
  stale = false;
  if (!news) return;
  for (const [name, field] of Object.entries(news.fields)) {
    // Our own text is left as typed, though the server trims it.
    if (name in saved && field.revision !== saved[name].revision) saved[name] = field;
  }
  repaint();
  // Pictures that were asked for while the server was away.
  for (const image of document.querySelectorAll("img[src]")) {
    if (image.complete && !image.naturalWidth) image.src += "";
  }
  heard(news);
}

function onDecision(selector, decide) {
  onSingleClick(document.querySelector(selector), () => {
    decide();
    repaint();
    sync();
  });
}

onDecision("#overtaken .insist", () => overtaken.all().forEach((change) => overtaken.take(change) && add([change])));
onDecision("#overtaken .discard", () => overtaken.all().forEach((change) => overtaken.take(change)));
onDecision("#refused .discard", () => refused().forEach(remove));

for (const event of ["focus", "online", "visibilitychange"]) addEventListener(event, () => wake());
addEventListener("pageshow", ({ persisted }) => persisted && wake());
addEventListener("storage", () => wake(OTHER_TAB_PAUSE_MS));
setInterval(() => wake(), REFRESH_MS);
addEventListener("beforeunload", (event) => waiting().length && event.preventDefault());

// The changes that the server does not have yet, and what it has.
//
// A revision is `<page>.<count>`. A change lists the revisions of its field that the person had
// seen, so the server can tell with no clock when another tab or device has overtaken it.

import { Shelf } from "./shelf.js";

const MOST_SEEN = 20;
const page = document.getElementById("unsaved").dataset;
const pageId = crypto.getRandomValues(new Uint32Array(2)).join("");
const shelf = new Shelf(`${page.tag} unsent`);
const unsent = new Map();
let count = 0;

export const saved = JSON.parse(page.saved);
export const overtaken = new Shelf(`${page.tag} overtaken`);
export const allUnsent = () => [...unsent.values()];
export const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);

const isOurs = (change) => change.revision.startsWith(`${pageId}.`);
const countOf = (change) => Number(change.revision.split(".")[1]);

// The unsent change that the page shows for each field that has one: its own before another's.
export function shownChanges() {
  const ordered = allUnsent().sort((one, other) => isOurs(one) - isOurs(other));
  return new Map(ordered.map((change) => [change.name, change]));
}

export function add(changes) {
  const shown = shownChanges();
  for (const { name, value, text, theirs } of changes) {
    const earlier = shown.get(name);
    let seen = earlier?.seen ?? [saved[name]?.revision ?? theirs];
    if (earlier && !isOurs(earlier)) seen = [seen[0], ...seen.slice(1).slice(-MOST_SEEN), earlier.revision];
    const change = { name, value, text, seen, revision: `${pageId}.${++count}` };
    shelf.put(change);
    if (earlier) remove(earlier);
    unsent.set(Shelf.keyOf(change), change);
  }
}

// Whether it was still on the shelf. If not, a later change or another tab has seen to it.
export function remove(change) {
  if (unsent.get(Shelf.keyOf(change)) === change) unsent.delete(Shelf.keyOf(change));
  return shelf.take(change);
}

// Take on what other tabs have left, since they may be closed. Sending one twice does no harm.
export function adopt() {
  for (const change of shelf.all()) {
    const known = unsent.get(Shelf.keyOf(change));
    if (!known || countOf(known) < countOf(change)) unsent.set(Shelf.keyOf(change), change);
  }
}

export function acknowledge(change) {
  if (change.name in saved) saved[change.name] = change;
  remove(change);
}

export function holdBack(change, theirs) {
  if (change.name in saved) saved[change.name] = theirs;
  if (remove(change) && !isSameAnswer(change.value, theirs.value)) {
    overtaken.put({ ...change, theirs: theirs.revision });
  }
}

// The server keeps no entry for an unrated class.
function isSameAnswer(ours, theirs) {
  if (ours?.constructor !== Object) return same(ours, theirs);
  return Object.keys({ ...ours, ...theirs }).every((name) => (ours[name] ?? null) === (theirs[name] ?? null));
}

// Beside the gallery's tiles: the live shares, the background, and the way to the next round.

import { onKeys } from "./count_base.js";
import { onSingleClick } from "./notices.js";

const REFRESH_MS = 2000;
const BACKGROUNDS = ["contrast", "black", "white", "grey", "blue"];
const shares = document.getElementById("shares");
const status = document.getElementById("status");
const background = document.getElementById("background");
const isSaving = () => ![undefined, "saved"].includes(status.dataset.state);
let [asked, shown, goingOn] = [0, "", false];

async function refresh() {
  const number = ++asked;
  const reply = await fetch(shares.dataset.url).catch(() => null);
  const html = reply?.ok && (await reply.text());
  if (!html || number !== asked || isSaving()) return;
  if (html !== shown) shares.innerHTML = shown = html;
  delete shares.dataset.stale;
  if (goingOn) goOn();
}

// Whether to count on or stop depends on the last label, which may still be on its way.
function goOn() {
  goingOn = "stale" in shares.dataset;
  if (!goingOn) document.getElementById("next")?.click();
}

function showBackground(name) {
  document.body.dataset.background = name;
  background.querySelector("span").textContent = `Background: ${name}`;
}

function nextBackground() {
  const name = BACKGROUNDS[(BACKGROUNDS.indexOf(document.body.dataset.background) + 1) % BACKGROUNDS.length];
  showBackground(name);
  localStorage["volclass background"] = name;
}

new MutationObserver(() => {
  if (isSaving()) shares.dataset.stale = "";
  else refresh();
}).observe(status, { childList: true });
setInterval(() => document.hidden || isSaving() || refresh(), REFRESH_MS);
onKeys({ n: goOn, b: () => background?.click() });
if (background) {
  onSingleClick(background, nextBackground);
  showBackground(localStorage["volclass background"] ?? BACKGROUNDS[0]);
}

import { afterSaving, save, start } from "./saving.js";
import "./scrolling.js";
import { isPartlyRated, showScores, startSliders } from "./sliders.js";

const TYPING_PAUSE_MS = 300;
const form = document.querySelector("[data-save]");
const next = document.getElementById("next");
const isItem = Boolean(document.querySelector(".slider"));
const fieldsNamed = (name) => [...(form?.elements ?? [])].filter((field) => field.name === name);

function saveHere(name, value, text, pauseMs) {
  save([{ name: `${form.dataset.save}/${name}`, value, text: `${form.dataset.title}, ${text}` }], pauseMs);
}

function show([name, value]) {
  name = name.slice(name.indexOf("/") + 1);
  if (name === "scores") showScores(value);
  for (const field of fieldsNamed(name)) {
    if (field.type === "radio") field.checked = Number(field.value) === value;
    else if (field.type === "checkbox") field.checked = value?.includes(field.value) ?? false;
    else field.value = value ?? "";
  }
}

function valueOf(field) {
  if (field.type === "radio") return Number(field.value);
  if (field.type === "checkbox") return new FormData(form).getAll(field.name);
  if (field.inputMode !== "decimal") return field.value;
  // What is no number goes as it is, and the server says what is wrong with it.
  const number = Number(field.value.replace(",", "."));
  return !field.value.trim() ? null : Number.isFinite(number) ? number : field.value;
}

form?.addEventListener("input", ({ target: field }) => {
  if (!field.name) return;
  const value = valueOf(field);
  const text = `${field.name.replaceAll(/[_/]/g, " ")}: ${String(value ?? "") || "nothing"}`;
  saveHere(field.name, value, text, field.maxLength > 0 ? TYPING_PAUSE_MS : 0);
  // A browser cuts a long paste short without a word.
  const full = field.value.length === field.maxLength;
  field.parentElement.dataset.full = full ? `Full: anything past ${field.maxLength} characters was left out.` : "";
});

// Moving on waits for the server.

function follow(event, link) {
  event.preventDefault();
  if (link === next && isItem && isPartlyRated()) saveHere("moved_on", true, "going on to the next");
  afterSaving(() => location.assign(link.href));
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a:not([target])");
  // The second click of a double click would land on the next page, and skip it.
  if (event.detail > 1 && event.target.closest(".onward > *")) event.preventDefault();
  else if (link && !event.ctrlKey && !event.metaKey) follow(event, link);
});
document.addEventListener("submit", (event) => {
  event.preventDefault();
  if (event.target.hasAttribute("action")) afterSaving(() => event.target.submit());
});
form?.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.repeat || event.isComposing) return;
  if (event.target.matches("input") && next) follow(event, next);
});

const personal = document.getElementById("personal");
personal.textContent = personal.href;
start((fields) => fields.forEach(show));
// Until now, whatever was entered would have been neither saved nor kept.
for (const field of form?.elements ?? []) field.disabled = false;
document.querySelector("[data-first]")?.focus();
if (isItem) startSliders((scores, text) => saveHere("scores", scores, text));

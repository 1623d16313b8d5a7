import { afterSaving, save } from "./saving.js";

const TYPING_PAUSE_MS = 300;
const form = document.querySelector("[data-save]");
const sliders = [...document.querySelectorAll("[type=range]")];
const next = document.getElementById("next");
const saveHere = (change) => save(form.dataset.save, change);

// Sliders. A range input always has a value, so whether it was rated is kept beside it.

const isRated = (slider) => "rated" in slider.parentElement.dataset;
const scoreOf = (slider) => (isRated(slider) ? slider.valueAsNumber : null);

function showSliders() {
  for (const slider of sliders) {
    const score = slider.valueAsNumber;
    const sign = score > 0 ? "+" : score < 0 ? "−" : "";
    const text = isRated(slider) ? sign + Math.abs(score).toFixed(2) : "not rated";
    slider.setAttribute("aria-valuetext", text);
    slider.parentElement.querySelector("output").value = text;
    slider.parentElement.style.setProperty("--score", score);
    slider.parentElement.dataset.sign = sign;
  }
  const open = sliders.filter((slider) => !isRated(slider)).length;
  const state = !open ? "rated" : open < sliders.length ? "partly rated" : "open";
  document.querySelector("[aria-current]").dataset.state = state;
  document.querySelector(".rest").dataset.state = state;
  document.getElementById("unrated").textContent = `${open} not rated`;
}

function setScore(slider, score) {
  slider.value = score ?? 0;
  slider.parentElement.toggleAttribute("data-rated", score !== null);
  showSliders();
}

function rate(slider, score) {
  setScore(slider, score);
  saveHere({ scores: { [slider.dataset.class]: scoreOf(slider) } });
}

// A click on the resting thumb fires no change, nor does a tap on the track in some browsers.
function scoreAtPointer(slider, event) {
  const { left, width, height } = slider.getBoundingClientRect();
  const offset = event.clientX - left - width / 2;
  return Math.abs(offset) < height / 2 ? 0 : offset / (width / 2 - height / 3);
}

for (const slider of sliders) {
  // A finger that lands on a slider moves it, even if it goes on to scroll the page.
  let press = null;
  const moved = (show) => () => {
    if (press?.scrolled) setScore(slider, press.before);
    else show(slider, slider.valueAsNumber);
  };
  slider.addEventListener("input", moved(setScore));
  slider.addEventListener("change", moved(rate));
  slider.addEventListener("pointerdown", (event) => {
    press = event.button === 0 ? { before: scoreOf(slider) } : null;
  });
  slider.addEventListener("pointercancel", () => {
    if (!press) return;
    press.scrolled = true;
    setScore(slider, press.before);
  });
  slider.addEventListener("pointerup", (event) => {
    if (press) rate(slider, scoreOf(slider) ?? scoreAtPointer(slider, event));
    press = null;
  });
  slider.addEventListener("touchend", () => setTimeout(() => (press = null)));
  slider.addEventListener("keydown", (event) => {
    press = null;
    if (event.ctrlKey || event.metaKey) return;
    if (event.key === "0") rate(slider, 0);
    if (event.key === "Delete" || event.key === "Backspace") rate(slider, null);
  });
  slider.parentElement.querySelector(".clear").addEventListener("click", () => rate(slider, null));
}

if (sliders.length) {
  showSliders();
  sliders[0].focus({ preventScroll: true });
  document.getElementById("reject-rest").addEventListener("click", () => {
    for (const slider of sliders) if (!isRated(slider)) rate(slider, -1);
    next.focus({ preventScroll: true });
  });
}

// Every other field.

const edited = new Set();
let typing;

function changeOf(field) {
  if (field.type === "radio") return { usefulness: { [field.name]: Number(field.value) } };
  if (field.type === "checkbox") return { [field.name]: new FormData(form).getAll(field.name) };
  if (field.type !== "number") return { [field.name]: field.value };
  return { [field.name]: field.value && field.validity.valid ? field.valueAsNumber : null };
}

function saveFields() {
  for (const field of edited) saveHere(changeOf(field));
  edited.clear();
}

form?.addEventListener("input", ({ target }) => {
  if (!target.name) return;
  edited.add(target);
  clearTimeout(typing);
  typing = setTimeout(saveFields, TYPING_PAUSE_MS);
});
form?.addEventListener("change", saveFields);
addEventListener("beforeunload", saveFields, { capture: true });
document.addEventListener("visibilitychange", saveFields);

// Moving on waits for the server.

function leave(event, go) {
  event.preventDefault();
  saveFields();
  afterSaving(go);
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a:not([target])");
  if (link && !event.ctrlKey && !event.metaKey) leave(event, () => location.assign(link.href));
});
document.addEventListener("submit", (event) => {
  if (event.target.method === "post") leave(event, () => event.target.submit());
  else event.preventDefault();
});
form?.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.repeat || event.isComposing) return;
  if (event.target.matches("input") && next) leave(event, () => location.assign(next.href));
});

const personal = document.getElementById("personal");
personal.textContent = personal.href;

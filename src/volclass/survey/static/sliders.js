// An item's sliders. A range input always has a value, so whether it was rated is kept beside it.

const SCROLL_PX = 10;
const NAMES_ON_NEXT = 14; // Characters
const SCORE_KEYS = { "+": 1, "=": 1, "-": -1, 0: 0, Delete: null, Backspace: null };
const sliders = [...document.querySelectorAll("[type=range]")];

const isRated = (slider) => "rated" in slider.parentElement.dataset;
const scoreOf = (slider) => (isRated(slider) ? slider.valueAsNumber : null);
const nameOf = (slider) => slider.labels[0].textContent;
const signOf = (score) => (score > 0 ? "+" : score < 0 ? "−" : "");
const written = (score) => signOf(score) + Math.abs(score).toFixed(2);

export const isPartlyRated = () => sliders.some(isRated) && !sliders.every(isRated);

function show() {
  for (const slider of sliders) {
    const score = slider.valueAsNumber;
    const text = isRated(slider) ? written(score) : "not rated";
    slider.setAttribute("aria-valuetext", text);
    slider.parentElement.querySelector("output").value = text;
    slider.parentElement.style.setProperty("--score", score);
    slider.parentElement.dataset.sign = signOf(score);
  }
  const open = sliders.filter((slider) => !isRated(slider));
  const state = isPartlyRated() ? "partly rated" : open.length ? "open" : "rated";
  document.querySelector("[aria-current]").dataset.state = state;
  document.querySelector(".rest").dataset.state = state;
  const names = open.map(nameOf).join(", ");
  document.getElementById("unrated").textContent = names && `Not rated: ${names}`;
  // Rating one class alone is a fair answer, so Next tells of the others but does not ask.
  const left = state === "open" ? "all" : names.length > NAMES_ON_NEXT ? open.length : names;
  document.querySelector("#next small").textContent = names && ` leaving ${left} unrated`;
}

function setScore(slider, score) {
  slider.value = score ?? 0;
  slider.parentElement.toggleAttribute("data-rated", score !== null);
}

export function showScores(scores) {
  for (const slider of sliders) setScore(slider, scores[slider.dataset.class] ?? null);
  show();
}

// A click on the resting thumb fires no change, nor does a tap on the track in some browsers.
function scoreAtPointer(slider, event) {
  const { left, width, height } = slider.getBoundingClientRect();
  const offset = event.clientX - left - width / 2;
  return Math.abs(offset) < height / 2 ? 0 : offset / (width / 2 - height / 3);
}

// `rated(scores, text)` gets every class's score, whenever the rater changes one.
export function startSliders(rated) {
  function preview(slider, score) {
    setScore(slider, score);
    show();
  }

  function rate(some, score) {
    for (const slider of some) setScore(slider, score);
    show();
    const scores = Object.fromEntries(sliders.map((slider) => [slider.dataset.class, scoreOf(slider)]));
    const told = sliders.filter(isRated).map((slider) => `${nameOf(slider)} ${written(scoreOf(slider))}`);
    rated(scores, told.join(", ") || "no scores");
  }

  for (const slider of sliders) {
    // A finger that lands on a slider moves it, even if it goes on to scroll the page.
    let press = null;
    function scrolled() {
      press.scrolled = true;
      preview(slider, press.before);
    }
    slider.addEventListener("input", () => preview(slider, press?.scrolled ? press.before : slider.valueAsNumber));
    slider.addEventListener("change", () => {
      if (press?.scrolled) preview(slider, press.before);
      else rate([slider], slider.valueAsNumber);
    });
    slider.addEventListener("pointerdown", ({ button, screenX, screenY }) => {
      press = button === 0 ? { before: scoreOf(slider), screenX, screenY } : null;
    });
    slider.addEventListener("pointercancel", () => press && scrolled());
    slider.addEventListener("pointerup", (event) => {
      if (!press) return;
      const [across, down] = ["screenX", "screenY"].map((axis) => Math.abs(event[axis] - press[axis]));
      if (event.pointerType === "touch" && down > Math.max(across, SCROLL_PX)) return scrolled();
      rate([slider], scoreOf(slider) ?? scoreAtPointer(slider, event));
      press = null;
    });
    slider.addEventListener("touchend", () => setTimeout(() => (press = null)));
    slider.addEventListener("keydown", (event) => {
      press = null;
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      if (Object.hasOwn(SCORE_KEYS, event.key)) rate([slider], SCORE_KEYS[event.key]);
    });
    slider.parentElement.querySelector(".clear").addEventListener("click", () => rate([slider], null));
  }
  document.getElementById("reject-rest").addEventListener("click", () => {
    rate(sliders.filter((slider) => !isRated(slider)), -1);
    document.getElementById("next").focus({ preventScroll: true });
  });
  sliders[0].focus({ preventScroll: true });
}

// What the page says about saving: a word in the header, and a notice for what needs a decision.

const status = document.getElementById("status");

export function showStatus(text, state) {
  // Writing the same text again would make a screen reader repeat it.
  if (status.textContent !== text) status.textContent = text;
  status.dataset.state = state;
}

export function showNotice(id, lines) {
  const section = document.getElementById(id);
  const list = section.querySelector("ul");
  section.hidden = !lines.length;
  lines.sort(new Intl.Collator("en", { numeric: true }).compare);
  if (list.textContent === lines.join("")) return;
  const items = lines.map((textContent) => Object.assign(document.createElement("li"), { textContent }));
  list.replaceChildren(...items);
}

// The second click of a double click would act on whatever the first had moved on to.
export function onSingleClick(button, act) {
  button.addEventListener("click", (event) => event.detail > 1 || act());
}

// What the scan and the grains of a count share.

const sample = document.getElementById("sample");
sample.addEventListener("change", () => location.assign(`./?picture=${sample.value}`));

export function onKeys(actions) {
  document.addEventListener("keydown", (event) => {
    const key = event.key.toLowerCase();
    const browsers = (event.ctrlKey || event.metaKey || event.altKey) && key !== "z";
    if (!actions[key] || browsers || event.repeat || event.target.matches("input, select")) return;
    event.preventDefault();
    actions[key]();
  });
}

// Mending a scan's outlines, and describing its sample. Each change is sent at once.

import { onKeys } from "./count_base.js";
import { onSingleClick, showStatus } from "./notices.js";

const MOST_ZOOM = 16;
const [frame, form] = [".scan", "form"].map((selector) => document.querySelector(selector));
const svg = frame.querySelector("svg");
const hint = document.getElementById("hint");
const tools = [...document.querySelectorAll("button[data-tool]")];
const press = (selector) => () => document.querySelector(selector)?.click();
let [stroke, zoom, sent] = [null, 1, Promise.resolve()];

// One at a time, in order. The promise gives why it was not saved, or "".
function send(path, body) {
  showStatus("Saving…", "saving");
  const options = { method: "PATCH", body: JSON.stringify(body), headers: { "Content-Type": "application/json" } };
  return (sent = sent.then(async () => {
    const reply = await fetch(path + location.search, options).catch(() => null);
    const problem = reply ? await reply.text() : "The count is not running. Start it again.";
    if (reply?.ok) await redraw();
    showStatus(reply?.ok ? "Saved" : `Not saved. ${problem}`, reply?.ok ? "saved" : "failed");
    return problem;
  }));
}

async function redraw() {
  const html = await fetch(location.href).then((reply) => reply.text(), () => "");
  const page = new DOMParser().parseFromString(html, "text/html");
  for (const id of ["outlines", "total", "sample"]) {
    if (page.getElementById(id)) document.getElementById(id).replaceChildren(...page.getElementById(id).childNodes);
  }
  if (page.getElementById("undo")) document.getElementById("undo").disabled = page.getElementById("undo").disabled;
}

function choose(button) {
  const on = button.ariaPressed !== "true";
  for (const tool of tools) tool.ariaPressed = String(on && tool === button);
  if (on) frame.dataset.tool = button.dataset.tool;
  else delete frame.dataset.tool;
  hint.textContent = on ? button.dataset.hint : "";
}

function extend({ clientX, clientY }) {
  const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(svg.getScreenCTM().inverse());
  stroke.push([x, y]);
  svg.querySelector("polyline").setAttribute("points", stroke.join(" "));
}

function endStroke() {
  stroke = null;
  svg.querySelector("polyline").removeAttribute("points");
}

// About a point of the frame, which stays where it is.
function zoomBy(factor, x = frame.clientWidth / 2, y = frame.clientHeight / 2) {
  const change = Math.min(MOST_ZOOM, Math.max(1, zoom * factor)) / zoom;
  const [left, top] = [(frame.scrollLeft + x) * change - x, (frame.scrollTop + y) * change - y];
  frame.style.setProperty("--zoom", (zoom *= change));
  frame.scrollTo(left, top);
}

if (svg) {
  svg.addEventListener("pointerdown", (event) => {
    if (!frame.dataset.tool || event.button) return;
    svg.setPointerCapture(event.pointerId);
    stroke = [];
    extend(event);
  });
  svg.addEventListener("pointermove", (event) => stroke && extend(event));
  svg.addEventListener("pointercancel", endStroke);
  svg.addEventListener("pointerup", () => {
    if (stroke) send("outlines", { tool: frame.dataset.tool, points: stroke });
    endStroke();
  });
  frame.addEventListener("wheel", (event) => {
    if (!event.ctrlKey) return;
    event.preventDefault();
    const { left, top } = frame.getBoundingClientRect();
    zoomBy(event.deltaY < 0 ? 1.2 : 1 / 1.2, event.clientX - left, event.clientY - top);
  });
  for (const tool of tools) onSingleClick(tool, () => choose(tool));
  onSingleClick(document.getElementById("undo"), () => send("outlines", { tool: "undo", points: [[0, 0]] }));
  document.getElementById("closer").addEventListener("click", () => zoomBy(1.5));
  document.getElementById("further").addEventListener("click", () => zoomBy(1 / 1.5));
}

// Only the field that changed, as another tab may have filled the rest. A date changes at each digit of its year.
form.addEventListener("change", ({ target }) => {
  if (!(target.type === "date" ? target.checkValidity() : target.reportValidity())) return;
  send("details", { [target.name]: target.type === "number" ? Number(target.value) || null : target.value });
});
// A field would swallow the page's keys. Enter leaves it, and N is no part of a date or a number.
form.addEventListener("keydown", ({ key, target }) => {
  if (key === "Enter") target.blur();
  if (key.toLowerCase() === "n" && target.type !== "text") {
    target.blur();
    press("#next")();
  }
});
for (const link of document.links) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    sent.then(() => location.assign(link.href));
  });
}
onKeys({
  ...Object.fromEntries(tools.map((tool) => [tool.dataset.tool[0], () => choose(tool)])),
  ...{ z: press("#undo"), n: press("#next"), "+": press("#closer"), "=": press("#closer"), "-": press("#further") },
});

import { onSingleClick } from "./notices.js";
import { afterSaving, save, start } from "./saving.js";

const tiles = [...document.querySelectorAll(".tile")];
const buttons = [...document.querySelectorAll("[data-class]")];
const colours = new Map(buttons.map(({ dataset }) => [dataset.class, dataset.colour]));
const closer = document.querySelector("dialog");
const undoButton = document.getElementById("undo");
const selected = document.getElementById("selected");
const fieldOf = (tile) => `labels/${tile.dataset.key}`;
const tileOf = new Map(tiles.map((tile) => [fieldOf(tile), tile]));
const clicked = new Set();
let undoable = [];
let current = tiles[0];

const isSelected = (tile) => tile.ariaSelected === "true";

function select(some, on = true) {
  for (const tile of some) {
    tile.ariaSelected = String(on);
    clicked.delete(tile);
  }
  const count = tiles.filter(isSelected).length;
  selected.textContent = count ? `${count} selected` : "";
}

// How much of the window's top the toolbar covers, and how much of its bottom a notice.
const covered = () => [
  document.querySelector(".toolbar").getBoundingClientRect().bottom,
  document.getElementById("unsaved").offsetHeight,
];

function isInSight(tile) {
  const { top, height } = tile.getBoundingClientRect();
  const [above, below] = covered();
  return top + height * 0.75 > above && top + height * 0.25 < innerHeight - below;
}

function between(one, other) {
  const [first, last] = [tiles.indexOf(one), tiles.indexOf(other)].sort((a, b) => a - b);
  return tiles.slice(first, last + 1);
}

function moveTo(tile) {
  current.tabIndex = -1;
  current = tile ?? current;
  current.tabIndex = 0;
  current.focus({ preventScroll: true });
  document.documentElement.style.scrollPaddingBlock = `${covered().join("px ")}px`;
  current.scrollIntoView({ block: "nearest" });
  if (closer.open) lookCloser();
}

// The nearest tile in the next row down (1) or up (-1), across the groups' ragged ends.
function inNextRow(direction) {
  const ahead = direction > 0 ? between(current, tiles.at(-1)) : between(tiles[0], current).reverse();
  const top = ahead.find((tile) => tile.offsetTop !== current.offsetTop)?.offsetTop;
  const distance = (tile) => Math.abs(tile.offsetLeft - current.offsetLeft);
  return ahead.filter((tile) => tile.offsetTop === top).sort((a, b) => distance(a) - distance(b))[0];
}

function showLabels() {
  for (const tile of tiles) tile.dataset.colour = colours.get(tile.dataset.label) ?? "";
  for (const button of buttons) {
    const labelled = tiles.filter((tile) => tile.dataset.label === button.dataset.class);
    button.querySelector("output").value = labelled.length;
  }
  const done = tiles.filter((tile) => tile.dataset.label).length;
  document.getElementById("count").textContent = `${done} of ${tiles.length} labelled`;
  undoButton.disabled = !undoable.length;
}

function apply(changes) {
  for (const [tile, name] of changes) tile.dataset.label = name;
  const { round } = document.querySelector(".gallery").dataset;
  const text = (tile, name) => `${round}, tile ${tiles.indexOf(tile) + 1}: ${name || "no label"}`;
  save(changes.map(([tile, name]) => ({ name: fieldOf(tile), value: name || null, text: text(tile, name) })));
  select(tiles, false);
  showLabels();
}

// Neither an earlier selection nor Undo may overwrite a label that has come from elsewhere.
function showSaved(fields) {
  const changed = new Set(fields.map(([field]) => tileOf.get(field)));
  for (const [field, name] of fields) tileOf.get(field).dataset.label = name ?? "";
  select(changed, false);
  undoable = undoable.map((changes) => changes.filter(([tile]) => !changed.has(tile))).filter(({ length }) => length);
  showLabels();
}

function showNewRound({ newest }) {
  const link = document.getElementById("newer");
  link.hidden = newest <= link.dataset.newest;
}

function label(name) {
  const chosen = tiles.some(isSelected) && !closer.open ? tiles.filter(isSelected) : [current];
  if (!closer.open && !chosen.some(isInSight)) {
    moveTo(chosen[0]);
    selected.textContent = "Out of sight. Press again.";
    return;
  }
  undoable.push(chosen.map((tile) => [tile, tile.dataset.label]));
  apply(chosen.map((tile) => [tile, name]));
  const onward = [...between(chosen[0], tiles.at(-1)), ...tiles];
  moveTo(onward.find((tile) => !tile.dataset.label));
}

function undo() {
  const changes = undoable.pop();
  if (!changes) return;
  apply(changes);
  moveTo(changes[0][0]);
}

function selectGroup(group) {
  const open = [...group.querySelectorAll('.tile[data-label=""]')];
  select(open, !open.every(isSelected));
  if (!group.contains(current)) moveTo(open[0]);
}

function lookCloser() {
  // The last item's picture must not linger while this one's is drawn.
  const picture = closer.querySelector("img");
  picture.removeAttribute("src");
  picture.src = `item-${current.dataset.key}/main.png`;
  closer.querySelector("p").textContent = [current.dataset.label, current.title].filter(Boolean).join(" · ");
  if (!closer.open) closer.showModal();
}

function step(tile, extend) {
  if (tile && extend) select(between(current, tile));
  moveTo(tile);
}

// A click also moves to a tile, so whoever then moves on by key no longer means that one.
function arrow(tile, extend) {
  if (!extend) select([...clicked], false);
  step(tile, extend);
}

const actions = {
  arrowleft: (shift) => arrow(tiles[tiles.indexOf(current) - 1], shift),
  arrowright: (shift) => arrow(tiles[tiles.indexOf(current) + 1], shift),
  arrowup: (shift) => arrow(inNextRow(-1), shift),
  arrowdown: (shift) => arrow(inNextRow(1), shift),
  " ": () => select([current], !isSelected(current)),
  g: () => selectGroup(current.closest("section")),
  escape: () => (closer.open ? closer.close() : select(tiles, false)),
  enter: () => (closer.open ? closer.close() : lookCloser()),
  delete: () => label(""),
  backspace: () => label(""),
  z: undo,
};
buttons.slice(0, 10).forEach((button, place) => (actions[(place + 1) % 10] = () => button.click()));

document.addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  const browsers = (event.ctrlKey || event.metaKey || event.altKey) && key !== "z";
  const pressesButton = event.target.matches("a, button") && ["enter", " "].includes(key);
  if (!actions[key] || browsers || pressesButton) return;
  event.preventDefault();
  // A held digit would label a row of items unseen.
  if (!event.repeat || key.startsWith("arrow")) actions[key](event.shiftKey);
});
for (const tile of tiles) {
  tile.addEventListener("click", ({ shiftKey }) => {
    if (!shiftKey) select([tile], !isSelected(tile));
    const passed = shiftKey ? between(current, tile) : [tile];
    step(tile, shiftKey);
    for (const each of passed) clicked.add(each);
  });
  tile.addEventListener("dblclick", lookCloser);
}
for (const button of buttons) onSingleClick(button, () => label(button.dataset.class));
for (const button of document.querySelectorAll("h2 button")) {
  onSingleClick(button, () => {
    selectGroup(button.closest("section"));
    moveTo(current);
  });
}
onSingleClick(undoButton, undo);
for (const link of document.links) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    afterSaving(() => location.assign(link.href));
  });
}
closer.addEventListener("click", () => closer.close());
closer.addEventListener("close", () => moveTo(current));

start(showSaved, showNewRound);
moveTo(tiles.find((tile) => !tile.dataset.label));

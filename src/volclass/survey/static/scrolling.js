// What scrolls a page must never give an answer, though a slider or a radio button has the focus.

const LINE_PX = 40;
const pageOf = () => innerHeight * 0.8;
const all = () => document.documentElement.scrollHeight;
const DISTANCES = {
  ArrowDown: () => LINE_PX,
  ArrowUp: () => -LINE_PX,
  PageDown: pageOf,
  PageUp: () => -pageOf(),
  End: all,
  Home: () => -all(),
};
const HISTORY_STEPS = { ArrowLeft: -1, ArrowRight: 1 };

for (const control of document.querySelectorAll("[type=range], [type=radio]")) {
  control.addEventListener("keydown", (event) => {
    if (event.key in DISTANCES) scrollBy(0, DISTANCES[event.key]());
    else if (event.key in HISTORY_STEPS && (event.altKey || event.metaKey)) history.go(HISTORY_STEPS[event.key]);
    else return;
    event.preventDefault();
  });
  // Some versions of Firefox let the wheel turn a slider that has the focus.
  function dodgeWheel() {
    if (document.activeElement !== control) return;
    control.blur();
    setTimeout(() => control.focus({ preventScroll: true }));
  }
  control.addEventListener("wheel", dodgeWheel, { passive: true });
}

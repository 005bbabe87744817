// Replaces part of the page so that the change can be followed: rows glide to their new places,
// new ones glow, and the keyboard's focus stays put.

import { fill } from "./dom.js";

const GLIDE = { duration: 450, easing: "cubic-bezier(.2, .8, .2, 1)" };

const rowsOf = (root) => new Map([...root.querySelectorAll("[data-row]")].map((row) => [row.dataset.row, row]));

export function redraw(root, content) {
  const tops = new Map([...rowsOf(root)].map(([key, row]) => [key, row.offsetTop]));
  const opened = [...root.querySelectorAll("details[open]")].map((details) => details.id);
  const refocus = rememberFocus(root);
  fill(root, content);
  for (const details of root.querySelectorAll("details")) details.open = opened.includes(details.id);
  refocus();

  if (!tops.size || matchMedia("(prefers-reduced-motion)").matches) return;
  const moves = [...rowsOf(root)].map(([key, row]) => [row, tops.get(key) - row.offsetTop]);
  for (const [row, distance] of moves) {
    if (Number.isNaN(distance)) row.classList.add("arrived");
    else if (distance) row.animate({ translate: [`0 ${distance}px`, "0 0"] }, GLIDE);
  }
}

/** Focus goes back to the same control or, if its row is gone, to the row that took its place. */
function rememberFocus(root) {
  const focused = document.activeElement;
  if (!root.contains(focused)) return () => {};
  const row = focused.closest("[data-row]");
  const panel = focused.closest("[data-panel]").dataset.panel;
  const place = [...focused.closest("[data-panel]").querySelectorAll("[data-row]")].indexOf(row);
  const control = `[data-control="${focused.dataset.control}"]`;
  return () => {
    const section = root.querySelector(`[data-panel="${panel}"]`);
    const rows = [...(section?.querySelectorAll("[data-row]") ?? [])];
    const near = row ? (rowsOf(root).get(row.dataset.row) ?? rows[place] ?? rows.at(-1)) : section;
    (near?.querySelector(control) ?? section ?? root.querySelector("[data-panel]")).focus({ preventScroll: true });
  };
}

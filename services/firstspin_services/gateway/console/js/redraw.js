// Redraws a listener's panels so that the change can be followed, and a press reaches what was aimed
// at. Rows glide to their new places and new ones glow, but the panel under the pointer keeps its
// rows where they are until the pointer leaves.

import { fill } from "./dom.js";

const GLIDE = { duration: 450, easing: "cubic-bezier(.2, .8, .2, 1)" };
const FINGER_RETURNS_MS = 2500; // a finger leaves the screen between two taps

const byData = (root, name) => new Map([...root.querySelectorAll(`[data-${name}]`)].map((node) => [node.dataset[name], node]));
const rowsOf = (root) => byData(root, "row");
const pressOf = (button) => `${button.dataset.control} ${button.closest("[data-row]")?.dataset.row}`;

/** `redraw` takes a function that makes the panels, since it may have to make them again later. */
export function steadyPanels(root, signal, afterDrawing) {
  const pending = []; // presses that have not been answered yet
  let latest = null;
  let aimedAt = null; // the name of a panel
  let isBehind = false;
  let leaving;

  function showPending() {
    for (const button of root.querySelectorAll(".round")) button.ariaBusy = pending.includes(pressOf(button));
  }

  function draw() {
    const fresh = fill(document.createElement("div"), latest());
    for (const open of root.querySelectorAll("details[open]")) fresh.querySelector(`#${open.id}`)?.setAttribute("open", "");
    const refocus = rememberFocus(root);
    const held = byData(root, "panel").get(aimedAt);
    if (held) updateAround(held, root, fresh);
    else glide(root, () => fill(root, [...fresh.children]));
    isBehind = Boolean(held);
    afterDrawing();
    refocus();
    showPending();
  }

  function aimAt(panel) {
    clearTimeout(leaving);
    if (panel === aimedAt) return;
    aimedAt = panel;
    if (isBehind && !signal.aborted) draw();
  }

  function follow({ target }) {
    const panel = target.closest(".panel");
    aimAt(panel?.querySelector("[data-row] button") ? panel.dataset.panel : null);
  }

  for (const type of ["pointerover", "pointerdown"]) root.addEventListener(type, follow, { signal });
  root.addEventListener("pointerleave", ({ pointerType }) => {
    leaving = setTimeout(() => aimAt(null), pointerType === "mouse" ? 0 : FINGER_RETURNS_MS);
  }, { signal });

  return {
    redraw(panels) {
      latest = panels;
      draw();
    },
    /** For when something else has taken the panels' place. */
    forget() {
      isBehind = false;
    },
    /** Returns the function that ends it. */
    markPending(button) {
      const press = button && pressOf(button);
      pending.push(press);
      showPending();
      return () => {
        pending.splice(pending.indexOf(press), 1);
        showPending();
      };
    },
  };
}

/** Brings up to date all that can be without moving a button of the held panel. */
function updateAround(held, root, fresh) {
  const [freshPanels, freshRows] = [byData(fresh, "panel"), rowsOf(fresh)];
  const order = (panel) => [...rowsOf(panel).keys()].join();
  held.classList.toggle("held", order(held) !== order(freshPanels.get(held.dataset.panel)));

  for (const [key, row] of rowsOf(held)) {
    row.classList.toggle("leaving", !freshRows.has(key));
    if (!freshRows.has(key) || !row.offsetHeight) continue;
    // The buttons stay, since a press is lost if its button is replaced halfway.
    const content = (each) => each.querySelectorAll(":scope > :not(.buttons)");
    row.style.height = getComputedStyle(row).height;
    for (const node of content(row)) node.remove();
    row.prepend(...content(freshRows.get(key)));
  }

  const place = () => held.getBoundingClientRect().top;
  const before = place();
  for (const [name, old] of byData(root, "panel")) {
    if (old === held) continue;
    old.replaceWith(freshPanels.get(name));
    if (Math.abs(place() - before) >= 1) freshPanels.get(name).replaceWith(old);
  }
}

function glide(root, change) {
  const tops = new Map([...rowsOf(root)].map(([key, row]) => [key, row.offsetTop]));
  change();
  if (!tops.size || matchMedia("(prefers-reduced-motion)").matches) return;
  const moves = [...rowsOf(root)].map(([key, row]) => [row, tops.get(key) - row.offsetTop]);
  for (const [row, distance] of moves) {
    if (Number.isNaN(distance)) row.classList.add("arrived");
    else if (distance) row.animate({ translate: [`0 ${distance}px`, "0 0"] }, GLIDE);
  }
}

/**
 * Focus goes back to the same control. If its row is gone, it goes to the row that took its place,
 * and not to that row's button, which a second Enter would press.
 */
function rememberFocus(root) {
  const focused = document.activeElement;
  const section = root.contains(focused) && focused.closest("[data-panel]");
  if (!section) return () => {};
  const row = focused.closest("[data-row]");
  const place = [...rowsOf(section).values()].indexOf(row);
  return () => {
    const panel = root.querySelector(`[data-panel="${section.dataset.panel}"]:not([hidden])`);
    const same = row ? rowsOf(root).get(row.dataset.row) : panel;
    const near = panel && row && [...rowsOf(panel).values()].slice(0, place + 1).at(-1);
    const control = same?.querySelector(`[data-control="${focused.dataset.control}"]`);
    (control ?? same ?? near ?? panel ?? root.querySelector("[data-panel]")).focus({ preventScroll: true });
  };
}

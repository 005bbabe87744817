// Search as one types.

import { fill } from "./dom.js";

const PAUSE_MS = 200;

/** Fills `results` with what `search(text, signal)` gives. Returns a function that clears them. */
export function searchAsTyped(input, results, search) {
  let timer;
  let searching;

  function stop() {
    clearTimeout(timer);
    searching?.abort();
  }

  async function show(text) {
    const { signal } = (searching = new AbortController());
    const found = text.trim() ? await search(text, signal).catch((problem) => problem.message) : null;
    if (!signal.aborted) fill(results, found);
  }

  input.addEventListener("input", () => {
    stop();
    timer = setTimeout(show, PAUSE_MS, input.value);
  });
  return () => {
    stop();
    fill(results);
  };
}

// What every list of artists shares.

import { h, named } from "./dom.js";

/** Two artists may share a name. */
export const identity = ({ artist, artist_id }) => JSON.stringify([artist, artist_id ?? null]);

/** A name, over a smaller line. */
export const words = (first, second) =>
  h("span.words", h("span.artist", named(first)), second != null && h("span.reason", named(second)));

export const nothingToRecommend = () =>
  h("p.hint", "There is nothing to recommend yet. Load some listening with ", h("code", "firstspin replay"),
    ", or start ", h("code", "firstspin demo"), ".");

// Try it: takes a picture, and asks what a newcomer who had it would get.

import { get, send } from "./api.js";
import { byId, fill, h, image } from "./dom.js";
import { evidence } from "./evidence.js";
import { advice, onPicture, readPicture, sampleButtons } from "./intake.js";
import { blankPlaylist, playlist } from "./playlist.js";

export function pictureView(setup) {
  const view = byId("picture-view");
  let trying = null;

  function show(picture, preview, milliseconds) {
    byId("sleeve").querySelector("img")?.remove();
    if (picture) byId("sleeve").prepend(image(picture));
    view.classList.toggle("loaded", Boolean(preview));
    view.style.setProperty("--label", preview ? conic(preview.palette) : "");
    fill(byId("evidence"), evidence(preview, trying?.signal));
    fill(byId("playlist"), preview ? playlist(preview, milliseconds) : blankPlaylist());
  }

  function setBusy(isBusy) {
    view.ariaBusy = isBusy;
    byId("record").classList.toggle("spinning", isBusy);
  }

  async function spin(picture, sample = null) {
    trying?.abort();
    const { signal } = (trying = new AbortController());
    for (const button of byId("samples").querySelectorAll("button")) button.ariaPressed = button === sample;
    fill(byId("picture-error"));
    setBusy(true);
    try {
      const [body, { mode }] = await Promise.all([readPicture(picture, setup), get("mode", {}, signal)]);
      const started = performance.now();
      const preview = await (await send("POST", "recommendations/preview", { query: { explain: true }, body, signal })).json();
      show(body, { ...preview, mode }, performance.now() - started);
    } catch (problem) {
      if (signal.aborted) return;
      show(null, null);
      fill(byId("picture-error"), advice(problem));
    }
    setBusy(false);
  }

  async function offerSamples() {
    const buttons = await sampleButtons(setup, spin);
    fill(byId("samples"), buttons);
    if (!trying) buttons[0]?.click();
  }

  onPicture(view, byId("file"), spin);
  show(null, null);
  return { open: () => byId("samples").hasChildNodes() || offerSamples() };
}

/** The record's label: each colour takes its share of the circle. */
function conic(palette) {
  let turned = 0;
  const slices = palette.map(([colour, share]) => `${colour} ${turned}turn ${(turned += share)}turn`);
  return `conic-gradient(${slices.join()})`;
}

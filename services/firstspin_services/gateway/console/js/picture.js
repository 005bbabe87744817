// Try it: takes a picture, and asks what a newcomer who had it would get.

import { getPicture, send } from "./api.js";
import { byId, fill, h, image } from "./dom.js";
import { evidence } from "./evidence.js";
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
      if (picture.size > setup.max_picture_bytes) {
        throw new Error(`The picture is larger than the limit of ${setup.max_picture_bytes / 1e6} MB.`);
      }
      const started = performance.now();
      const request = { query: { explain: true }, body: picture, signal };
      const preview = await (await send("POST", "recommendations/preview", request)).json();
      show(picture, preview, performance.now() - started);
    } catch (problem) {
      if (signal.aborted) return;
      show(null, null);
      const advice = problem.status === 0 || problem.status >= 500 ? "Then try again." : "Try another picture.";
      fill(byId("picture-error"), `${problem.message} ${advice}`);
    }
    setBusy(false);
  }

  async function offerSamples() {
    const fetchSample = (_, number) => getPicture(`console/samples/${number}`).catch(() => null);
    const pictures = await Promise.all(Array.from({ length: setup.sample_pictures }, fetchSample));
    const buttons = pictures.filter(Boolean).map((picture, index) => {
      const onclick = (event) => spin(picture, event.currentTarget);
      return h("button", { type: "button", "aria-label": `Sample picture ${index + 1}`, onclick }, image(picture));
    });
    fill(byId("samples"), buttons);
    if (!trying) buttons[0]?.click();
  }

  function receive(files) {
    if (files.length && !view.hidden) spin(files[0]);
  }

  byId("file").addEventListener("change", ({ target }) => {
    receive(target.files);
    target.value = ""; // so that the same file can be chosen again
  });
  addEventListener("paste", (event) => receive(event.clipboardData.files));
  addEventListener("dragover", (event) => {
    event.preventDefault();
    view.classList.add("dragging");
  });
  addEventListener("dragleave", () => view.classList.remove("dragging"));
  addEventListener("drop", (event) => {
    event.preventDefault();
    view.classList.remove("dragging");
    receive(event.dataTransfer.files);
  });

  show(null, null);
  return { open: () => byId("samples").hasChildNodes() || offerSamples() };
}

/** The record's label: each colour takes its share of the circle. */
function conic(palette) {
  let turned = 0;
  const slices = palette.map(([colour, share]) => `${colour} ${turned}turn ${(turned += share)}turn`);
  return `conic-gradient(${slices.join()})`;
}

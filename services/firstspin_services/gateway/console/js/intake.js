// The ways in which a picture comes in: chosen, pasted, dropped, or one of the demo's samples.

import { getPicture } from "./api.js";
import { h, image } from "./dom.js";

/** Calls `take` with each file that is given while the view is shown. */
export function onPicture(view, input, take) {
  function receive(files) {
    if (files.length && view.checkVisibility()) take(files[0]);
  }

  input.addEventListener("change", () => {
    receive(input.files);
    input.value = ""; // so that the same file can be chosen again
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
}

/** A file is read before it is sent, since a failure during the upload looks like an outage. */
export async function readPicture(file, { max_picture_bytes: limit }) {
  if (file.size > limit) throw new Error(`The picture is larger than the limit of ${limit / 1e6} MB.`);
  const bytes = await file.arrayBuffer().catch(() => {
    throw new Error("That is a folder, or a file that cannot be read.");
  });
  return new Blob([bytes], { type: file.type });
}

export async function sampleButtons(setup, take) {
  const fetchSample = (_, number) => getPicture(`console/samples/${number}`).catch(() => null);
  const pictures = await Promise.all(Array.from({ length: setup.sample_pictures }, fetchSample));
  return pictures.filter(Boolean).map((picture, index) => {
    const onclick = (event) => take(picture, event.currentTarget);
    return h("button", { type: "button", "aria-label": `Sample picture ${index + 1}`, onclick }, image(picture));
  });
}

export function advice(problem) {
  const mayPass = problem.status === 0 || problem.status >= 500;
  return `${problem.message} ${mayPass ? "Then try again." : "Try another picture."}`;
}

export const picturesAreOff = () =>
  ["Pictures are turned off, so any picture gets the chart. ", h("code", "firstspin mode normal"), " turns them on."];

// A new listener's radio. No sound is played: each button reports what a player would.

import { report, sendFor, userPath } from "./api.js";
import { nothingToRecommend } from "./artists.js";
import { fill, h, icon, named, singlePress } from "./dom.js";

const WHOLE_TRACK_MS = 180_000;
const SLOTS = { familiar: "One you know", new: "New to you", "long-tail": "A rare find", local: "From or playing in town" };

export function player(user, act, show) {
  let track = null;
  let thumb = "none";
  let isPressed = false;
  let request = Date.now(); // names a request for a track, so that asking again gives the same one

  const title = () => (track.track ? ["“", named(track.track), "” by ", named(track.artist)] : named(track.artist));
  const done = (verb, isCounted) => [verb, title(), isCounted ? "." : ", but it is still waiting to be counted."];

  async function nextTrack() {
    const headers = { "Idempotency-Key": String(request) };
    const { items } = await (await sendFor(user, "POST", `${userPath(user)}/radio/next`, { headers })).json();
    [track, thumb] = [items[0], "none"];
    request += 1;
    draw();
  }

  async function end(verb, how) {
    const deed = done(verb, await report("listens", user, track, { ticket: track.ticket, ...how }));
    await nextTrack();
    return deed;
  }

  async function setThumb(wanted) {
    const isCounted = await report("thumbs", user, track, { thumb: wanted });
    thumb = wanted;
    draw();
    return done(wanted === "none" ? "You took back the thumb for " : "You gave a thumb up to ", isCounted);
  }

  function control(kind, symbol, label, action) {
    // A press that came during another would land on a track that nobody had seen yet.
    const onclick = singlePress(async () => {
      if (isPressed) return;
      isPressed = button.ariaBusy = true;
      await act(action);
      isPressed = button.ariaBusy = false;
    });
    const button = h(`button.button.${kind}`, { type: "button", onclick }, icon(symbol), label);
    return button;
  }

  const up = control("quiet", "thumb", "Thumb up", () => setThumb(thumb === "up" ? "none" : "up"));
  const down = control("quiet.down", "thumb", "Thumb down", async () => {
    await setThumb("down");
    return end("You gave a thumb down to, and skipped, ", { skipped: true });
  });
  const controls = h("div.controls", { hidden: true },
    control("play", "play", "Play to the end", () => end("You played ", { ms_played: WHOLE_TRACK_MS })),
    control("quiet", "skip", "Skip", () => end("You skipped ", { skipped: true })),
    up,
    down,
  );
  const retry = control("quiet", "undo", "Ask for a track", nextTrack);
  const sleeve = h("div.now", { "aria-live": "polite" });

  function draw() {
    controls.hidden = !track;
    retry.hidden = Boolean(track);
    up.ariaPressed = thumb === "up";
    up.disabled = down.disabled = !(track?.track ?? track?.track_id); // a thumb is for a track
    if (!track) return fill(sleeve, h("h1", "Nothing can play."), nothingToRecommend());
    fill(sleeve,
      h("p.label", "Now playing · ", SLOTS[track.slot]),
      h("h1", named(track.track ?? "Any track")),
      h("p.by", named(track.artist)),
      h("p.why", h("span.label", "Why"), named(track.reason)),
    );
  }

  // The buttons are above the words, whose height differs from track to track, and so never move.
  show(h("div.player", h("div.record"), controls, retry, sleeve));
  act(nextTrack);
}

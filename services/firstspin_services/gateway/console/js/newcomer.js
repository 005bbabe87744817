// Be a new listener: a picture, the onboarding screens, then the radio. The listener is a real one.

import { get, send, sendFor, userPath } from "./api.js";
import { listenerLink } from "./avatar.js";
import { changeLog } from "./changes.js";
import { byId, fill, h, icon } from "./dom.js";
import { advice, onPicture, picturesAreOff, readPicture, sampleButtons } from "./intake.js";
import { onboarding } from "./onboarding.js";
import { player } from "./player.js";

const SLOT = "firstspin-newcomer";

export function newcomerView(setup) {
  let hasBegun = false;
  return {
    open() {
      if (hasBegun) return;
      hasBegun = true;
      if (setup.can_write) begin(setup);
      else fill(byId("newcomer-view"), h("div.lobby", h("div.record"), h("h1", "This needs the full key."),
        h("p", "A new listener is stored like any other, and the read-only key cannot store anything.")));
    },
  };
}

function begin(setup) {
  const resumed = sessionStorage.getItem(SLOT);
  const user = resumed ?? `console-${Math.random().toString(36).slice(2, 10)}`;
  const log = changeLog(user);
  let turn = Promise.resolve();

  /** Actions take turns, so that each change has one cause. One returns what to log, if anything. */
  function act(action, explain = (problem) => problem.message) {
    return (turn = turn.then(async () => {
      byId("stage").ariaBusy = true;
      fill(byId("newcomer-error"));
      try {
        await log.add(await action());
      } catch (problem) {
        fill(byId("newcomer-error"), problem.status === 404 ? "This listener no longer exists. Start again for a new one." : explain(problem));
      }
      byId("stage").ariaBusy = false;
    }));
  }

  function show(step, content) {
    for (const [place, item] of [...byId("steps").children].entries()) item.ariaCurrent = place === step ? "step" : null;
    fill(byId("stage"), content).focus({ preventScroll: true });
    if (byId("steps").getBoundingClientRect().top < 0) scrollTo(0, 0);
  }

  // Only the first step creates the listener, so merely looking at this view stores nothing.
  async function signUp() {
    if (sessionStorage.getItem(SLOT)) return;
    await send("PATCH", userPath(user), { body: "{}" });
    sessionStorage.setItem(SLOT, user);
    showName();
  }

  function showName() {
    const onclick = () => act(async () => {
      await send("DELETE", userPath(user));
      sessionStorage.removeItem(SLOT);
      location.reload();
    });
    fill(byId("newcomer-name"), h("span", "You are ", h("a", { href: listenerLink(user) }, user)),
      h("button.button.quiet", { type: "button", onclick }, "Delete and start again"));
  }

  const toRadio = () => player(user, act, (content) => show(2, content));
  const toPicks = () => onboarding(user, act, (content) => show(1, content), toRadio);
  let hasChosen = false;

  const takePicture = (file) => act(async () => {
    if (hasChosen) return null;
    const body = file && await readPicture(file, setup);
    await signUp();
    if (body) await sendFor(user, "PUT", `${userPath(user)}/avatar`, { query: { wait: true }, body });
    const { mode } = await get("mode");
    hasChosen = true;
    toPicks();
    return body && ["You gave a picture. ", mode !== "normal" && picturesAreOff()];
  }, advice);

  act(() => null); // draws the list that they start from
  if (resumed) {
    showName();
    toRadio();
  } else {
    show(0, pictureStep(setup, takePicture));
  }
}

function pictureStep(setup, take) {
  const input = h("input.unseen", { type: "file", accept: "image/*,.heic,.heif" });
  const samples = h("div.samples", { role: "group", "aria-label": "Sample pictures" });
  sampleButtons(setup, take).then((buttons) => fill(samples, buttons));
  const step = h("div.first-step",
    h("div.intro",
      h("h1", "Be a ", h("em", "new listener"), "."),
      h("p.lead", "Give a picture, pick a few artists, and the radio starts. This makes a real listener, whom you can delete at any time."),
      samples,
    ),
    h("div.deck",
      h("label.sleeve", input, h("span.invitation", icon("upload"), h("strong", "Drop or choose your picture"))),
      h("div.record"),
    ),
    h("button.button.quiet", { type: "button", onclick: () => take(null) }, "Go on without a picture"),
  );
  onPicture(step, input, take);
  return step;
}

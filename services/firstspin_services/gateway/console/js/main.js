// Unlocks the console, and shows the view that the address names.

import { get, session } from "./api.js";
import { byId } from "./dom.js";
import { watchHealth } from "./health.js";
import { forgetKey, fragment, keepKey, storedKey, takeKeyFromAddress } from "./key.js";
import { listenerView } from "./listener.js";
import { newcomerView } from "./newcomer.js";
import { pictureView } from "./picture.js";

const SCREENS = ["starting", "door", "picture-view", "newcomer-view", "listener-view"];
let views = null; // until the key is accepted

function show(screen) {
  for (const each of SCREENS) byId(each).hidden = each !== screen;
}

function askForKey(trouble = "") {
  show("door");
  byId("door-error").textContent = trouble;
  byId("key").value = storedKey() ?? "";
  byId("key").focus();
}

async function unlock() {
  if (!storedKey()) return askForKey();
  let setup;
  try {
    setup = await get("console");
  } catch (problem) {
    if (problem.status !== 401) return askForKey(problem.message);
    forgetKey();
    return askForKey("That key is wrong. Use the link that firstspin printed when it last started, or the key that you set.");
  }
  if (views) return;
  byId("key").value = "";
  byId("simulated").hidden = !setup.demo;
  byId("read-only").hidden = setup.can_write;
  for (const id of ["dial", "forget-key", "health"]) byId(id).hidden = false;
  // Reloading leaves nothing of a listener on the page.
  session.addEventListener("refused", () => location.reload(), { once: true });
  views = { picture: pictureView(setup), newcomer: newcomerView(setup), listener: listenerView(setup) };
  watchHealth();
  route();
}

function route() {
  const user = fragment().get("listener");
  const current = Object.keys(views).find((name) => fragment().has(name)) ?? "picture";
  for (const name of Object.keys(views)) {
    byId(`to-${name}`).ariaCurrent = name === current ? "page" : null;
  }
  show(`${current}-view`);
  scrollTo(0, 0);
  views.listener.tuneTo(user);
  views[current].open?.();
}

addEventListener("hashchange", () => {
  if (takeKeyFromAddress()) location.reload();
  else if (views) route();
});

byId("door").addEventListener("submit", (event) => {
  event.preventDefault();
  keepKey(byId("key").value);
  unlock();
});

byId("forget-key").addEventListener("click", () => {
  forgetKey();
  location.replace(location.pathname);
});

takeKeyFromAddress();
unlock();

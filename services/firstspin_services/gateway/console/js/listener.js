// A listener: looks one up, acts for them, and keeps what is shown up to date.

import { get, report, segment, send, sendFor, userPath, watch } from "./api.js";
import { identity } from "./artists.js";
import { avatar, initial, listenerLink } from "./avatar.js";
import { byId, fill, h, named, toast } from "./dom.js";
import { panels } from "./panels.js";
import { steadyPanels } from "./redraw.js";
import { searchAsTyped } from "./search.js";

const LOCAL_PICKS = 5;
const SHOWS = 3;
const QUEUED = 7;

export function listenerView(setup) {
  let user = null;
  let following = null;

  const clearFound = searchAsTyped(byId("user"), byId("found"), async (q, signal) => {
    if (!setup.can_write) return "With the read-only key, enter a listener's exact name.";
    const { users, is_complete } = await get("console/listeners", { q }, signal);
    const remark = is_complete ? !users.length && "No listener's name has that in it." : "There are too many listeners to search them all, but an exact name is always found.";
    return [users.length > 0 && h("span.label", "Found"), users.map((name) => h("a", { href: listenerLink(name) }, named(name))), remark];
  });

  function tuneTo(next) {
    following?.abort();
    user = next;
    if (user === null) return;
    byId("user").value = user;
    clearFound();
    fill(byId("presets"), setup.sample_listeners.map((name) =>
      h("a", { href: listenerLink(name), "aria-current": name === user && "page" }, name)));
    if (user) {
      following = new AbortController();
      follow(user, setup, following.signal);
    } else {
      const orPreset = setup.sample_listeners.length ? ", or pick a preset" : "";
      notice("Who is listening?", `Search for a listener by name${orPreset}. You will see what they play and what comes next, and can watch their list change.`);
    }
  }

  byId("lookup").addEventListener("submit", (event) => {
    event.preventDefault();
    if (byId("user").value === user) tuneTo(user);
    else location.hash = listenerLink(byId("user").value);
  });
  return { tuneTo };
}

function notice(title, advice, isBusy = false) {
  const record = h(isBusy ? "div.record.spinning" : "div.record");
  fill(byId("listener"), h("div.lobby", { role: "status" }, record, h("h1", title), h("p", advice)));
}

async function read(user, signal) {
  const path = userPath(user);
  const profile = await get(path, {}, signal);
  const items = async (part, query) => (await get(`${path}/${part}`, query, signal)).items;
  const { city } = profile;
  const [taste, queue, local, shows] = await Promise.all([
    get("console/taste", { user }, signal),
    items("radio", { n: QUEUED }),
    city ? items("recommendations", { city, n: LOCAL_PICKS }) : [],
    city ? items("shows", { n: SHOWS }) : [],
  ]);
  return { profile, ...taste, queue, local, shows };
}

function follow(user, setup, signal) {
  const lastPlayed = new Map(); // from this page, so that those artists stay in view
  let portrait = { status: "none", node: initial(user) };
  let shown = "";
  let reading = null;
  let isStale = false;

  // It is moved from one drawing to the next, so that it is loaded only once.
  const placePortrait = () => fill(byId("listener").querySelector(".sleeve"), portrait.node);
  const page = steadyPanels(byId("listener"), signal, placePortrait);

  async function readAndDraw() {
    try {
      const state = await read(user, signal);
      const status = state.profile.avatar_status;
      if (status !== portrait.status) portrait = { status, node: avatar(user, signal) };
      if (JSON.stringify(state) === shown) return;
      shown = JSON.stringify(state);
      page.redraw(() => panels({ ...state, lastPlayed }, setup.can_write && actions));
    } catch (problem) {
      if (signal.aborted) return;
      shown = "";
      page.forget();
      if (problem.status !== 404) notice("No signal.", `${problem.message} Press “Tune in” to try again.`);
      else notice(["Nobody is called “", named(user), "”."], "Check the spelling and the capitals. A listener appears with their first picture or play; until then they get the chart.");
    }
  }

  // One read at a time, and one more after any news that came during it.
  function refresh() {
    isStale = true;
    reading ??= (async () => {
      while (isStale && !signal.aborted) {
        isStale = false;
        await readAndDraw();
      }
      reading = null;
    })();
    return reading;
  }

  const act = (write) => async (item, button) => {
    const settle = page.markPending(button);
    try {
      toast(await write(item));
    } catch (problem) {
      toast("That did not work. ", problem.message);
    }
    await refresh();
    settle();
  };
  const setDislike = (method, { artist, artist_id }) =>
    sendFor(user, method, `${userPath(user)}/dislikes/${segment(artist)}`, { query: { artist_id } });

  const actions = {
    play: act(async (item) => {
      lastPlayed.set(identity(item), Date.now());
      const isCounted = await report("listens", user, item);
      return ["Played ", named(item.artist), isCounted ? "." : ", but it is still waiting to be counted."];
    }),
    dislike: act(async (item) => {
      await setDislike("PUT", item);
      return ["No more ", named(item.artist), "."];
    }),
    forgive: act(async (item) => {
      await setDislike("DELETE", item);
      return [named(item.artist), " may be played again."];
    }),
    erase() {
      fill(byId("confirm-title"), "Delete ", named(user), "?");
      byId("keep").onclick = () => byId("confirm").close();
      byId("erase").onclick = act(async () => {
        byId("confirm").close();
        await send("DELETE", userPath(user));
        location.hash = listenerLink("");
        byId("user").focus();
        return [named(user), " was deleted."];
      });
      byId("confirm").showModal();
    },
  };

  // A browser allows a site few connections, so a tab in the background gives its stream up.
  let watching = null;
  function watchIfSeen() {
    watching?.abort();
    watching = new AbortController();
    if (!document.hidden) watch(user, refresh, AbortSignal.any([signal, watching.signal]));
  }

  document.addEventListener("visibilitychange", watchIfSeen, { signal });
  signal.addEventListener("abort", () => byId("confirm").close());
  notice("Tuning in…", null, true);
  refresh();
  watchIfSeen();
}

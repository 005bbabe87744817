// A new listener's screens of artists to pick from.

import { get, sendFor, userPath } from "./api.js";
import { identity, nothingToRecommend, words } from "./artists.js";
import { count, fill, h, named, singlePress } from "./dom.js";
import { searchAsTyped } from "./search.js";

const SCREENS = 3;
const FOUND = 6;

export function onboarding(user, act, show, finish) {
  const seen = [];
  let picks = new Map();
  let screen = 0;
  let isFinished = false;
  const chosen = h("p.chosen");

  function showPicks() {
    for (const each of document.querySelectorAll(".tile")) each.ariaPressed = picks.has(each.dataset.artist);
    fill(chosen, picks.size ? ["Your picks: ", [...picks.values()].map(({ artist }) => h("span.tag", named(artist)))] : "No picks yet.");
  }

  async function toggle({ artist, artist_id }, button) {
    const pick = { artist, artist_id };
    button.ariaBusy = true;
    await act(async () => {
      const wanted = new Map(picks);
      const wasPicked = wanted.delete(identity(pick));
      if (!wasPicked) wanted.set(identity(pick), pick);
      await sendFor(user, "PUT", `${userPath(user)}/picks`, { body: JSON.stringify([...wanted.values()]) });
      picks = wanted;
      showPicks();
      return [wasPicked ? "You took back " : "You picked ", named(artist), "."];
    });
    button.ariaBusy = false;
  }

  function tile(item) {
    const onclick = singlePress((event) => toggle(item, event.currentTarget));
    const attributes = { type: "button", "data-artist": identity(item), "aria-pressed": String(picks.has(identity(item))), onclick };
    return h("button.tile", attributes, words(item.artist, count(item.fans, "fan")));
  }

  function search() {
    const input = h("input", { type: "search", "aria-label": "Search for an artist", placeholder: "Or search for an artist", autocomplete: "off" });
    const results = h("div.tiles.found");
    searchAsTyped(input, results, async (q, signal) => {
      const { items } = await get("artists", { q, n: FOUND }, signal);
      return items.length ? items.map(tile) : "No artist is called that.";
    });
    return [h("div.field", input), results];
  }

  function toRadio() {
    if (!isFinished) finish();
    isFinished = true;
  }

  /** `shown` is the screen on which the button was, so that two presses do not pass over one. */
  const nextScreen = (shown) => act(async () => {
    if (shown !== screen || isFinished) return;
    const query = { seen: seen.filter((each) => !each.artist_id).map((each) => each.artist), seen_id: seen.map((each) => each.artist_id) };
    const { items } = await get(`${userPath(user)}/onboarding`, query);
    if (!items.length && screen) return toRadio();
    seen.push(...items);
    draw(items, ++screen);
  });

  function draw(items, number) {
    const isLast = number >= SCREENS || (number > 0 && !items.length);
    const button = (kind, label, action) => h(`button.${kind}`, { type: "button", onclick: singlePress(action) }, label);
    show([
      number > 0 && h("p.label", `Screen ${number} of ${SCREENS}`),
      h("h1", "Whom do you like?"),
      h("p.lead", "Pick any, or none. Each screen is chosen from what you picked and passed over."),
      items.length ? h("div.tiles.offered", items.map(tile)) : number > 0 && nothingToRecommend(),
      h("div.choices",
        button(isLast ? "button" : "button.quiet", "Start the radio", toRadio),
        !isLast && button("button", number ? "Next screen" : "Show artists", () => nextScreen(number)),
      ),
      search(),
      chosen,
    ]);
    showPicks();
  }

  // If the first screen cannot be had, there must still be a way on.
  nextScreen(0).then(() => screen || draw([], 0));
}

// A new listener's list and queue, and what each of their actions changed in them.

import { get, userPath } from "./api.js";
import { identity, nothingToRecommend, words } from "./artists.js";
import { byId, count, fill, h, named } from "./dom.js";

const LISTED = 10;
const QUEUED = 3;
const NAMED = 3;
const ACTIONS_KEPT = 30;
const SOURCES = { popular: "the chart", picture: "your picture", hybrid: "your taste" };

export function changeLog(user) {
  let before = null;

  return {
    /** Reads the listener again and, if there was a deed, says what it changed. */
    async add(deed) {
      if (before && !deed) return;
      const after = await read(user);
      if (deed) {
        byId("changes").prepend(h("li", h("strong", deed), before && differences(before, after).map((line) => h("span", line))));
        byId("changes").children[ACTIONS_KEPT]?.remove();
      }
      fill(byId("outlook"), outlook(before ?? after, after));
      before = after;
    },
  };
}

async function read(user) {
  const [{ recommendations, played }, radio] = await Promise.all([
    get("console/taste", { user }),
    get(`${userPath(user)}/radio`, { n: QUEUED }),
  ]);
  const liked = played.filter((each) => each.liked);
  return { source: recommendations.source, list: recommendations.items.slice(0, LISTED), liked, queue: radio.items };
}

const placeIn = (items, item) => items.findIndex((each) => identity(each) === identity(item));
const notIn = (others, items) => items.filter((item) => placeIn(others, item) < 0);

function names(items) {
  const some = items.slice(0, NAMED).map(({ artist }, place) => [place > 0 && ", ", named(artist)]);
  return [some, items.length > NAMED && ` and ${items.length - NAMED} more`, "."];
}

function differences(before, after) {
  const [came, went, liked] = [notIn(before.list, after.list), notIn(after.list, before.list), notIn(before.liked, after.liked)];
  const moved = after.list.filter((item, place) => placeIn(before.list, item) !== place).length;
  return [
    after.source !== before.source && `Your list now comes from ${SOURCES[after.source]}.`,
    liked.length > 0 && ["You now like ", names(liked)],
    came.length > 0 && [`Into your top ${LISTED}: `, names(came)],
    went.length > 0 && ["Out: ", names(went)],
    !came.length && !went.length && (moved ? `${count(moved, "artist")} changed places in your top ${LISTED}.` : `Your top ${LISTED} stayed as it was.`),
  ].filter(Boolean);
}

function outlook(before, { source, list, queue }) {
  function listed(item, place) {
    const earlier = placeIn(before.list, item);
    const mark = earlier < 0 ? "New" : earlier !== place && `${earlier > place ? "▲" : "▼"}${Math.abs(earlier - place)}`;
    return h(earlier < 0 ? "li.row.find" : "li.row", words(item.artist, item.reason), h("span.mark", mark));
  }
  return [
    h("section.panel.list", h("h2.label", `Your top ${LISTED}, from ${SOURCES[source]}`),
      list.length ? h("ol", list.map(listed)) : nothingToRecommend()),
    queue.length > 0 && h("section.panel.next", h("h2.label", "Likely next"),
      h("ol", queue.map((item) => h("li.row", words(item.track ?? "Any track", item.artist))))),
  ];
}

// Draws one listener. `actions` is false under a read-only key, and no button is then drawn.

import { identity, nothingToRecommend, words } from "./artists.js";
import { count, h, icon, named } from "./dom.js";

const SHOWN_AT_FIRST = 6;
const SHOWN_AT_MOST = 200;
const STAGES = { popular: "The chart", picture: "Their picture", hybrid: "Their listening" };
const AVATARS = { none: "No picture", pending: "Picture on its way", generic: "Default or flat picture", outdated: "Picture out of date" };
const BUTTONS = { play: ["play", "Play"], dislike: ["dislike", "Dislike"], forgive: ["undo", "Stop disliking"] };
// A local artist may only be visiting, for a show.
const KINDS = { liked: "familiar", recommended: "new", local: "in town" };
const DAY = { month: "short", day: "numeric" };
const CLOCK = { hour: "numeric", minute: "2-digit" };

export function panels(state, actions) {
  const { profile, recommendations, played, disliked, queue, local, shows, lastPlayed } = state;
  const playsToLike = profile.like_after + 1;
  const playcounts = new Map(played.map((each) => [identity(each), each.plays]));

  const button = (item) => (action) => {
    const [symbol, verb] = BUTTONS[action];
    const onclick = (event) => actions[action](item, event.currentTarget);
    const attributes = { type: "button", title: verb, "aria-label": `${verb} ${item.artist}`, "data-control": action, onclick };
    return h(`button.round.${action}`, attributes, icon(symbol));
  };
  const row = (panel, item, offered, ...content) =>
    h("li.row", { "data-row": `${panel} ${identity(item)} ${item.track ?? item.time ?? ""}`, tabindex: -1 },
      content, actions && h("span.buttons", offered.map(button(item))));
  const progress = (item) => playcounts.has(identity(item)) && meter(playcounts.get(identity(item)), playsToLike);

  const listRows = recommendations.items.map((item) =>
    row("list", item, ["play", "dislike"], words(item.artist, item.reason), progress(item)));
  const queueRows = queue.map((item) =>
    row("queue", item, ["play", "dislike"], words(item.track ?? "Any track", item.artist), h(`span.kind.${item.kind}`, { title: item.reason }, KINDS[item.kind])));
  const localRows = local.map((item) => row("local", item, ["play", "dislike"], words(item.artist, item.reason)));
  const showRows = shows.map((show) => row("shows", show, ["dislike"], showing(show)));

  const recency = (item) => lastPlayed.get(identity(item)) ?? 0;
  const inView = played.toSorted((one, other) => recency(other) - recency(one));
  const nearRows = inView.filter((item) => !item.liked).slice(0, SHOWN_AT_MOST).map((item) =>
    row("near", item, ["play", "dislike"], words(item.artist), progress(item)));
  const liked = inView.filter((item) => item.liked);
  const likedRows = liked.slice(0, SHOWN_AT_MOST).map((item) =>
    row("liked", item, ["dislike"], words(item.artist), h("span.plays", count(item.plays, "play"))));
  const dislikedRows = disliked.map((item) => row("disliked", item, ["forgive"], words(item.artist)));

  return [
    nameplate(state, actions),
    h("div.panels",
      h("div.column", panel("list", "Their list", listRows, nothingToRecommend(), Infinity)),
      h("div.column",
        panel("near", `Toward a like, at ${count(playsToLike, "play")}`, nearRows, hint("Play an artist, and their meter starts to fill.")),
        panel("liked", `Liked · ${liked.length.toLocaleString("en")}`, likedRows, hint("No artist has enough plays yet.")),
        panel("disliked", "Disliked", dislikedRows),
      ),
      h("div.column",
        panel("queue", "Up next on their radio", queueRows, hint("The queue fills once there is something to recommend."), Infinity),
        profile.city
          ? panel("local", ["From or playing in ", named(profile.city)], localRows, hint("No new artist is from here or has a show here. Add cities and shows with ", h("code", "firstspin catalog"), "."))
          : panel("local", "Local picks", [], hint("They have no city. Set one with ", h("code", "PATCH /v1/users/{user}"), ".")),
        panel("shows", "Playing live nearby", showRows),
      ),
    ),
  ];
}

function nameplate({ profile, recommendations, played }, actions) {
  const facts = [
    profile.group ?? (profile.guessed_group && `Guessed group: ${profile.guessed_group}`),
    profile.city,
    count(played.reduce((sum, each) => sum + each.plays, 0), "play"),
    AVATARS[profile.avatar_status],
  ];
  const stages = Object.entries(STAGES).map(([source, label]) =>
    h("li", { "aria-current": source === recommendations.source && "step" }, label));
  return h("header.nameplate", { "data-panel": "nameplate", tabindex: -1 },
    h("div.deck.small", h("div.sleeve"), h("div.record")),
    h("div.who", h("h1", named(profile.user)), h("p.facts", facts.filter(Boolean).map(named))),
    h("div.source", h("h2.label", "Their list comes from"), h("ol.stages", stages)),
    actions && h("button.button.quiet", { type: "button", "data-control": "erase", onclick: actions.erase }, "Delete listener"),
  );
}

/** With no rows and nothing to say instead, it is hidden. */
function panel(name, title, rows, whenEmpty, shown = SHOWN_AT_FIRST) {
  const more = rows.slice(shown);
  return h(`section.panel.${name}`, { "data-panel": name, tabindex: -1, hidden: !rows.length && !whenEmpty },
    h("h2.label", title),
    rows.length ? h("ol", rows.slice(0, shown)) : whenEmpty,
    more.length > 0 && h("details", { id: `more-${name}` },
      h("summary", { "data-control": "more" }, `${more.length} more`), h("ol", more)),
  );
}

const hint = (...content) => h("p.hint", content);

/** A show is written by its city's own clock. Only a bare moment is put in the viewer's zone. */
function showing({ artist, venue, time, local_time: local }) {
  const hasClock = !local || local.includes("T");
  const moment = new Date(local ? `${local.slice(0, 16)}${hasClock ? "" : "T00:00"}Z` : time);
  const written = (parts) => moment.toLocaleString("en", { ...parts, timeZone: local ? "UTC" : undefined });
  const details = [hasClock && written(CLOCK), venue].filter(Boolean).join(" · ");
  return [h("time.date", { datetime: local ?? time }, written(DAY)), words(artist, details || null)];
}

function meter(plays, needed) {
  const label = `${plays} of ${count(needed, "play")}`;
  const attributes = { "--plays": plays, "--needed": needed, role: "img", "aria-label": label, title: label };
  return h("span.progress", attributes, h("span.meter"), `${plays}/${needed}`);
}

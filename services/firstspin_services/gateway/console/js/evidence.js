// What a picture's list rests on: its colours, and the listeners with similar pictures.

import { avatar, listenerLink } from "./avatar.js";
import { h, named } from "./dom.js";

const BLANK_NEIGHBORS = 12;

/** With no preview, the same two steps, waiting to be filled. */
export function evidence(preview, signal) {
  const guess = preview?.guessed_group;
  return [
    h("section",
      h("h2.step", h("b", 1), "Its colours"),
      h("div.palette", preview?.palette.map(swatch)),
    ),
    h("section",
      h("h2.step", h("b", 2), "Its picture-neighbors",
        guess != null && h("span.guess", "Guessed group ", h("strong", named(guess))),
      ),
      preview ? neighbors(preview.neighbors, signal) : blankNeighbors(),
    ),
  ];
}

function swatch([colour, share]) {
  const label = `${colour}, ${Math.round(100 * share)}%`;
  return h("span", { "--colour": colour, "--share": share, role: "img", "aria-label": label, title: label });
}

function neighbors(members, signal) {
  if (!members.length) {
    return h("p.hint", "None. A flat or default picture has no neighbors, and only listeners with a picture and a like can be one.");
  }
  return h("div.neighbors", members.map(({ user, group }) => {
    const label = group ? `${user} (${group})` : user;
    return h("a", { href: listenerLink(user), title: label, "aria-label": label }, avatar(user, signal));
  }));
}

const blankNeighbors = () => h("div.neighbors", Array.from({ length: BLANK_NEIGHBORS }, () => h("span.avatar")));

// A listener's picture, which needs the key, over their initial.

import { getPicture, userPath } from "./api.js";
import { h, image } from "./dom.js";

export const listenerLink = (user) => `#listener=${encodeURIComponent(user)}`;

export const initial = (user) => h("span.avatar", { "aria-hidden": "true" }, [...user][0]);

export function avatar(user, signal) {
  const frame = initial(user);
  const load = async () => frame.append(image(await getPicture(`${userPath(user)}/avatar`, signal)));
  load().catch(() => {}); // thumbnails can be turned off; the initial then stays
  return frame;
}

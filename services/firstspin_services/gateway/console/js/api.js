// The gateway's HTTP API. The key only ever travels in a header.

import { storedKey } from "./key.js";

const RECONNECT_MS = 2000;

/** Fires "refused" when the gateway does not know the key. */
export const session = new EventTarget();

class Problem extends Error {
  constructor(detail, status = 0) {
    super(detail);
    this.status = status;
  }
}

export function segment(name) {
  // A browser resolves these, however they are escaped.
  if (name === "." || name === "..") throw new Problem(`A browser cannot send the name “${name}”. Use the API.`);
  return encodeURIComponent(name);
}

export const userPath = (user) => `users/${segment(user)}`;

export async function send(method, path, { query = {}, body, headers, signal } = {}) {
  const pairs = Object.entries(query).flatMap(([name, values]) => [values].flat().map((value) => [name, value]));
  const given = new URLSearchParams(pairs.filter(([, value]) => value != null));
  const key = String.fromCharCode(...new TextEncoder().encode(storedKey() ?? ""));
  const request = { method, body, signal, cache: "no-store", headers: { ...headers, Authorization: `Bearer ${key}` } };
  const response = await fetch(`v1/${path}${given.size ? `?${given}` : ""}`, request).catch(() => {
    throw new Problem("The gateway does not answer. Check that firstspin is running.");
  });
  if (response.ok) return response;
  if (response.status === 401) session.dispatchEvent(new Event("refused"));
  const problem = await response.json().catch(() => ({}));
  throw new Problem(sentence(problem.detail ?? `the gateway answered ${response.status}`), response.status);
}

const sentence = (text) => text[0].toUpperCase() + text.slice(1).replace(/\.?$/, ".");

export const get = async (path, query, signal) => (await send("GET", path, { query, signal })).json();

/** A write for a user who does not exist would create them, and another tab may have deleted them. */
export async function sendFor(user, method, path, request) {
  await send("GET", userPath(user)).catch((problem) => {
    throw problem.status === 404 ? new Problem("This listener no longer exists.", 404) : problem;
  });
  return send(method, path, request);
}

/** Reports a listen or a thumb for a track or an artist. False if it is still waiting to be counted. */
export async function report(kind, user, { artist, artist_id, track, track_id }, fields) {
  const body = JSON.stringify([{ user, artist, artist_id, track, track_id, ...fields }]);
  return (await sendFor(user, "POST", kind, { query: { wait: true }, body })).status === 200;
}

export const getPicture = async (path, signal) => (await send("GET", path, { signal })).blob();

/**
 * Calls `onNews` whenever the user's stream says anything. Its keep-alives count too, since a play
 * that makes no like sends no event. EventSource cannot send a header, so it is read by hand.
 */
export async function watch(user, onNews, signal) {
  while (!signal.aborted) {
    try {
      const response = await send("GET", "events", { query: { user }, signal });
      const stream = response.body.getReader();
      while (!(await stream.read()).done) onNews();
    } catch {
      // The health strip reports an outage.
    }
    await new Promise((resolve) => setTimeout(resolve, RECONNECT_MS));
  }
}

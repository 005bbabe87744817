// The health strip: whether the services keep up, and whether their lists still beat the chart.

import { get } from "./api.js";
import { byId, count, fill, h } from "./dom.js";

const EVERY_MS = 3000;
const PATIENCE_MS = 10000;
const DRIFT = { "no-data": ["No data", "idle"], steady: ["Steady", "good"], drifting: ["Drifting", "bad"] };

export async function watchHealth() {
  let shown = null;
  for (;;) {
    if (!document.hidden) {
      const ask = (path) => get(path, {}, AbortSignal.timeout(PATIENCE_MS));
      const strip = await Promise.all([ask("status"), ask("quality").catch(() => null)]).then(readings, outage);
      // Redrawing the same strip would close its tooltips.
      if (!strip.isEqualNode(shown)) fill(byId("health"), (shown = strip));
    }
    await new Promise((resolve) => setTimeout(resolve, EVERY_MS));
  }
}

const outage = (problem) => h("div.strip", h("span.lamp.off", "Off air"), h("p.outage", { role: "alert" }, problem.message));

function readings([status, quality]) {
  byId("empty").hidden = status.listeners > 0;
  const [drift, tone] = DRIFT[quality?.drift] ?? ["Unknown", "idle"];
  return h("div.strip",
    status.ready ? h("span.lamp", "On air") : h("span.lamp.off", "Degraded"),
    status.mode !== "normal" && reading("mode", "Mode", h("span.led.bad", status.mode)),
    precision(quality),
    reading("drift", "Drift", h(`span.led.${tone}`, drift)),
    reading("lag", "Lag, in events", h("ul.services", status.services.map(service))),
  );
}

const reading = (name, title, content) => h(`div.reading.${name}`, h("h2.label", title), content);

/** Likes take days to come in. Until they have, first plays stand in, under their own name. */
function precision(quality) {
  const isScored = (signal) => signal?.served != null && signal.popular != null;
  const isEarly = !isScored(quality?.precision) && isScored(quality?.discovery);
  const signal = isEarly ? quality.discovery : quality?.precision;
  return reading("precision", `${isEarly ? "Discovery" : "Precision"} against the chart`,
    isScored(signal) ? versus(signal) : h("span.faint", quality ? "No list has been scored yet" : "Unknown"));
}

function versus({ served, popular, lists }) {
  const bar = (name, value) => h(`span.bar.${name}`, { "--level": value / (Math.max(served, popular) || 1) });
  return h("span.versus", { title: `Over ${count(lists, "list")}` },
    h("span.bars", bar("served", served), bar("popular", popular)),
    h("span", h("strong", served.toFixed(3)), h("span.faint", ` chart ${popular.toFixed(3)}`)),
  );
}

function service({ service: name, ready, replicas, lag }) {
  const state = ready ? lag.toLocaleString("en") : replicas ? `stalled, ${lag.toLocaleString("en")}` : "down";
  return h(`li.led.${ready ? "good" : "bad"}`, h("span.faint", name), " ", state);
}

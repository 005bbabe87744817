// A picture's list beside the chart, with a cable between the places of each artist on both.

import { identity, nothingToRecommend } from "./artists.js";
import { h, named } from "./dom.js";
import { picturesAreOff } from "./intake.js";

const LENGTH = 20;

export function playlist({ items, chart, source, mode }, milliseconds) {
  if (!items.length) return [heading(), nothingToRecommend()];
  const chartPlaces = new Map(chart.map((item, place) => [identity(item), place]));
  const listed = new Set(items.map(identity));
  const finds = items.filter((item) => !chartPlaces.has(identity(item))).length;
  const cables = items.map((item, place) => [place, chartPlaces.get(identity(item))]);
  return [
    heading(h("span.timing", "Ready in ", h("strong", `${Math.round(milliseconds)} ms`))),
    h("p.verdict", { role: "status" }, verdict(source, mode, finds, items.length)),
    board(
      items.map((item, place) => ownRow(item, place, chartPlaces.get(identity(item)))),
      cables.filter(([, chartPlace]) => chartPlace !== undefined),
      chart.map((item, place) => chartRow(item, place, listed.has(identity(item)))),
    ),
  ];
}

export function blankPlaylist() {
  const rows = () => Array.from({ length: LENGTH }, (_, place) =>
    h("li", { "--place": place, "--width": 0.45 + ((place * 7) % 11) / 20 }, rank(place), h("span.blank")));
  const blank = board(rows(), [], rows());
  blank.ariaHidden = true;
  return [heading(), h("p.verdict.waiting", "Drop a picture to see its Top-20 beside the chart"), blank];
}

function verdict(source, mode, finds, listed) {
  if (mode !== "normal") return picturesAreOff();
  if (source === "popular") return "This picture adds nothing here, so its owner would get the chart";
  if (!finds) return "The chart's own artists: these neighbors like much the same as everyone";
  return [h("em", `${finds} of ${listed}`), " artists that the chart would have missed"];
}

const heading = (timing) => h("h2.step", h("b", 3), "What those listeners like", timing);
const rank = (place) => h("span.rank", place + 1);

function ownRow({ artist, reason }, place, chartPlace) {
  const isFind = chartPlace === undefined;
  return h(isFind ? "li.find" : "li", { "--place": place, title: `${artist}: ${reason}` },
    rank(place),
    h("span.artist", named(artist)),
    h("span.reason", reason.replace("listeners with a similar picture", "neighbors")),
    isFind ? h("span.mark", "New") : movement(chartPlace - place),
  );
}

function movement(rise) {
  const [sign, words] = rise > 0 ? ["▲", "higher"] : ["▼", "lower"];
  const label = rise ? `${Math.abs(rise)} ${words} than on the chart` : "The same place as on the chart";
  return h("span.mark", { role: "img", "aria-label": label }, rise ? `${sign}${Math.abs(rise)}` : "=");
}

const chartRow = ({ artist, reason }, place, isKept) =>
  h(isKept ? "li" : "li.dropped", { title: `${artist}: ${reason}` }, rank(place), h("span.artist", named(artist)));

function board(own, cables, chart) {
  const rows = Math.max(own.length, chart.length);
  const cable = ([from, to]) => h("path", { d: `M0 ${from + 0.5}C.5 ${from + 0.5} .5 ${to + 0.5} 1 ${to + 0.5}` });
  return h("div.board", { "--rows": rows },
    h("h3.label", "For this picture"),
    h("ol.own", own),
    h("svg.cables", { viewBox: `0 0 1 ${rows}`, preserveAspectRatio: "none", "aria-hidden": "true" }, cables.map(cable)),
    h("h3.label.for-chart", "The chart"),
    h("ol.chart", chart),
  );
}

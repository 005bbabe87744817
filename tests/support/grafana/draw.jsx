// Draws a dashboard's JSON with Grafana's own components. This is not a Grafana server: the grid,
// and the step from Prometheus's answers to data frames, are written here.
import {
  FieldConfigOptionsRegistry,
  ThemeContext,
  applyFieldOverrides,
  createDataFrame,
  createTheme,
  dateTime,
  getDisplayValueAlignmentFactors,
  getFieldDisplayValues,
} from "@grafana/data";
import { BigValue, GlobalStyles, PanelChrome, TimeSeries, VizRepeater } from "@grafana/ui";
import { flushSync } from "react-dom";
import { createRoot } from "react-dom/client";
import "uplot/dist/uPlot.min.css";

const COLUMNS = 24, ROW_HEIGHT = 30, GAP = 8;
const STANDARD = ["unit", "min", "max", "decimals", "noValue", "color", "mappings", "thresholds"];
const CUSTOM = [
  "axisSoftMin", "axisSoftMax", "fillBelowTo", "fillOpacity", "hideFrom", "lineStyle", "lineWidth",
  "showPoints", "thresholdsStyle",
];

const theme = createTheme({ colors: { mode: "dark" } });
const replaceVariables = (text) => text;
const option = (path, isCustom) => ({
  id: isCustom ? `custom.${path}` : path,
  path,
  isCustom,
  process: (value) => value,
  shouldApply: (field) => field.type === "number",
});
const fieldConfigRegistry = new FieldConfigOptionsRegistry(() => [
  ...STANDARD.map((path) => option(path, false)),
  ...CUSTOM.map((path) => option(path, true)),
]);

function frameOf(target, series) {
  const name = target.legendFormat.replace(/{{(\w+)}}/g, (_, label) => series.metric[label]);
  const points = series.values;
  const numbers = points.map(([, text]) => Number(text));
  return createDataFrame({
    refId: target.refId,
    fields: [
      { name: "Time", type: "time", values: points.map(([seconds]) => seconds * 1000) },
      {
        name: "Value",
        type: "number",
        config: { displayNameFromDS: name },
        values: target.instant ? numbers : numbers.map((n) => (Number.isFinite(n) ? n : null)),
      },
    ],
  });
}

function framesOf(panel, answers) {
  const data = panel.targets.flatMap((target) =>
    answers[target.expr].map((series) => frameOf(target, series)),
  );
  const defaults = { color: { mode: "palette-classic" }, ...panel.fieldConfig.defaults };
  const fieldConfig = { ...panel.fieldConfig, defaults };
  return applyFieldOverrides({ data, fieldConfig, fieldConfigRegistry, replaceVariables, theme });
}

function Stat({ panel, frames, width, height }) {
  const { fieldConfig, options } = panel;
  const { reduceOptions, textMode, ...look } = options;
  const values = getFieldDisplayValues({
    data: frames, fieldConfig, reduceOptions, replaceVariables, theme,
  });
  return (
    <VizRepeater
      {...{ width, height, source: frames, renderCounter: 0, itemSpacing: 3, autoGrid: true }}
      orientation={options.orientation ?? "auto"}
      getValues={() => values}
      getAlignmentFactors={getDisplayValueAlignmentFactors}
      renderValue={({ value, ...size }) => (
        <BigValue {...{ ...look, ...size, textMode, theme }} value={value.display} />
      )}
    />
  );
}

function Graph({ panel, frames, ...rest }) {
  if (!frames.length) {
    const centred = { height: "100%", display: "grid", placeItems: "center" };
    return <div style={centred}>{panel.fieldConfig.defaults.noValue ?? "No data"}</div>;
  }
  // What was plotted is otherwise only on a canvas.
  const expose = (config) => {
    config.addHook("draw", (plot) => (window.plots[panel.title] = plot));
    return null;
  };
  return (
    <TimeSeries {...rest} frames={frames} legend={panel.options.legend} timeZone="utc">
      {expose}
    </TimeSeries>
  );
}

function Panel({ panel, answers, timeRange }) {
  const { x, y, w, h } = panel.gridPos;
  const [across, down] = [(document.body.clientWidth - GAP) / COLUMNS, ROW_HEIGHT + GAP];
  const Content = { stat: Stat, timeseries: Graph }[panel.type];
  const frames = framesOf(panel, answers);
  const style = { position: "absolute", left: GAP + x * across, top: GAP + y * down };
  return (
    <div style={style} data-panel={panel.title}>
      <PanelChrome title={panel.title} width={w * across - GAP} height={h * down - GAP}>
        {(width, height) => <Content {...{ panel, frames, timeRange, width, height }} />}
      </PanelChrome>
    </div>
  );
}

// `answers` holds Prometheus's series for each query, and times are in seconds.
window.draw = ({ dashboard, answers, start, end }) => {
  const [from, to] = [dateTime(start * 1000), dateTime(end * 1000)];
  const timeRange = { from, to, raw: { from, to } };
  window.plots = {};
  flushSync(() =>
    createRoot(document.querySelector("main")).render(
      <ThemeContext.Provider value={theme}>
        <GlobalStyles />
        {dashboard.panels.map((panel) => (
          <Panel key={panel.id} {...{ panel, answers, timeRange }} />
        ))}
      </ThemeContext.Provider>,
    ),
  );
  const rows = Math.max(...dashboard.panels.map(({ gridPos }) => gridPos.y + gridPos.h));
  document.querySelector("main").style.height = `${GAP + rows * (ROW_HEIGHT + GAP)}px`;
};

// Plots, drawn by uPlot in the page's colours.

import { box } from "./dom.js";
import * as format from "./format.js";
import uPlot from "./uPlot.esm.js";

/**
 * @typedef {object} Series
 * @property {string} label
 * @property {string} colour The name of a colour in the style sheet.
 * @property {(sample: Sample) => number | undefined} valueOf
 * @property {boolean} [isDashed]
 */

const HEIGHT = 150;
const SHORTEST_SPAN_SECONDS = 60;
const MIN_MS = 0.001; // A logarithmic scale has no zero.

/** @param {string} name */
function colour(name) {
  return () => getComputedStyle(document.body).getPropertyValue(`--${name}`);
}

/**
 * @param {uPlot.Axis} overrides
 * @returns {uPlot.Axis}
 */
function axis(overrides) {
  return {
    stroke: colour("muted"),
    font: "11px system-ui, sans-serif",
    grid: { stroke: colour("line"), width: 1 },
    ticks: { show: false },
    ...overrides,
  };
}

/** A plot that is as wide as its element. */
class Plot {
  /** @param {Omit<uPlot.Options, "width" | "height">} options */
  constructor(options) {
    this.element = box("plot");
    this.chart = new uPlot({ width: 300, height: HEIGHT, ...options }, [[]], this.element);
    this.observer = new ResizeObserver(([{ contentRect }]) =>
      this.chart.setSize({ width: contentRect.width, height: HEIGHT }),
    );
    this.observer.observe(this.element);

    this.darkScheme = matchMedia("(prefers-color-scheme: dark)");
    this.darkScheme.onchange = () => this.chart.redraw(false);
  }

  close() {
    this.observer.disconnect();
    this.darkScheme.onchange = null;
    this.chart.destroy();
  }
}

/** Lines over the last minutes. The legend has the latest values, or those under the pointer. */
export class TimePlot extends Plot {
  /**
   * @param {"rate" | "latency"} kind
   * @param {Series[]} lines
   */
  constructor(kind, lines) {
    const isLatency = kind === "latency";
    const describe = isLatency ? format.duration : format.number;

    super({
      padding: [8, 24, 0, 0],
      cursor: { y: false, drag: { x: false }, sync: { key: "time" } },
      scales: { x: { range: timeRange }, y: isLatency ? LATENCY_SCALE : RATE_SCALE },
      axes: [TIME_AXIS, isLatency ? LATENCY_AXIS : RATE_AXIS],
      legend: { markers: { fill: (_plot, index) => markerFill(lines[index - 1]) } },
      series: [
        {},
        ...lines.map((line) => ({
          label: line.label,
          stroke: colour(line.colour),
          width: line.isDashed ? 1 : 1.75,
          dash: line.isDashed ? [4, 3] : [],
          points: { show: false, filter: isolatedPoints, size: 4, fill: colour(line.colour) },
          /** @type {uPlot.Series.Value} */
          value: (plot, value, series, index) =>
            describe(index === null ? plot.data[series]?.at(-1) : value),
        })),
      ],
    });
    this.lines = lines;
    this.minimum = isLatency ? MIN_MS : 0;
  }

  /** @param {Sample[]} samples */
  show(samples) {
    const valuesOf = (/** @type {Series} */ line) =>
      samples
        .map(line.valueOf)
        .map((value) => (value === undefined ? null : Math.max(value, this.minimum)));

    const times = samples.map((sample) => Date.parse(sample.time) / 1000);
    this.chart.setData([times, ...this.lines.map(valuesOf)]);
  }
}

/** A bar for each label. */
export class BarPlot extends Plot {
  constructor() {
    super({
      padding: [8, 0, 0, 0],
      cursor: { show: false },
      legend: { show: false },
      scales: {
        x: { time: false, range: (_plot, first, last) => [first - 0.5, last + 0.5] },
        y: RATE_SCALE,
      },
      axes: [
        axis({
          size: 40,
          grid: { show: false },
          splits: (plot) => [...plot.data[0]],
          values: () => this.labels,
        }),
        { ...RATE_AXIS, incrs: WHOLE_STEPS },
      ],
      series: [
        {},
        {
          fill: colour("blue"),
          width: 0,
          points: { show: false },
          paths: uPlot.paths.bars?.({ size: [0.7] }),
        },
      ],
    });
    /** @type {string[]} */
    this.labels = [];
  }

  /**
   * @param {string[]} labels
   * @param {number[]} counts
   */
  show(labels, counts) {
    this.labels = labels;
    this.chart.setData([[...labels.keys()], counts]);
  }
}

/**
 * A dashed line has a hollow marker in the legend.
 * @param {Series} line
 */
function markerFill(line) {
  return line.isDashed ? "transparent" : colour(line.colour)();
}

/** @type {uPlot.Range.Function} */
function timeRange({ data: [times] }) {
  const end = times.at(-1) ?? Date.now() / 1000;
  return [Math.min(times[0] ?? end, end - SHORTEST_SPAN_SECONDS), end];
}

/**
 * The values that have no neighbour to draw a line to.
 * @param {uPlot} plot
 * @param {number} series
 */
function isolatedPoints(plot, series) {
  const values = [...plot.data[series]];
  const has = (/** @type {number} */ index) => typeof values[index] === "number";
  return [...values.keys()].filter((index) => has(index) && !has(index - 1) && !has(index + 1));
}

const WHOLE_STEPS = [...Array(13).keys()].flatMap((power) =>
  [1, 2, 5].map((step) => step * 10 ** power),
);

/** @type {uPlot.Scale} */
const RATE_SCALE = { range: (_plot, _least, most) => [0, Math.max(most * 1.1, 1)] };

/** @type {uPlot.Scale} */
const LATENCY_SCALE = {
  distr: 3,
  range: (_plot, least, most) => [
    10 ** Math.floor(Math.log10(least ?? 0.1)),
    10 ** (Math.floor(Math.log10(most ?? 10)) + 1),
  ],
};

const TIME_AXIS = axis({
  size: 28,
  gap: 8,
  space: 80,
  values: (_plot, times) => times.map((time) => new Date(time * 1000).toISOString().slice(11, 19)),
});

const RATE_AXIS = axis({
  size: 56,
  space: 28,
  values: (_plot, rates) => rates.map(format.shortNumber),
});

const LATENCY_AXIS = axis({
  size: 56,
  splits: (_plot, _axis, least, most) => {
    const decades = Math.round(Math.log10(most / least));
    return [...Array(decades + 1).keys()].map((decade) => least * 10 ** decade);
  },
  filter: (_plot, splits) => splits,
  values: (_plot, splits) => splits.map(format.duration),
});

// Line and scatter plots. Positions are percentages, so a plot fits any width while its text keeps
// its size.

import { h, svg } from "./dom.js";
import { number } from "./format.js";
/** @import { Child } from "./dom.js" */

/**
 * @template T
 * @typedef {{at: (value: T) => number, ticks: [T, string][]}} Scale `at` is from 0 to 100.
 */

/** With as many digits as tell close ticks apart. @param {number} value */
function tickLabel(value) {
  const exact = Number(value.toPrecision(10));
  if (exact !== 0 && Math.abs(exact) < 1e-4) return exact.toExponential();
  return Number.isInteger(exact) ? number(exact) : String(exact);
}

/** From a round number to a round number. @param {number} low @param {number} high
 * @returns {Scale<number>} */
export function linearScale(low, high, { label = tickLabel, leastStep = 0 } = {}) {
  const rough = (high - low) / 4 || Math.abs(high) || 1;
  const power = 10 ** Math.floor(Math.log10(rough));
  const round = [1, 2, 2.5, 5].find((n) => n * power >= rough && (n !== 2.5 || power !== 1)) ?? 10;
  const step = Math.max(round * power, leastStep);
  const first = Math.floor(low / step), count = Math.max(Math.ceil(high / step) - first, 1);
  const values = Array.from({ length: count + 1 }, (_, i) => (first + i) * step);
  return {
    at: (value) => 100 * (value / step - first) / count,
    ticks: values.map((value) => [value, label(value)]),
  };
}

/** @param {number} low @param {number} high @returns {Scale<number>} */
function logScale(low, high) {
  const exponents = linearScale(Math.log10(low), Math.log10(high), { leastStep: 1 });
  return {
    at: (value) => exponents.at(Math.log10(value)),
    ticks: exponents.ticks.map(([exponent]) => [10 ** exponent, number(10 ** exponent)]),
  };
}

/** Logarithmic where the values span orders of magnitude, as learning rates do.
 * @param {number[]} values */
export function numberScale(values, leastStep = values.every(Number.isInteger) ? 1 : 0) {
  const low = Math.min(...values), high = Math.max(...values);
  if (low > 0 && high / low >= 99) return logScale(low, high);
  return linearScale(low, high, { leastStep });
}

/** @param {string[]} values @returns {Scale<string>} */
function parameterScale(values) {
  if (values.every((value) => value.trim() && Number.isFinite(Number(value)))) {
    const { at, ticks } = numberScale(values.map(Number));
    return { at: (value) => at(Number(value)), ticks: ticks.map(([n, text]) => [`${n}`, text]) };
  }
  const kinds = [...new Set(values)].sort();
  const labelled = kinds.filter((_, i) => i % Math.ceil(kinds.length / 8) === 0);
  return {
    at: (value) => 100 * (kinds.indexOf(value) + 0.5) / kinds.length,
    ticks: labelled.map((kind) => [kind, kind.length > 16 ? `${kind.slice(0, 15)}…` : kind]),
  };
}

/** @param {number} start @param {number} end In milliseconds. @returns {Scale<number>} */
export function timeScale(start, end) {
  const minutes =
    [1, 2, 5, 15, 30, 60, 120, 360, 720, 1440].find((n) => n * 60_000 * 5 >= end - start) ?? 2880;
  const step = minutes * 60_000, zone = new Date(end).getTimezoneOffset() * 60_000;
  /** @type {Intl.DateTimeFormatOptions} */
  const style = minutes >= 1440
    ? { month: "short", day: "numeric" }
    : { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
  /** @type {[number, string][]} */
  const ticks = [];
  for (let time = Math.ceil((start - zone) / step) * step + zone; time <= end; time += step) {
    ticks.push([time, new Date(time).toLocaleString(undefined, style)]);
  }
  return { at: (time) => 100 * (time - start) / (end - start), ticks };
}

/**
 * @template X
 * @param {string} label @param {Scale<X>} x @param {Scale<number>} y @param {Child[]} marks
 */
export function frame(label, x, y, ...marks) {
  const rows = y.ticks.map(([value, text]) => {
    const at = `${100 - y.at(value)}%`;
    return [
      svg("line", { class: "grid", x1: 0, x2: "100%", y1: at, y2: at }),
      svg("text", { x: -8, y: at, dy: 4, "text-anchor": "end" }, text),
    ];
  });
  const columns = x.ticks.map(([value, text]) =>
    svg("text", { x: `${x.at(value)}%`, y: "100%", dy: 18, "text-anchor": "middle" }, text)
  );
  const drawing = svg("svg", { role: "group", "aria-label": label }, rows, columns, ...marks);
  return h("div", { class: "plot" }, drawing);
}

/**
 * @typedef {{name: string, colour: string, values: number[]}} Series A value for each time.
 * @typedef {{label: string, x: Scale<number>, y: Scale<number>, times: number[], step: number,
 *   series: Series[], unit: string}} Lines
 */

/** Where no server ran there are no samples, and the line has a gap.
 * @param {Lines} plot @param {Series} series */
function stretches({ x, y, times, step }, { values }) {
  /** @type {[number, number][][]} */
  const all = [];
  times.forEach((time, i) => {
    if (i === 0 || time - times[i - 1] > 2.5 * step) all.push([]);
    all[all.length - 1].push([Math.max(x.at(time), 0), 100 - y.at(values[i])]);
  });
  return all;
}

/** @param {Lines} plot @param {Series} series */
function curve(plot, series) {
  const style = `color: var(--${series.colour})`;
  return stretches(plot, series).flatMap((points) => {
    const line = `M${points[0]}L${points.join("L")}`;
    const area = `${line}V100H${points[0][0]}Z`;
    return [
      svg("path", { class: "area", d: area, style }),
      svg("path", { class: "line", d: line, style }),
    ];
  });
}

/** What shows while the pointer is over a sample. @param {Lines} plot @param {number} i */
function readout({ x, times, step, series, unit }, i) {
  const at = x.at(times[i]), width = x.at(times[i] + step) - at;
  const values = series.map(({ name, values }) => `${name} ${+values[i].toFixed(1)}${unit}`);
  const text = [new Date(times[i]).toLocaleTimeString(), ...values].join(" · ");
  return svg(
    "g",
    { class: "readout" },
    svg("rect", { x: `${at - width / 2}%`, width: `${width}%`, height: "100%" }),
    svg("line", { x1: `${at}%`, x2: `${at}%`, y2: "100%" }),
    svg("text", { x: "100%", y: -8, "text-anchor": "end" }, text),
  );
}

/** @param {Lines} plot */
export function linePlot(plot) {
  const curves = plot.series.map((series) => curve(plot, series));
  const stretched = svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" }, curves);
  return frame(plot.label, plot.x, plot.y, stretched, plot.times.map((_, i) => readout(plot, i)));
}

/**
 * @param {string} label
 * @param {{x: string, y: number, colour: string, title: string, href: string}[]} points
 */
export function scatterPlot(label, points) {
  const scale = parameterScale(points.map((point) => point.x));
  // The margins keep the dots off the other axis's labels.
  const x = { ...scale, at: (/** @type {string} */ value) => 3 + 0.94 * scale.at(value) };
  const y = numberScale(points.map((point) => point.y));
  const dots = points.map((point) =>
    svg(
      "a",
      // The table under the plot has the same links, for the keyboard.
      { href: point.href, tabindex: -1 },
      svg("title", {}, point.title),
      svg("circle", {
        cx: `${x.at(point.x)}%`,
        cy: `${100 - y.at(point.y)}%`,
        r: 5,
        style: `fill: var(--${point.colour})`,
      }),
    )
  );
  return frame(label, x, y, dots);
}

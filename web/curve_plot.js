// Curves over steps. A line never runs across a value that is not finite, or from one attempt into
// the next; each such place is marked.

import { svg } from "./dom.js";
import { number } from "./format.js";
import { frame, linearScale, numberScale } from "./plots.js";
/** @import { Scale } from "./plots.js" */
/** @import { CurvePoint } from "./types.js" */

/**
 * @typedef {{name: string, colour: string, points: CurvePoint[], href?: string}} Curve
 * @typedef {{x: Scale<number>, y: Scale<number>}} Axes
 * @typedef {{divisor: number, unit: string, least: number}} Units How a system series is shown.
 *   Its axis reaches `least`, so that an idle job looks idle.
 */

/** Beyond this, the distance between two values is not finite. */
const LARGEST = 1e300;

/** @param {CurvePoint} point */
export const isFinitePoint = ({ value }) => typeof value === "number";

/** @param {number} value */
const clamped = (value) => Math.max(-LARGEST, Math.min(value, LARGEST));

/** Without spreading, of which a sweep has too many. @param {number[]} values */
function extent(values) {
  if (values.length === 0) return [0, 1];
  return [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
}

/** @param {Scale<number>} scale @returns {Scale<number>} */
const guarded = (scale) => ({ ...scale, at: (value) => scale.at(clamped(value)) });

/** @param {CurvePoint[]} points @param {Units | null} units @returns {Axes} */
function axesOf(points, units) {
  const steps = points.map(({ step }) => clamped(step));
  const [first, last] = extent(steps);
  const x = guarded(
    linearScale(units ? 0 : first, last, { leastStep: steps.every(Number.isInteger) ? 1 : 0 }),
  );
  const [low, high] = extent(points.filter(isFinitePoint).map(({ value }) => clamped(+value)));
  if (!units) return { x, y: guarded(numberScale([low, high], 0)) };
  const { at, ticks } = linearScale(0, Math.max(high / units.divisor, units.least));
  return {
    x,
    y: {
      at: (value) => at(value / units.divisor),
      ticks: ticks.map(([value, text]) => [value * units.divisor, text]),
    },
  };
}

/** @param {CurvePoint[]} points */
function unbroken(points) {
  /** @type {CurvePoint[][]} */
  const all = [];
  points.forEach((point, i) => {
    if (!isFinitePoint(point)) return;
    const before = points[i - 1];
    if (!before || !isFinitePoint(before) || before.attempt !== point.attempt) all.push([]);
    all[all.length - 1].push(point);
  });
  return all;
}

/** @param {Curve} curve @param {Axes} axes */
function line({ name, colour, points, href }, { x, y }) {
  const paths = unbroken(points).map((stretch) => {
    const places = stretch.map(({ step, value }) =>
      `${x.at(step).toFixed(2)},${(100 - y.at(+value)).toFixed(2)}`
    );
    const kind = places.length > 1 ? "line" : "line lone";
    return svg("path", { class: kind, d: `M${places[0]}L${places.join("L")}` });
  });
  const style = `color: var(--${colour})`;
  return svg(
    href ? "a" : "g",
    { href, tabindex: href && -1, style },
    svg("title", {}, name),
    paths,
  );
}

/** @param {Curve} curve @param {Axes} axes @param {boolean} isSystem @param {boolean} isAlone */
function marks({ name, colour, points }, { x }, isSystem, isAlone) {
  return points.flatMap((point, i) => {
    const at = `${x.at(point.step)}%`, before = points[i - 1];
    /** @param {string} kind @param {string} text */
    const rule = (kind, text) =>
      svg("line", { class: kind, x1: at, x2: at, y2: "100%" }, svg("title", {}, text));
    if (isFinitePoint(point)) {
      const isNew = isAlone && before && before.attempt !== point.attempt;
      return isNew ? [rule("break", `Attempt ${point.attempt} begins`)] : [];
    }
    if (isSystem) return [rule("break", "Nothing was measured before this")];
    if (before && !isFinitePoint(before)) return [];
    const text = `${name}: ${point.value} at step ${number(point.step)}`;
    const style = `fill: var(--${isAlone ? "bad" : colour})`;
    const next = points.findIndex((later, j) => j > i && isFinitePoint(later));
    const last = points[(next < 0 ? points.length : next) - 1];
    const width = `${Math.max(x.at(last.step) - x.at(point.step), 0)}%`;
    return [
      isAlone && rule("break bad", text),
      isAlone && svg("rect", { class: "not-finite-span", x: at, width, height: "100%" }),
      svg("text", { class: "not-finite", x: at, y: -4, style }, svg("title", {}, text), "×"),
    ];
  });
}

/** @param {string} label @param {Curve[]} curves @param {Units | null} units Of a system series. */
export function curvePlot(label, curves, units) {
  const axes = axesOf(curves.flatMap(({ points }) => points), units);
  const lines = curves.map((curve) => line(curve, axes));
  const stretched = svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" }, lines);
  const marked = curves.map((curve) => marks(curve, axes, Boolean(units), curves.length === 1));
  return frame(label, axes.x, axes.y, stretched, marked);
}

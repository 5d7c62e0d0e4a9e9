// A pipeline as a small graph: each step stands to the right of those that it follows.

import { h, svg } from "./dom.js";
import { plural, runTime } from "./format.js";
import { badge, muted } from "./widgets.js";
/** @import { Need, Pipeline, Step } from "./pipeline.js" */

const WIDTH = 176, HEIGHT = 58, ACROSS = WIDTH + 44, DOWN = HEIGHT + 18;

/** @typedef {{x: number, y: number}} Place */

/** @type {Record<string, [string, string]>} */
const EDGES = {
  success: ["───", "if it succeeds"],
  failure: ["╌╌╌", "if it fails"],
  any: ["───", "however it ends"],
  outdated: ["┈┈┈", "followed an earlier run of it"],
};

/** @param {Need} need */
const kindOf = ({ on, isOutdated }) => isOutdated ? "outdated" : on;

/** @param {Step[]} steps @returns {Map<Step, Place>} */
function layOut(steps) {
  /** @type {Map<Step, number>} */
  const columns = new Map();
  /** @param {Step} step @returns {number} */
  function columnOf(step) {
    if (!columns.has(step)) {
      // Reruns with changes can make a cycle of steps, which this ends.
      columns.set(step, 0);
      columns.set(step, Math.max(-1, ...step.needs.map((need) => columnOf(need.step))) + 1);
    }
    return columns.get(step) ?? 0;
  }
  return new Map(
    [...Map.groupBy(steps, columnOf)].flatMap(([column, those]) =>
      those.map((step, row) => [step, { x: column * ACROSS, y: row * DOWN }])
    ),
  );
}

/** One that passes other columns runs between their rows, so that it seems to touch no step.
 * @param {Place} from @param {Place} to */
function route(from, to) {
  const [x1, y1, x2, y2] = [from.x + WIDTH, from.y + HEIGHT / 2, to.x, to.y + HEIGHT / 2];
  const gap = ACROSS - WIDTH, lane = from.y + (HEIGHT + DOWN) / 2;
  /** @param {number} x @param {number} start @param {number} end */
  const bend = (x, start, end) =>
    `C${x + gap / 2},${start} ${x + gap / 2},${end} ${x + gap},${end}`;
  const way = x2 - x1 === gap
    ? bend(x1, y1, y2)
    : `${bend(x1, y1, lane)}H${x2 - gap}${bend(x2 - gap, lane, y2)}`;
  return `M${x1},${y1}${way}`;
}

/** @param {Step} step @param {Place} place @param {boolean} isCurrent */
function box({ job, name, state, earlier }, { x, y }, isCurrent) {
  const warning = job.warnings[0];
  return h(
    "a",
    {
      href: `#/jobs/${job.id}`,
      "data-key": job.id,
      "aria-current": isCurrent && "true",
      title: [name, (job.failure ?? warning ?? job.waiting)?.message].filter(Boolean).join(": "),
      style: `left: ${x}px; top: ${y}px; width: ${WIDTH}px; height: ${HEIGHT}px`,
    },
    h("b", { class: warning && "warn" }, warning && "⚠ ", name),
    h("span", {}, badge(state), " ", muted(earlier.length > 0 ? "rerun" : runTime(job))),
  );
}

/** @param {Pipeline} pipeline @param {string | null} current The id of a step to mark. */
export function pipelineGraph({ steps, missing }, current = null) {
  const places = layOut(steps);
  /** @param {Step} step */
  const at = (step) => /** @type {Place} */ (places.get(step));
  const edges = steps.flatMap((step) =>
    step.needs.map((need) =>
      svg(
        "path",
        { class: `edge on-${kindOf(need)}`, d: route(at(need.step), at(step)) },
        svg("title", {}, `${step.name} after ${need.step.name}: ${EDGES[kindOf(need)][1]}`),
      )
    )
  );
  const width = Math.max(...steps.map((step) => at(step).x)) + WIDTH;
  const height = Math.max(...steps.map((step) => at(step).y)) + DOWN;
  const kinds = [...new Set(steps.flatMap(({ needs }) => needs.map(kindOf)))];
  const legend = kinds.map((kind) =>
    muted(h("span", { class: `on-${kind}` }, EDGES[kind][0]), ` ${EDGES[kind][1]}`)
  );
  const graph = h(
    "div",
    { class: "graph", style: `width: ${width}px; height: ${height}px` },
    svg("svg", { width, height }, edges),
    steps.map((step) => box(step, at(step), step.job.id === current)),
  );
  return [
    h("div", { class: "scroll graph-frame" }, graph),
    kinds.some((kind) => kind !== "success") && h("div", { class: "legend" }, legend),
    missing > 0 &&
    h("p", { class: "warn" }, `${plural(missing, "step")} cannot be shown: deleted, or expired.`),
  ];
}

// A job's curves and its use of CPU, memory and GPUs, and a sweep's trials on one plot.

import { address, remember } from "./address.js";
import { get } from "./api.js";
import { curvePlot, isFinitePoint } from "./curve_plot.js";
import { h, show } from "./dom.js";
import { number, plural, settings, shorten, size } from "./format.js";
import { keepFresh } from "./live.js";
import { distinguishing } from "./trial_results.js";
import { button, empty, keyed, menu, muted, prose } from "./widgets.js";
/** @import { Child } from "./dom.js" */
/** @import { Panel } from "./job_panels.js" */
/** @import { CurvePoint, Curves, Job, TrialCurves } from "./types.js" */

/** @typedef {(changes: Record<string, string>) => void} Choose */

const SERIES_AT_ONCE = 12;
const TRIALS_AT_ONCE = 100;
const TRIALS_IN_LEGEND = 24;
const COLOURS = 8;

/** @type {Record<string, string>} */
const SYSTEM = {
  "system/cpu": "CPUs in use",
  "system/memory": "Memory",
  "system/gpu": "GPU utilisation",
  "system/gpu_memory": "GPU memory",
};

/** @param {string} name */
const isSystem = (name) => Object.hasOwn(SYSTEM, name);

/** The API parts names by commas, so one that has a comma is asked for by its start.
 * @param {string[]} names */
const asking = (names) => names.map((name) => name.replace(/,.*/s, "*")).join(",");

/** @param {Curves} curves @param {string} name */
const pointsOf = ({ series }, name) => Object.hasOwn(series, name) ? series[name] : [];

/** @param {string} name @param {CurvePoint[]} points */
function unitsOf(name, points) {
  if (!isSystem(name)) return null;
  if (name === "system/cpu") return { divisor: 1, unit: "", least: 1 };
  if (name === "system/gpu") return { divisor: 1, unit: "%", least: 100 };
  const isLarge = points.some(({ value }) => +value >= 2 ** 30);
  return { divisor: isLarge ? 2 ** 30 : 2 ** 20, unit: isLarge ? "GiB" : "MiB", least: 1 };
}

/** @param {string} name @param {{unit: string} | null} units */
function titleOf(name, units) {
  return units ? SYSTEM[name] + (units.unit && ` (${units.unit})`) : name;
}

/** @param {string} name @param {CurvePoint[]} points */
function lastValue(name, points) {
  const last = isSystem(name) ? points.findLast(isFinitePoint) : points.at(-1);
  if (!last) return null;
  if (typeof last.value === "string") return h("b", { class: "bad" }, last.value);
  const text = isSystem(name) && name.endsWith("memory") ? size(last.value) : number(last.value);
  return h("b", { title: last.value }, text);
}

/** What the marks on the plot mean. @param {string} name @param {CurvePoint[]} points */
function caption(name, points) {
  const odd = points.find((point) => !isFinitePoint(point));
  const attempts = [...new Set(points.map(({ attempt }) => attempt))];
  return h(
    "p",
    { class: "muted small" },
    isSystem(name) ? "By seconds of running" : "By step",
    attempts.length > 1 && ` · ${plural(attempts.length, "attempt")}, parted by dashed lines`,
    odd && " · ",
    odd &&
      (isSystem(name)
        ? "nothing was measured in the gaps"
        : h("span", { class: "bad" }, `× not finite: first ${odd.value} at step ${odd.step}`)),
  );
}

/** @param {string} name @param {CurvePoint[]} points */
function chart(name, points) {
  const units = unitsOf(name, points), title = titleOf(name, units);
  return h(
    "figure",
    { "data-key": name, "aria-label": name },
    h("header", {}, h("h3", {}, title), lastValue(name, points)),
    curvePlot(`Plot of ${title}`, [{ name, colour: units ? "teal" : "blue", points }], units),
    caption(name, points),
  );
}

/** @param {string[]} notes */
function noteList(notes) {
  const items = notes.map((note) => h("li", {}, prose(note)));
  return notes.length > 0 && h("ul", { class: "notes warn", "aria-label": "Notes" }, items);
}

/** @param {Job} job */
function noCurves(job) {
  return empty(
    job.done ? "No curves" : "No curves yet",
    "Numbers that a job gives to jobsubmit.report(), or writes to $JOBSUBMIT_METRICS_FILE, are " +
      "drawn here. So is its use of CPU, memory and GPUs, once it has run for 5 seconds.",
  );
}

/**
 * A panel whose settings are in the address, and which can show ever more.
 * @template T
 * @param {number} atOnce @param {(job: Job, most: number) => Promise<T>} load
 * @param {(data: T, job: Job, choose: Choose, more: Node) => Child[]} render
 * @returns {Panel}
 */
function curvesArea(atOnce, load, render) {
  return (job, signal) => {
    const area = h("div", { class: "stack curves" });
    let most = atOnce;
    /** The curves of a job that is done change no more. @type {{key: string, data: T} | null} */
    let final = null;
    /** @type {Choose} */
    const choose = (changes) => {
      remember(changes);
      refresh();
    };
    const showMore = () => {
      most *= 2;
      refresh();
    };
    const refresh = keepFresh({
      area,
      signal,
      seconds: 3,
      async load() {
        const key = `${location.hash} ${most}`, { done } = job();
        const data = final?.key === key ? final.data : await load(job(), most);
        if (done) final = { key, data };
        return data;
      },
      draw: (data) => show(area, ...render(data, job(), choose, button("Show more", showMore))),
    });
    return [area];
  };
}

/** The chosen rank and attempt, if the job has them. @param {Job} job */
function scopeOf(job) {
  const { curve_rank, curve_attempt } = address().query;
  const ranks = Array.from({ length: job.spec.nodes }, (_, i) => String(i));
  const attempts = ["all", ...Array.from({ length: job.attempt }, (_, i) => String(i + 1))];
  const rank = ranks.includes(curve_rank) ? curve_rank : "0";
  const attempt = attempts.includes(curve_attempt) ? curve_attempt : "all";
  return {
    query: { rank, attempt: attempt === "all" ? null : attempt },
    /** @param {Choose} choose */
    menus: (choose) =>
      [
        ranks.length > 1 && menu("Rank", ranks, rank, (curve_rank) => choose({ curve_rank })),
        attempts.length > 2 &&
        menu("Attempt", attempts, attempt, (curve_attempt) => choose({ curve_attempt })),
      ].filter(Boolean),
  };
}

/** @param {Job} job @param {number} most */
async function loadJobCurves(job, most) {
  const path = `jobs/${job.id}/metrics`, { query } = scopeOf(job);
  /** @type {Curves} */
  const { names } = await get(path, { ...query, series: "system/cpu", points: 1 });
  const own = names.filter((name) => !isSystem(name)), { series } = address().query;
  const wanted = own.includes(series) ? [series] : own;
  const shown = [...wanted.slice(0, most), ...Object.keys(SYSTEM)];
  /** @type {Curves} */
  const curves = await get(path, { ...query, series: asking(shown), points: 600 });
  return { curves, own, shown, left: Math.max(wanted.length - most, 0) };
}

export const curvesPanel = curvesArea(SERIES_AT_ONCE, loadJobCurves, (data, job, choose, more) => {
  const { curves, own, shown, left } = data, { series = "" } = address().query;
  const drawn = shown.filter((name) => pointsOf(curves, name).length > 0);
  /** @param {string[]} names @param {string} key */
  const charts = (names, key) =>
    names.length > 0 &&
    h("div", { class: "charts", "data-key": key }, names.map((n) => chart(n, pointsOf(curves, n))));
  const menus = scopeOf(job).menus(choose);
  if (own.length > 1) {
    menus.push(menu("Series", ["", ...own], series, (series) => choose({ series })));
  }
  return [
    menus.length > 0 && h("div", { class: "toolbar", "data-key": "menus" }, menus),
    noteList(curves.notes),
    charts(drawn.filter((name) => !isSystem(name)), "own"),
    left > 0 && h("footer", {}, muted(`${number(left)} more series`), more),
    charts(drawn.filter(isSystem), "system"),
    drawn.length === 0 && noCurves(job),
  ];
});

/** @param {Job} sweep @param {number} most @param {import("./api.js").Query} query */
async function firstTrials(sweep, most, query) {
  /** @type {TrialCurves[]} */
  const trials = [];
  let cursor = null;
  do {
    const limit = Math.min(most - trials.length, 1000);
    const page = await get(`jobs/${sweep.id}/metrics`, { ...query, limit, cursor });
    trials.push(...page.trials);
    cursor = page.next;
  } while (cursor && trials.length < most);
  return { trials, isCut: Boolean(cursor) };
}

/** @param {Job} sweep @param {number} most */
async function loadTrialCurves(sweep, most) {
  const { query } = scopeOf(sweep);
  const listed = await firstTrials(sweep, most, { ...query, series: "system/cpu", points: 1 });
  const names = [...new Set(listed.trials.flatMap((trial) => trial.names))]
    .sort((a, b) => +isSystem(a) - +isSystem(b) || a.localeCompare(b));
  const name = names.find((name) => name === address().query.series) ?? names.at(0);
  const page = name === undefined
    ? listed
    : await firstTrials(sweep, most, { ...query, series: asking([name]), points: 150 });
  return { ...page, names, name };
}

/** @param {TrialCurves[]} trials */
function trialNames(trials) {
  const named = trials.slice(0, 10).map(({ index }) => `#${index}`).join(", ");
  return trials.length > 10 ? `${named} and ${number(trials.length - 10)} more` : named;
}

/** Each note once, with the trials that have it. @param {TrialCurves[]} trials */
function trialNotes(trials) {
  const all = trials.flatMap((trial) => trial.notes.map((note) => ({ note, trial })));
  return [...Map.groupBy(all, ({ note }) => note)]
    .map(([note, those]) => `${trialNames(those.map(({ trial }) => trial))}: ${note}`);
}

/** @param {string} name @param {TrialCurves[]} trials */
function trialsChart(name, trials) {
  const curves = trials.map((trial) => ({
    trial,
    name: `#${trial.index} ${settings(trial)}`.trim(),
    colour: `job-${trial.index % COLOURS}`,
    href: `#/jobs/${trial.id}?tab=Curves`,
    points: pointsOf(trial, name),
  })).filter(({ points }) => points.length > 0);
  const units = unitsOf(name, curves.flatMap(({ points }) => points));
  const digits = distinguishing(curves.map(({ points }) => points.at(-1)?.value));
  const legend = curves.slice(0, TRIALS_IN_LEGEND).map(({ href, colour, points, name: text }) => {
    const last = points[points.length - 1];
    const value = units || !isFinitePoint(last) ? lastValue(name, points) : digits(last.value);
    return keyed(colour, h("a", { href }, shorten(text, 36)), value);
  });
  const odd = curves.filter(({ points }) => !units && !points.every(isFinitePoint));
  const without = trials.filter((trial) => pointsOf(trial, name).length === 0);
  return h(
    "figure",
    { class: "large", "aria-label": name },
    curvePlot(`${titleOf(name, units)} of each trial`, curves, units),
    h(
      "p",
      { class: "muted small" },
      `${titleOf(name, units)}, by ${units ? "seconds of running" : "step"}`,
      without.length > 0 && ` · no points in ${trialNames(without)}`,
      odd.length > 0 &&
        h("span", { class: "bad" }, ` · × not finite in ${trialNames(odd.map((c) => c.trial))}`),
    ),
    h(
      "div",
      { class: "legend" },
      legend,
      curves.length > legend.length &&
        muted(`and ${number(curves.length - legend.length)} more; point at a line for its trial`),
    ),
  );
}

export const trialCurvesPanel = curvesArea(
  TRIALS_AT_ONCE,
  loadTrialCurves,
  ({ trials, isCut, names, name }, sweep, choose, more) => [
    h(
      "div",
      { class: "toolbar" },
      name !== undefined && menu("Series", names, name, (series) => choose({ series })),
      scopeOf(sweep).menus(choose),
    ),
    noteList(trialNotes(trials)),
    name === undefined ? noCurves(sweep) : trialsChart(name, trials),
    isCut && h("footer", {}, muted(`These are the first ${number(trials.length)} trials.`), more),
  ],
);

// A sweep's trials: a plot of a result against a parameter, and a table that sorts by any result.

import { address, remember } from "./address.js";
import { getFirst, now } from "./api.js";
import { h, show } from "./dom.js";
import { digitsOf } from "./exact_json.js";
import { hasKeys, number, runTime, settings, shorten, words } from "./format.js";
import { shownState } from "./job_state.js";
import { keepFresh } from "./live.js";
import { scatterPlot } from "./plots.js";
import { BARE, byBareResult, distinguishing, resultsOf } from "./trial_results.js";
import { badge, button, choices, empty, jobLink, keyed, menu, muted, table } from "./widgets.js";
/** @import { Job } from "./types.js" */
/** @import { Column } from "./widgets.js" */

const MOST_TRIALS = 1000;
const ROWS_AT_ONCE = 100;
const COLUMNS_AT_FIRST = 8;
const COLOURS = ["blue", "amber", "teal", "violet", "job-4", "job-5"];

/** @typedef {Job & {results: Map<string, unknown>}} Trial */
/** @typedef {(changes: Record<string, string>) => void} Choose */

/** @param {string[]} all */
const distinct = (all) => [...new Set(all)];

/** @param {Trial[]} trials */
const parametersOf = (trials) =>
  distinct(trials.flatMap(({ params }) => Object.keys(params ?? {})));

/** Dots are coloured by another parameter, if one has few values.
 * @param {Trial[]} trials @param {string} x */
function colouring(trials, x) {
  /** @param {string} key */
  const valuesOf = (key) =>
    distinct(trials.map(({ params }) => params?.[key] ?? ""))
      .sort((a, b) => Number(a) - Number(b) || a.localeCompare(b));
  const key = parametersOf(trials).find((key) =>
    key !== x && valuesOf(key).length <= COLOURS.length
  );
  const values = key ? valuesOf(key) : [];
  return {
    /** @param {Record<string, string>} params */
    of: (params) => COLOURS[key ? values.indexOf(params[key] ?? "") : 0],
    legend: h(
      "div",
      { class: "legend" },
      muted(key),
      values.map((value, i) => keyed(COLOURS[i], value)),
    ),
  };
}

/** @param {Trial[]} trials @param {Choose} choose */
function resultPlot(trials, choose) {
  const numeric = distinct(
    trials.flatMap(({ results }) =>
      [...results].filter(([, value]) => digitsOf(value)).map(([key]) => key)
    ),
  );
  if (numeric.length === 0) {
    const how = "Numbers that trials write to $JOBSUBMIT_RESULT_FILE are plotted here.";
    return h("p", { class: "muted note" }, how);
  }
  const { query } = address(), parameters = distinct([...parametersOf(trials), "index"]);
  const x = parameters.includes(query.x) ? query.x : parameters[0];
  const y = numeric.includes(query.y) ? query.y : numeric[0];
  const colours = colouring(trials, x);
  const points = trials.flatMap((trial) => {
    const { id, index, params = {}, results } = trial;
    const at = params[x] ?? (x === "index" ? `${index}` : undefined),
      value = digitsOf(results.get(y));
    if (at === undefined || !value) return [];

    return [{
      x: at,
      y: Number(value),
      colour: colours.of(params),
      href: `#/jobs/${id}`,
      title: `#${index} ${settings(trial)}: ${y} ${value}`,
    }];
  });
  const axes = [
    menu("Result", numeric, y, (y) => choose({ y })),
    menu("against", parameters, x, (x) => choose({ x })),
  ];
  return h(
    "div",
    { class: "results", "data-key": "plot" },
    h("div", { class: "toolbar" }, axes, colours.legend),
    points.length > 0 && scatterPlot(`${y} against ${x}`, points),
  );
}

/** A column's head that sorts: upwards first, then downwards.
 * @param {string} label @param {string} key @param {Choose} choose */
function sorter(label, key, choose) {
  const { sort = "index" } = address().query;
  const arrow = sort === key ? " ↑" : sort === `-${key}` ? " ↓" : "";
  const next = sort === key && key !== "index" ? `-${key}` : key;
  return h("button", { class: "link", onclick: () => choose({ sort: next }) }, label + arrow);
}

/** The results that have a column: the chosen ones, or else the first and the one that sorts.
 * @param {string[]} keys */
function shownColumns(keys) {
  const { columns, sort = "" } = address().query;
  if (columns) return keys.filter((key) => columns.split(",").includes(encodeURIComponent(key)));
  return keys.filter((key, i) =>
    i < COLUMNS_AT_FIRST || sort.replace(/^-/, "") === `result.${key}`
  );
}

/** @param {string[]} keys @param {Choose} choose */
function columnChooser(keys, choose) {
  const shown = shownColumns(keys);
  /** @param {string} key */
  function toggle(key) {
    const now = shownColumns(keys);
    const next = now.includes(key) ? now.filter((other) => other !== key) : [...now, key];
    // A lone comma is no columns, where nothing would be the default ones.
    choose({ columns: next.map(encodeURIComponent).join(",") || "," });
  }
  const toggles = keys.map((key) =>
    h("button", { "aria-pressed": String(shown.includes(key)), onclick: () => toggle(key) }, key)
  );
  return (keys.length > 1 || shown.length < keys.length) && h(
    "details",
    { class: "columns" },
    h("summary", {}, `Columns: ${shown.length} of ${keys.length} results`),
    h("div", { class: "choices", role: "group", "aria-label": "Columns" }, toggles),
  );
}

/** @param {Trial[]} trials */
const resultKeys = (trials) => distinct(trials.flatMap(({ results }) => [...results.keys()]));

/** @param {Trial[]} trials @param {number} rows @param {Choose} choose */
function trialTable(trials, rows, choose) {
  /** @param {string} key @returns {Column<Trial>} */
  const parameter = (key) => [key, (trial) => trial.params?.[key], "roomy"];
  /** @param {string} key @returns {Column<Trial>} */
  const result = (key) => {
    const format = distinguishing(trials.map(({ results }) => results.get(key)));
    const isBare = !trials.some(({ result, results }) => hasKeys(result) && results.has(key));
    return [
      sorter(key, isBare ? BARE : `result.${key}`, choose),
      (trial) => shorten(format(trial.results.get(key)), 60),
      "number roomy",
    ];
  };
  /** @param {Trial} trial */
  const remark = ({ failure, warnings, waiting }) => {
    const text = (failure ?? warnings[0] ?? waiting)?.message;
    return h("p", { class: `remark ${failure ? "bad" : "muted"}`, title: text }, text);
  };
  return table(trials.slice(0, rows), [
    [sorter("Trial", "index", choose), (trial) => jobLink(trial.id, `#${trial.index}`)],
    ["State", (trial) => badge(shownState(trial))],
    ...parametersOf(trials).map(parameter),
    ...shownColumns(resultKeys(trials)).map(result),
    ["Ran for", runTime, "number roomy"],
    ["", remark, "main"],
  ], (trial) => trial.id);
}

/** @param {Job} sweep @param {Choose} choose */
function stateFilter({ counts: own = {}, reused_trials = 0 }, choose) {
  const counts = { ...own, succeeded: (own.succeeded ?? 0) + reused_trials };
  const { state = "" } = address().query;
  const present = Object.entries(counts).filter(([key, count]) => count > 0 || key === state);
  const options = present.map(([key, count]) => [key, `${words(key)} ${number(count)}`]);
  const all = { "": "All", ...Object.fromEntries(options) };
  return h("div", { class: "toolbar" }, choices("State", all, state, (state) => choose({ state })));
}

const sortsByBareResult = () => address().query.sort?.replace(/^-/, "") === BARE;

/** @param {Job[]} jobs @returns {Trial[]} */
function trialsOf(jobs) {
  const trials = jobs.map((job) => ({ ...job, results: resultsOf(job.result) }));
  return sortsByBareResult() ? trials.sort(byBareResult(address().query.sort !== BARE)) : trials;
}

/** A thousand trials are a big reply, so they are read only when something has changed, or after
 * a while. @param {() => Job} job */
function trialLoader(job) {
  /** @type {{key: string, page: {items: Job[], more: boolean}} | null} */
  let last = null;
  return async () => {
    const { state, sort: asked = "index" } = address().query, { id, counts, done } = job();
    const sort = sortsByBareResult() ? "index" : asked;
    const key = JSON.stringify([state, sort, counts, done || Math.floor(now() / 15_000)]);
    if (last?.key !== key) {
      const query = { parent: id, state, sort, reused: true };
      last = { key, page: await getFirst("jobs", MOST_TRIALS, query) };
    }
    return last.page;
  };
}

/** @type {import("./job_panels.js").Panel} */
export function trialsPanel(job, signal) {
  const area = h("div", {});
  let rows = ROWS_AT_ONCE;
  /** @type {Choose} */
  const choose = (changes) => {
    remember(changes);
    refresh();
  };
  const showMore = () => {
    rows *= 2;
    refresh();
  };
  const refresh = keepFresh({
    area,
    signal,
    load: trialLoader(job),
    draw({ items, more }) {
      const trials = trialsOf(items);
      const order = sortsByBareResult()
        ? "by index, sorted among themselves"
        : "in the table's order";
      show(
        area,
        stateFilter(job(), choose),
        trials.length > 0
          ? [
            resultPlot(trials, choose),
            columnChooser(resultKeys(trials), choose),
            trialTable(trials, rows, choose),
          ]
          : empty("No trial is in that state"),
        (more || trials.length > rows) && h(
          "footer",
          {},
          more && muted(`These are the first ${number(MOST_TRIALS)} trials ${order}.`),
          trials.length > rows && button("Show more", showMore),
        ),
      );
    },
  });
  return [area];
}

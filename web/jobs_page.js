// The list of jobs. The server filters and pages, so the length of the history does not matter.

import { address, remember, setTitle } from "./address.js";
import { get, getFirst, queryText } from "./api.js";
import { h, show } from "./dom.js";
import { jobTable } from "./job_table.js";
import { keepFresh } from "./live.js";
import { choices, empty, jobLink, menu, muted } from "./widgets.js";
/** @import { JobPage } from "./types.js" */

const PAGE_SIZE = 50;
const STATES = {
  "": "All",
  queued: "Queued",
  "preparing,running,stopping": "Running",
  succeeded: "Succeeded",
  failed: "Failed",
  cancelled: "Cancelled",
};
const FIELDS = { name: "Exact name", prefix: "ID", owner: "Owner" };
const MENUS = { queue: "Queue", node: "Node" };

/** @param {Record<string, string>} query */
function isFiltered(query) {
  return Object.keys(query).some((key) => key !== "trials");
}

/** @param {JobPage} page @param {Record<string, string>} query */
function results({ jobs, next }, query) {
  if (jobs.length === 0 && !next) {
    return isFiltered(query)
      ? empty("No job matches", h("a", { href: "#/jobs" }, "Clear the filters"))
      : empty("No jobs yet", "Submit the first:", h("code", {}, "jobsubmit submit -- echo hello"));
  }
  /** @param {string} text @param {string | null} cursor */
  const link = (text, cursor) =>
    h("a", { class: "button", href: `#/jobs${queryText({ ...query, cursor })}` }, text);
  const links = [query.cursor && link("Newest", null), next && link("Older", next)];
  return [jobTable(jobs), (query.cursor || next) && h("footer", {}, links)];
}

/** @typedef {(changes: Record<string, string>) => void} Change */

/** @param {Change} change @param {AbortSignal} signal */
function menus(change, signal) {
  return Object.entries(MENUS).map(([key, label]) => {
    const area = h("div", {});
    keepFresh({
      area,
      signal,
      seconds: 60,
      load: () => getFirst(`${key}s`, 1000),
      draw({ items }) {
        const chosen = address().query[key] ?? "";
        const names = new Set(["", ...items.map(({ name }) => name), chosen]);
        show(area, menu(label, [...names], chosen, (name) => change({ [key]: name })));
      },
    });
    return area;
  });
}

/** @param {Change} change @param {AbortSignal} signal */
function filters(change, signal) {
  const { query } = address();
  const inputs = Object.entries(FIELDS).map(([key, label]) => {
    const names = { placeholder: label, "aria-label": label, spellcheck: "false" };
    const input = h("input", { type: "search", value: query[key], ...names });
    input.oninput = () => change({ [key]: input.value.trim() });
    return input;
  });
  const trials = h("input", { type: "checkbox", checked: query.trials === "true" });
  trials.onchange = () => change({ trials: trials.checked ? "true" : "" });
  const parent = query.parent && muted("Children of ", jobLink(query.parent));
  return h(
    "div",
    { class: "filters" },
    inputs,
    menus(change, signal),
    parent || h("label", {}, trials, "Show trials"),
  );
}

/** @param {AbortSignal} signal */
export function jobsPage(signal) {
  setTitle("Jobs");
  const [states, list] = [h("div", { class: "scroll" }), h("section", { class: "card" })];
  let typing = 0;
  /** @param {Record<string, string>} changes */
  function change(changes) {
    remember({ ...changes, cursor: null });
    showStates();
    clearTimeout(typing);
    typing = setTimeout(refresh, 150);
  }
  function showStates() {
    show(
      states,
      choices("State", STATES, address().query.state ?? "", (state) => change({ state })),
    );
  }
  const refresh = keepFresh({
    area: list,
    signal,
    load() {
      const { query } = address();
      // Someone who names a job, a node or a parent wants trials too.
      const trials = Boolean(query.prefix || query.node || query.parent);
      return get("jobs", { trials, ...query, limit: PAGE_SIZE });
    },
    draw: (page) => show(list, results(page, address().query)),
  });
  showStates();
  const heading = h("div", { class: "heading" }, h("h1", {}, "Jobs"), states);
  return h("div", { class: "stack" }, heading, filters(change, signal), list);
}

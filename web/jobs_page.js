// The list of jobs. The server filters and pages, so the length of the history does not matter.

import { address, remember, setTitle } from "./address.js";
import { get, queryText } from "./api.js";
import { h, show } from "./dom.js";
import { number, plural } from "./format.js";
import { jobFilters, jobQuery } from "./job_filters.js";
import { jobTable } from "./job_table.js";
import { keepFresh } from "./live.js";
import { empty, muted } from "./widgets.js";
/** @import { JobPage } from "./types.js" */

/** @typedef {{count: number, more: boolean, newer: number | null, previous: string | null}} Count */

const PAGE_SIZE = 50;

/** @returns {Promise<[JobPage, Count | null]>} */
async function load() {
  const query = jobQuery(), paged = { ...query, limit: PAGE_SIZE };
  // The list goes first, so that it is the one to explain a bad filter.
  return [await get("jobs", paged), query.sort ? null : await get("jobs/count", paged)];
}

/** As "51–100 of 3,000 jobs". @param {number} shown @param {Count} count */
function position(shown, { count, more, newer }) {
  const all = `${more ? "more than " : ""}${plural(count, "job")}`;
  if (newer === null || shown === 0) return `Among ${all}`;
  return shown >= count ? all : `${number(newer + 1)}–${number(newer + shown)} of ${all}`;
}

/** @param {JobPage} page @param {Count | null} count @param {Record<string, string>} query */
function pager({ jobs, next }, count, query) {
  /** @param {string} text @param {unknown} isThere @param {string | null} [cursor] */
  function link(text, isThere, cursor) {
    const href = isThere ? `#/jobs${queryText({ ...query, cursor })}` : null;
    return h("a", { class: "button", href }, text);
  }
  const links = [
    link("Newest", query.cursor),
    link("Newer", count?.newer, count?.previous),
    link("Older", next, next),
  ];
  const where = muted(count && position(jobs.length, count));
  return h("footer", { class: "pager" }, where, (query.cursor || next) && links);
}

/** @param {JobPage} page @param {Count | null} count */
function results(page, count) {
  const { query } = address();
  if (page.jobs.length > 0 || page.next) {
    const below = (query.cursor || page.next) && pager(page, count, query);
    return [pager(page, count, query), jobTable(page.jobs), below];
  }
  if (query.cursor) return [pager(page, count, query), empty("There are no older jobs")];
  return Object.keys(query).some((key) => key !== "trials")
    ? empty("No job matches", h("a", { href: "#/jobs" }, "Clear the filters"))
    : empty("No jobs yet", "Submit the first:", h("code", {}, "jobsubmit submit -- echo hello"));
}

/** @param {AbortSignal} signal */
export function jobsPage(signal) {
  setTitle("Jobs");
  const list = h("section", { class: "card" });
  let typing = 0;
  const refresh = keepFresh({
    area: list,
    signal,
    load,
    draw: ([page, count]) => show(list, results(page, count)),
  });
  const { states, rows } = jobFilters((changes) => {
    remember({ ...changes, cursor: null });
    clearTimeout(typing);
    typing = setTimeout(refresh, 150);
  }, signal);
  const heading = h("div", { class: "heading" }, h("h1", {}, "Jobs"), states);
  return h("div", { class: "stack" }, heading, rows, list);
}

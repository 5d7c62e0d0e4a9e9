// Leads from the first characters of an id, as the CLI prints them, to the job.

import { address, setTitle } from "./address.js";
import { get, queryText } from "./api.js";
import { h, show } from "./dom.js";
import { jobTable } from "./job_table.js";
import { loadOnce } from "./live.js";
import { card, empty } from "./widgets.js";
/** @import { JobPage } from "./types.js" */

/** @param {string} prefix @param {AbortSignal} signal */
export function shortIdPage(prefix, signal) {
  setTitle(prefix);
  const area = h("div", { class: "stack" });
  /** @param {JobPage} page */
  function draw({ jobs, next }) {
    if (jobs.length === 1 && !next) {
      location.replace(`#/jobs/${jobs[0].id}${queryText(address().query)}`);
    } else if (jobs.length > 0) {
      const all = next && h("a", { href: `#/jobs?prefix=${prefix}` }, "See them all");
      show(area, card(`Several ids start with ${prefix}`, all, jobTable(jobs)));
    } else {
      const back = h("a", { href: "#/jobs" }, "See all jobs");
      show(area, empty("Not found", `No job's id starts with ${prefix}.`, back));
    }
  }
  loadOnce({ area, signal, load: () => get("jobs", { prefix, limit: 20 }), draw });
  return area;
}

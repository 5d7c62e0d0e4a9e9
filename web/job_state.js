// What to call a job's state, where the API's own word would mislead.

/** @import { Job } from "./types.js" */

/** A held sweep is `running` once it has started, and a step that was not needed is `failed`.
 * @param {Job} job */
export function shownState(job) {
  if (job.held) return "held";
  return job.failure?.not_needed ? "not_needed" : job.state;
}

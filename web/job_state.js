// What to call a job's state, where the API's own word would mislead.

/** @import { Job } from "./types.js" */

/** A sweep that is cancelled keeps `held` while it stops. @param {Job} job */
export function isHeld(job) {
  return Boolean(job.held) && job.state !== "stopping";
}

/** A held sweep is `running` once it has started, and a step that was not needed is `failed`.
 * @param {Job} job */
export function shownState(job) {
  if (isHeld(job)) return "held";
  return job.failure?.not_needed ? "not_needed" : job.state;
}

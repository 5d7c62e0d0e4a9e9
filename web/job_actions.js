// The buttons of a job's page: only those that its state allows, for whoever may change it.

import { post } from "./api.js";
import { title } from "./format.js";
import { isHeld } from "./job_state.js";
import { openRerunDialog } from "./rerun_dialog.js";
import { mayChange } from "./session.js";
import { action, ask } from "./widgets.js";
/** @import { Query } from "./api.js" */
/** @import { Job } from "./types.js" */

/** @param {Job} job @param {() => void} refresh */
export function actions(job, refresh) {
  if (!mayChange(job.owner)) return [];
  const { counts } = job;
  /** @param {string} verb @param {Query} query */
  const change = (verb, query = {}) => post(`jobs/${job.id}/${verb}`, query).then(refresh);
  /** @param {Query} query */
  async function rerun(query) {
    location.hash = `#/jobs/${(await post(`jobs/${job.id}/rerun`, query)).id}`;
  }
  async function cancel() {
    const also = counts ? "Its unfinished trials" : "Any jobs that it submitted";
    const text = `${title(job)} will be stopped. ${also} will be cancelled too.`;
    if (await ask("Cancel this job?", text, "Cancel the job")) await change("cancel");
  }
  async function requeue() {
    const what = counts ? "Its running trials" : `Attempt ${job.attempt}`;
    const text = `${what} will be stopped and queued again. That spends no retry.`;
    if (await ask("Requeue this job?", text, "Requeue the job")) {
      await change("requeue", { attempt: counts ? null : job.attempt });
    }
  }
  const isRunning = job.state === "running";
  const hasQueuedWork = job.state === "queued" || (isRunning && counts && counts.queued > 0);
  const outlastsItsStop = Boolean(job.debug_hold_until) ||
    job.interruption?.attempt === job.attempt;
  const hasFailedTrials = Boolean(job.done && counts && counts.failed + counts.cancelled > 0);
  return [
    isHeld(job)
      ? action("Release", () => change("release"))
      : hasQueuedWork && action("Hold", () => change("hold")),
    isRunning && (!counts || counts.running > 0) && action("Requeue", requeue),
    hasFailedTrials && action("Rerun failed trials", () => rerun({ failed: true })),
    action("Rerun", () => rerun({})),
    action("Rerun with a change", () => Promise.resolve(openRerunDialog(job, hasFailedTrials))),
    !job.done && (job.state !== "stopping" || outlastsItsStop) &&
    action("Cancel", cancel, "danger"),
  ];
}

// Where a job's time went: waiting, setting up and running, attempt after attempt.
// Also how far a sweep is.

import { h } from "./dom.js";
import { duration, number, secondsBetween, words } from "./format.js";
import { bar, keyed, muted } from "./widgets.js";
/** @import { Attempt, Job } from "./types.js" */

/** @type {Record<string, string>} */
const COLOURS = { Waiting: "amber", Setup: "violet", Running: "blue" };

/** @type {Record<string, string>} */
const STATE_COLOURS = {
  succeeded: "teal",
  failed: "bad",
  cancelled: "muted",
  running: "blue",
  preparing: "violet",
  stopping: "amber",
  queued: "grey",
};

/** @param {{amount: number}[]} parts */
const sum = (parts) => parts.reduce((total, { amount }) => total + amount, 0);

/** @param {{amount: number, colour: string, title: string}[]} parts @param {Node[]} legend */
function strip(parts, legend) {
  return h(
    "div",
    { class: "timeline" },
    bar(parts, sum(parts)),
    h("div", { class: "legend" }, legend),
  );
}

/** When each phase began; it lasts until the next. @param {Job} job @param {Attempt[]} attempts */
function phasesOf(job, attempts) {
  /** @type {[string, string | null][]} */
  const starts = [["Waiting", job.submitted_at]];
  if (job.spec.sweep) starts.push(["Running", job.started_at]);
  for (const { assigned_at, started_at, finished_at, attempt, failure } of attempts) {
    starts.push(["Setup", assigned_at], ["Running", started_at]);
    // A job that ended otherwise than its last attempt did so in the queue.
    const waitedAgain = attempt < job.attempt || job.state === "queued" ||
      failure?.kind !== job.failure?.kind;
    if (waitedAgain) starts.push(["Waiting", finished_at]);
  }
  return starts.flatMap(([name, start]) => start ? [{ name, start }] : []);
}

/** @param {Job} job @param {Attempt[]} attempts */
export function timeline(job, attempts) {
  const parts = phasesOf(job, attempts).map(({ name, start }, i, all) => {
    const amount = Math.max(secondsBetween(start, all[i + 1]?.start ?? job.finished_at), 0.001);
    return { name, amount, colour: COLOURS[name], title: `${name}: ${duration(amount)}` };
  });

  const legend = [...Map.groupBy(parts, ({ name }) => name)].map(([name, alike]) =>
    keyed(COLOURS[name], name, muted(duration(sum(alike))))
  );
  return strip(parts, legend);
}

/** How far a sweep is. @param {Record<string, number>} counts */
export function trialCounts(counts) {
  const parts = Object.entries(STATE_COLOURS).filter(([state]) => counts[state] > 0)
    .map(([state, colour]) => ({ amount: counts[state], colour, title: words(state) }));
  return [
    h("h2", {}, "Trials"),
    strip(
      parts,
      parts.map(({ amount, colour, title }) => keyed(colour, title, muted(number(amount)))),
    ),
  ];
}

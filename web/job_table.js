// A table of jobs, with what is most worth knowing about each under its name.

import { h } from "./dom.js";
import { fields, needs, number, plain, runTime, shorten, title } from "./format.js";
import { shownState } from "./job_state.js";
import { badge, jobLink, muted, table, when } from "./widgets.js";
/** @import { Job } from "./types.js" */

/** @param {Job} job */
function remark(job) {
  /** @param {string} tone @param {string} text */
  const line = (tone, text) =>
    text && h("p", { class: `remark ${tone}`, title: text }, text.replaceAll("`", ""));
  if (job.warnings.length > 0) return line("warn", job.warnings[0].message);
  if (job.waiting) return line("muted", job.waiting.message);
  if (job.failure) return line("bad", job.failure.message);
  const parts = job.counts
    ? Object.entries(job.counts).filter(([, n]) => n).map(([state, n]) => `${number(n)} ${state}`)
    : fields(job.done ? job.result : job.progress, job.done ? "result" : "progress")
      .map(([key, value]) => `${key} ${plain(value)}`);
  return line("muted", shorten(parts.join(" · "), 300));
}

/** @param {string[]} names */
function nodeSummary(names) {
  return names.length > 1 ? `${names[0]} +${names.length - 1}` : names[0];
}

/** @param {Job[]} jobs */
export function jobTable(jobs) {
  return table(jobs, [
    ["State", (job) => badge(shownState(job))],
    ["Job", (job) => [jobLink(job.id, title(job)), remark(job)], "main job-name"],
    ["ID", (job) => h("span", { class: "mono muted" }, job.id.slice(0, 8)), "wide"],
    ["Owner", (job) => job.owner, "wide"],
    ["Needs", (job) => needs(job.spec.resources, job.spec.nodes), "wide"],
    ["Node", (job) => nodeSummary(job.node_names), "wide"],
    ["Ran for", runTime, "wide number"],
    ["Submitted", (job) => muted(when(job.submitted_at)), "number"],
  ], (job) => job.id);
}

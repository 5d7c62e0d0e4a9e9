// What leads the cluster's page: problems, hung jobs, fenced GPUs and preemptions.

import { get, getFirst } from "./api.js";
import { h } from "./dom.js";
import { number, plural, title, words } from "./format.js";
import { button, jobLink, muted, nodeLink, prose, when } from "./widgets.js";
/** @import { Child } from "./dom.js" */
/** @import { Cluster, Job, Machine } from "./types.js" */

const JOBS_SEARCHED = 200;
const LINES_AT_ONCE = 5;
/** @type {Record<string, string>} */
const FENCES = { fault: "fails its probe", drained: "was drained by an admin" };

/** @param {string} key @param {Child} subject @param {Child[]} story */
function line(key, subject, ...story) {
  return h("li", { "data-key": key }, h("span", {}, subject), h("div", {}, ...story));
}

/**
 * @param {string} label @param {string} tone @param {string} heading
 * @param {Child[]} children
 */
function notice(label, tone, heading, ...children) {
  const attributes = { class: `notice ${tone} hung`, "data-key": label, "aria-label": label };
  return h("section", attributes, h("h2", {}, heading), ...children);
}

/** A long list must not push the rest of the page out of sight. @param {HTMLElement[]} lines */
function folded(lines) {
  const first = lines.slice(0, LINES_AT_ONCE), rest = lines.slice(LINES_AT_ONCE);
  return [
    h("ul", {}, first),
    rest.length > 0 && h("details", {}, h("summary", {}, `${rest.length} more`), h("ul", {}, rest)),
  ];
}

/** @param {Job} job */
function who(job) {
  return [jobLink(job.id, title(job)), " ", muted(job.owner)];
}

/** @param {Cluster} cluster */
export function problemNotice({ problems = [] }) {
  const lines = problems.map(({ code, message, hint }) => {
    const link = code.startsWith("schedule_") && h("a", { href: "#/schedules" }, "See schedules");
    const story = h("p", {}, prose(message), " ", muted(prose(hint)), " ", link);
    return line(code, h("b", {}, words(code)), story);
  });
  const heading = `The service has ${plural(problems.length, "problem")}`;
  return problems.length > 0 && notice("Problems", "failure", heading, folded(lines));
}

/** @param {Job} job */
function hungLine(job) {
  const reasons = job.warnings.map(({ code, message, since }) =>
    h("p", {}, h("b", {}, `${words(code)}: `), prose(message), " ", muted(when(since)))
  );
  return line(job.id, who(job), reasons);
}

/** @param {Cluster} cluster @param {Job[]} jobs @param {() => void} showMore */
export function hungNotice({ hung, hung_omitted = 0 }, jobs, showMore) {
  const count = hung.length + hung_omitted;
  return hung.length > 0 && notice(
    "Hung jobs",
    "warning",
    `${plural(count, "job")} ${count === 1 ? "needs" : "need"} attention`,
    h("ul", {}, jobs.map(hungLine)),
    hung.length > jobs.length
      ? button("Show more", showMore)
      : hung_omitted > 0 && h("p", {}, `and ${number(hung_omitted)} more`),
  );
}

/** @param {{items: Machine[], more: boolean}} nodes */
export function fenceNotice({ items, more }) {
  const fences = items.map(({ name, gpus }) => ({ name, gpus: gpus.filter((gpu) => gpu.fenced) }))
    .filter(({ gpus }) => gpus.length > 0);
  const lines = fences.map(({ name, gpus }) => {
    const causes = gpus.map(({ index, fenced }) => `GPU ${index} ${FENCES[fenced ?? ""]}.`);
    return line(name, nodeLink(name), causes.join(" "));
  });
  const count = fences.flatMap(({ gpus }) => gpus).length;
  const heading = `${plural(count, "GPU")} ${count === 1 ? "is" : "are"} fenced off`;
  const scope = more ? ` on the first ${number(items.length)} nodes` : "";
  return count > 0 && notice("Fenced GPUs", "warning", heading + scope, folded(lines));
}

/** @typedef {{victims: Job[], urgent: Job[], more: boolean}} Preemptions */

/**
 * The jobs that are stopping for another, and those that wait for victims whom the caller may not
 * see.
 * @param {Cluster} cluster @returns {Promise<Preemptions>}
 */
export async function loadPreemptions({ demand }) {
  const [stopping, queued] = await Promise.all([
    getFirst("jobs", JOBS_SEARCHED, { state: "stopping", trials: true }),
    demand.some(({ reason }) => reason === "preempting") &&
    get("jobs", { state: "queued", trials: true, limit: JOBS_SEARCHED }),
  ]);
  /** @type {Job[]} */
  const victims = stopping.items.filter(({ interruption, attempt }) =>
    interruption?.kind === "preempted" && interruption.attempt === attempt
  );
  const named = new Set(victims.map(({ interruption }) => interruption?.made_way_for?.id));
  /** @type {Job[]} */
  const waiting = queued ? queued.jobs : [];
  const urgent = waiting.filter((job) =>
    job.waiting?.reason === "preempting" && !named.has(job.id)
  );
  return { victims, urgent, more: stopping.more };
}

/** @param {Job} job */
function victimLine(job) {
  const other = job.interruption?.made_way_for;
  const whom = other?.id
    ? [jobLink(other.id, other.name), " ", muted(other.owner)]
    : other
    ? "someone else's job"
    : "a job that has been deleted";
  const since = job.interruption && muted(when(job.interruption.time));
  const place = `Is stopping on ${job.node_names.join(", ")} for `;
  return line(job.id, who(job), place, whom, " · ", since);
}

/** @param {Preemptions} preemptions */
export function preemptionNotice({ victims, urgent, more }) {
  const lines = [
    ...victims.map(victimLine),
    ...urgent.map((job) => line(job.id, who(job), prose(job.waiting?.message ?? ""))),
  ];
  const href = "#/jobs?state=stopping&trials=true";
  const rest = more && h("a", { href }, "More jobs are stopping");
  return lines.length > 0 && notice("Preemptions", "", "Being preempted", folded(lines), rest);
}

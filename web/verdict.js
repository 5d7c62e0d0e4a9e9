// What comes first on a job's page: why it waits, why it failed, and its warnings.

import { h } from "./dom.js";
import { duration, plural, secondsBetween, words } from "./format.js";
import { isHeld } from "./job_state.js";
import { placesByRank } from "./stacks_panel.js";
import { renderText } from "./terminal.js";
import { jobLink, muted, prose, table, when } from "./widgets.js";
/** @import { Child } from "./dom.js" */
/** @import { Attempt, Failure, Interruption, Job, Stacks, Waiting, Why } from "./types.js" */

/** The warnings and failures at which the server takes stacks. */
const WITH_STACKS = ["stalled", "no_progress", "starved_inside", "hang", "time_limit"];

/** @param {Job} job */
export function isAboutStacks({ warnings, failure }) {
  return [failure?.kind ?? "", ...warnings.map(({ code }) => code)]
    .some((code) => WITH_STACKS.includes(code));
}

/**
 * A message has room for only a few of the places where the job stands, so all follow it.
 * @param {string} code @param {string} message @param {Job} job @param {Stacks | null} stacks
 */
function story(code, message, job, stacks) {
  const paragraph = h("p", {}, prose(message));
  const applies = WITH_STACKS.includes(code) && stacks?.attempt === job.attempt;
  if (!applies || !stacks.taken_at) return [paragraph];
  const [first, ...others] = stacks.places;
  const isTold = first && others.length + stacks.unanswered.length === 0 &&
    message.includes(first.text);
  return [
    paragraph,
    !isTold && placesByRank(stacks, job),
    h(
      "p",
      { class: "muted small" },
      "From stacks taken ",
      when(stacks.taken_at),
      ". The Stacks tab has them whole.",
    ),
  ];
}

/** @param {string} tone @param {string} title @param {Child} aside @param {Child[]} children */
function notice(tone, title, aside, ...children) {
  const head = h("header", {}, h("h2", {}, title), muted(aside));
  const names = { "data-key": title, "aria-label": title };
  return h("section", { class: `notice ${tone}`, ...names }, head, ...children);
}

/** @param {string | null} hint */
function advice(hint) {
  return hint && h("p", { class: "hint" }, prose(hint));
}

/** @param {Why} why */
function evidence({ node_kinds = [], holders = [], ahead = [] }) {
  return [
    node_kinds.length > 0 && table(node_kinds, [
      [
        "Nodes",
        ({ names, count }) => names.join(", ") + (count > names.length ? ` (${count} in all)` : ""),
      ],
      ["Each has", (kind) => kind.has],
      ["For this job", (kind) => kind.lacks ?? "enough, when idle"],
    ]),
    holders.length > 0 && table(holders, [
      ["In the way", (job) => [jobLink(job.id, job.name), " ", muted(job.owner)]],
      ["Holds", (job) => job.holds + (job.node ? ` on ${job.node}` : "")],
      ["Ends", (job) => job.ends_by ? when(job.ends_by) : "No time limit"],
    ]),
    ahead.length > 0 && table(ahead, [
      ["Ahead of it", (job) => [jobLink(job.id, job.name), " ", muted(job.owner)]],
      ["Needs", (job) => job.needs],
      ["Priority", (job) => job.priority],
    ]),
  ];
}

/** A job that is not waiting for capacity is shown no holders and no jobs ahead, but is still told
 * if no node could run it. @param {string} reason @param {Why} why @returns {Why} */
function relevant(reason, why) {
  if (!["held", "not_yet", "dependency", "backoff"].includes(reason)) return why;
  return why.node_kinds?.[0]?.lacks && !why.holders?.length ? { node_kinds: why.node_kinds } : {};
}

/** Links to the jobs that it depends on. @param {Waiting} waiting */
function earlierJobs({ reason, blockers }) {
  if (reason !== "dependency" || !blockers?.length) return null;
  const links = blockers.map((id, i) => [i > 0 && ", ", jobLink(id)]);
  return h("p", { class: "hint" }, "See how the earlier jobs get on: ", links);
}

/** @param {Waiting} waiting @param {Why} why @param {boolean} isStuck */
function waitingNotice(waiting, why, isStuck) {
  const { reason, message, since, position, estimated_start } = waiting;
  const aside = [
    position !== null && position > 1 && `${plural(position - 1, "job")} ahead · `,
    estimated_start && ["should start ", when(estimated_start), " · "],
    `for ${duration(secondsBetween(since))}`,
  ];
  const suggestions = (why.suggestions ?? []).map(({ text, command }) =>
    h("p", { class: "hint" }, prose(text), " ", command && h("code", {}, command))
  );
  const title = `Waiting: ${reason.replaceAll("_", " ")}`;
  const tone = isStuck ? "warning" : "info";
  const details = [evidence(relevant(reason, why)), earlierJobs(waiting), suggestions];
  return notice(tone, title, aside, h("p", {}, prose(message)), details);
}

/** @param {Failure} failure @param {Job} job @param {Stacks | null} stacks */
function failureNotice({ kind, message, hint, log_tail, rank, not_needed }, job, stacks) {
  if (not_needed) return notice("info", "Not needed", null, h("p", {}, prose(message)));
  return notice(
    "failure",
    `${job.done ? "Failed" : "The last attempt failed"}: ${kind.replaceAll("_", " ")}`,
    job.spec.nodes > 1 && rank !== null && `rank ${rank}`,
    story(kind, message, job, stacks),
    log_tail &&
      h(
        "div",
        { class: "terminal tail", tabindex: 0 },
        h("div", {}, renderText(log_tail.trimEnd())),
      ),
    advice(hint),
  );
}

/** @param {Interruption} interruption */
function interruptionNotice({ kind, attempt, time, count, by, made_way_for: other }) {
  const whom = other?.id ? jobLink(other.id, other.name) : "another job";
  const text = h(
    "p",
    {},
    `Attempt ${attempt} was told to stop`,
    by && ` by ${by}`,
    kind === "preempted" && [" to make way for ", whom, other?.owner && ` of ${other.owner}`],
    ". That spends no retry.",
    count > 1 && ` It has been stopped so ${count} times.`,
  );
  return notice("info", words(kind), when(time), text);
}

/** @param {Job} job */
function cancelNotice({ cancelled_by, finished_at }) {
  const title = `${finished_at ? "Cancelled" : "Being cancelled"} by ${cancelled_by}`;
  return notice("info", title, finished_at && when(finished_at));
}

/** A sweep that has started has no `waiting` to say so. @param {Job} sweep */
function heldNotice({ counts }) {
  const text = "No more trials start until it is released. Those that have started go on. " +
    `Trials that wait: ${counts?.queued ?? 0}.`;
  return notice("warning", "Held", null, h("p", {}, text));
}

/** A job that waits for another try has no failure of its own.
 * @param {Job} job @param {Attempt} [lastAttempt] */
function failureOf(job, lastAttempt) {
  if (job.state !== "queued") return job.failure;
  const failure = lastAttempt?.failure;
  return failure && !["preempted", "requeued"].includes(failure.kind) ? failure : null;
}

/** @param {Job} job @param {{why: Why, stacks: Stacks | null, lastAttempt?: Attempt}} known */
export function verdict(job, { why, stacks, lastAttempt }) {
  // A warning that only repeats the reason for waiting colours that notice instead.
  const others = job.warnings.filter(({ code }) => code !== job.waiting?.reason);
  const failure = failureOf(job, lastAttempt);
  return [
    job.waiting && waitingNotice(job.waiting, why, others.length < job.warnings.length),
    isHeld(job) && !job.waiting && heldNotice(job),
    job.cancelled_by && cancelNotice(job),
    job.interruption && interruptionNotice(job.interruption),
    failure && failureNotice(failure, job, stacks),
    job.debug_hold_until && notice(
      "warning",
      "Held for debugging",
      when(job.debug_hold_until),
      advice(`\`jobsubmit exec ${job.id.slice(0, 8)}\` gets you in, and Cancel lets it go.`),
    ),
    others.map(({ code, message, hint, since }) =>
      notice("warning", words(code), when(since), story(code, message, job, stacks), advice(hint))
    ),
  ];
}

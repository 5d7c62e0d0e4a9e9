// The two lists of facts on a job's page: what it asked for and came from, and what it has used.

import { h } from "./dom.js";
import { command, duration, fields, needs, plain, plural, size } from "./format.js";
import { facts, jobLink, muted, nodeLink, when } from "./widgets.js";
/** @import { Child } from "./dom.js" */
/** @import { Checkpoint, Job, Spec } from "./types.js" */

/** @param {Node[]} nodes */
function listed(nodes) {
  return nodes.length > 0 && nodes.flatMap((node, i) => i ? [", ", node] : [node]);
}

/** @param {NonNullable<Spec["source"]>} source */
function commit({ commit, branch, dirty }) {
  return [
    h("span", { class: "mono", title: commit }, commit.slice(0, 12)),
    branch && ` on ${branch}`,
    dirty && h("span", { class: "warn" }, ", with uncommitted changes"),
    dirty === undefined && muted(", perhaps with changes"),
  ];
}

/** @param {[string, string]} mount */
function mount([path, source]) {
  const [, id, part] = source.match(/^job:([\w-]+)(.*)$/) ?? [];
  const from = id ? ["job:", jobLink(id), part] : source;
  return h("div", {}, h("span", { class: "mono" }, path), muted(" from "), from);
}

/** @param {Spec["after"][number]} other */
function earlierJob({ job, on }) {
  const condition = { failure: " if it fails", any: " however it ends" }[on];
  return h("span", {}, jobLink(job), condition && muted(condition));
}

/** @param {Job} job */
export function details(job) {
  const { spec } = job, mounts = Object.entries(spec.mounts ?? {});
  // The pipeline's card shows what these keys say.
  const tags = Object.entries(spec.metadata).filter(([key]) =>
    !(spec.metadata.jobsubmit_pipeline && /^jobsubmit_(pipeline|pipeline_name|step)$/.test(key))
  );
  return facts([
    ["Command", h("code", { class: "command" }, command(job))],
    [spec.sweep ? "Each needs" : "Needs", needs(spec.resources, spec.nodes)],
    [spec.nodes > 1 ? "Nodes" : "Node", listed(job.node_names.map(nodeLink))],
    ["Queue", spec.queue + (spec.priority ? `, priority ${spec.priority}` : "")],
    ["Time limit", spec.time_limit && duration(spec.time_limit)],
    [job.index === undefined ? "Parent" : "Sweep", job.parent && jobLink(job.parent)],
    ["Reuses", job.reused_trials && `${plural(job.reused_trials, "trial")} of earlier sweeps`],
    ["After", listed(spec.after.map(earlierJob))],
    ["Commit", spec.source && commit(spec.source)],
    ["Image", String(spec.runtime_env.image ?? "")],
    ["Sandbox", spec.sandbox && "yes"],
    ["Mounts", mounts.length > 0 && mounts.map(mount)],
    ["Resumes from", spec.resume_from && jobLink(spec.resume_from)],
    ...Object.entries(job.params ?? {}),
    ...tags,
  ]);
}

/** The last save, and what a node has beyond it. @param {Checkpoint} checkpoint @param {Job} job */
function checkpointLines({ saves: [save], folders }, job) {
  const unsaved = folders.filter(({ size, saved, problem }) => problem || (size > 0 && !saved));
  const lines = unsaved.map(({ node_name, size: bytes, removed, problem }) =>
    h(
      "div",
      { class: problem || job.done ? "warn" : "muted" },
      `${size(bytes)} on ${node_name} ${removed ? "was removed unsaved" : "is not saved"}. `,
      problem,
    )
  );
  if (save) {
    const by = save.job_id === job.id ? `attempt ${save.attempt}` : jobLink(save.job_id);
    lines.unshift(h("div", {}, `${size(save.size)}, saved `, when(save.saved_at), " by ", by));
  }
  return lines.length > 0 && lines;
}

/** @param {Job} job @param {Checkpoint | null} checkpoint */
export function measures(job, checkpoint) {
  const { usage, spec, attempt, done, result, progress } = job;
  const limit = spec.resources.memory && spec.nodes === 1
    ? ` of ${size(spec.resources.memory)}`
    : "";
  const reported = done && result !== null
    ? fields(result, "Result")
    : fields(progress, "Progress");
  /** @type {[string, Child][]} */
  const pairs = [
    ["Attempt", attempt > 1 && attempt],
    ["CPU time", usage && duration(usage.cpu_seconds)],
    ["Peak memory", usage && size(usage.peak_memory) + limit],
    ["Checkpoint", checkpoint && checkpointLines(checkpoint, job)],
  ];
  for (const [key, value] of reported) {
    pairs.push([key, h("b", { title: JSON.stringify(value) }, plain(value))]);
  }
  return facts(pairs);
}

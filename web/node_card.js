// One node: its CPUs, memory and single GPUs, with the jobs that hold them.

import { h } from "./dom.js";
import { needs, number, size } from "./format.js";
import { badge, bar, jobLink, keyed, muted, nodeLink, when } from "./widgets.js";
/** @import { Gpu, Holder, Machine } from "./types.js" */

const COLOURS = 8;
const HOLDERS_LISTED = 4;

/** @typedef {Holder & {colour: string, label: string}} NodeJob */

/**
 * A job's colour comes from its id, so that it is the same on every node and from one refresh to
 * the next, unless an earlier job on the node has it.
 * @param {Holder[]} holders @returns {NodeJob[]}
 */
function withColours(holders) {
  const taken = new Set();
  return holders.map((holder) => {
    if (!holder.id) return { ...holder, colour: "grey", label: "Someone else's job" };
    let colour = parseInt(holder.id.slice(0, 4), 16) % COLOURS;
    while (taken.has(colour) && taken.size < COLOURS) colour = (colour + 1) % COLOURS;
    taken.add(colour);
    return { ...holder, colour: `job-${colour}`, label: holder.name ?? holder.id.slice(0, 8) };
  });
}

/**
 * @param {string} label @param {"cpus" | "memory"} kind @param {Machine} node
 * @param {NodeJob[]} jobs @param {(amount: number) => string} format
 */
function gauge(label, kind, node, jobs, format) {
  const used = jobs.reduce((sum, job) => sum + job[kind], 0);
  const parts = jobs.map(({ colour, label, [kind]: amount }) => (
    { amount, colour, title: `${label}: ${format(amount)}` }
  ));
  const taken = node.state === "offline" && !used ? "–" : used ? format(used) : 0;
  const figures = `${taken} / ${format(node.total[kind])}`;
  return [muted(label), bar(parts, node.total[kind]), h("span", { class: "figures" }, figures)];
}

/** Why a GPU gets no new job, if it does not. @param {Machine} node @param {Gpu} gpu */
function whyClosed({ state, trouble }, { fenced }) {
  if (state === "offline") return "offline";
  if (fenced) return `fenced off (${fenced})`;
  if (state === "draining") return "draining";
  return trouble ? "takes no jobs" : null;
}

/** @param {NodeJob} job */
function holderName({ id, name, label, owner }) {
  return [id ? jobLink(id, name) : label, " ", muted(owner)];
}

/**
 * Colours run out, so each GPU names its holders.
 * @param {Machine} node @param {Gpu} gpu @param {NodeJob[]} jobs Those that hold it, or a share.
 */
function gpuTile(node, gpu, jobs) {
  const shares = jobs.map(({ gpus, colour, label }) => (
    { amount: Math.min(gpus, 1), colour, title: label }
  ));
  const closed = whyClosed(node, gpu);
  const status = closed ?? (jobs.length === 0 && "free");
  const notes = [...jobs.map(({ label }) => label), status].filter(Boolean);
  const title = `GPU ${gpu.index}: ${notes.join(", ")}`;
  const tone = node.state === "offline" || gpu.fenced ? "bad" : "muted";
  return h(
    "div",
    { class: closed ? "gpu closed" : "gpu", role: "group", title, "aria-label": title },
    h("b", {}, gpu.index),
    h("div", {}, [
      jobs.map((job) => h("p", {}, holderName(job))),
      status && h("p", { class: tone }, status),
    ]),
    bar(shares, 1),
  );
}

/** @param {Machine} node @param {NodeJob[]} jobs */
function gpuGrid(node, jobs) {
  const tiles = node.gpus.map((gpu, slot) =>
    gpuTile(node, gpu, jobs.filter(({ gpu_slots }) => gpu_slots.includes(slot)))
  );
  return h("div", { class: "gpus" }, tiles);
}

/** @param {NodeJob} job */
function jobLine(job) {
  const name = job.id ? jobLink(job.id, job.name) : job.label;
  return h("li", {}, keyed(job.colour, name, muted(job.owner)), muted(needs(job)));
}

/** @param {NodeJob[]} jobs */
function jobList(jobs) {
  // Those without a GPU come first, since nothing above names them.
  const ordered = jobs.toSorted((a, b) => Number(a.gpus > 0) - Number(b.gpus > 0));
  const lines = ordered.map(jobLine), rest = lines.splice(HOLDERS_LISTED);
  return [
    h("ul", {}, lines),
    rest.length > 0 && h("details", {}, h("summary", {}, `${rest.length} more`), h("ul", {}, rest)),
  ];
}

/** @param {Machine} node */
function description({ gpus, labels }) {
  const models = Map.groupBy(
    gpus,
    (gpu) => `${gpu.model ?? "GPU"} ${gpu.memory ? size(gpu.memory) : ""}`,
  );
  return [
    ...[...models].map(([model, alike]) => `${alike.length} × ${model.trim()}`),
    ...Object.entries(labels).filter(([key]) => key !== "name").map((pair) => pair.join("=")),
  ].join(" · ");
}

/** @param {Machine} node */
export function nodeCard(node) {
  const jobs = withColours(node.holders);
  return h(
    "section",
    { class: "card node", "data-key": node.name, "aria-label": node.name },
    h("header", {}, h("h3", {}, nodeLink(node.name)), badge(node.state)),
    h("p", { class: "muted small" }, description(node)),
    node.trouble && h("p", { class: "bad" }, node.trouble),
    node.state === "offline" && h("p", { class: "bad" }, "Last seen ", when(node.seen_at)),
    h(
      "div",
      { class: "gauges" },
      gauge("CPUs", "cpus", node, jobs, number),
      gauge("Memory", "memory", node, jobs, size),
    ),
    node.gpus.length > 0 && gpuGrid(node, jobs),
    jobList(jobs),
  );
}

// A pipeline's own page, and its card on the page of each step.

import { address, setTitle } from "./address.js";
import { queryText } from "./api.js";
import { h, show } from "./dom.js";
import { plural, runTime } from "./format.js";
import { keepFresh } from "./live.js";
import { loadPipelines } from "./pipeline.js";
import { pipelineGraph } from "./pipeline_graph.js";
import { badge, card, empty, jobLink, muted, table } from "./widgets.js";
/** @import { Pipeline, Step } from "./pipeline.js" */
/** @import { Job } from "./types.js" */

/** @param {Job} job A step, or a trial of one. @param {AbortSignal} signal */
export function pipelineCard(job, signal) {
  const id = job.spec.metadata.jobsubmit_pipeline, area = h("div", {});
  const own = job.index === undefined ? job.id : job.parent ?? job.id;
  const href = `#/pipelines/${encodeURIComponent(id)}${queryText({ owner: job.owner })}`;
  keepFresh({
    area,
    signal,
    seconds: 3,
    load: () => loadPipelines(id, job.owner),
    draw([pipeline]) {
      if (!pipeline) return show(area);
      const link = h("span", {}, h("a", { href }, pipeline.name ?? id), " ", badge(pipeline.state));
      const later = pipeline.steps.find(({ earlier }) => earlier.some(({ id }) => id === own));
      const note = later &&
        h("p", { class: "muted" }, "The rerun ", jobLink(later.job.id), " has taken its place.");
      show(area, card("Pipeline", link, pipelineGraph(pipeline, own), note));
    },
  });
  return area;
}

/** @param {Step} step */
function remark({ job, state }) {
  const text = (job.failure ?? job.warnings[0] ?? job.waiting)?.message;
  const tone = state === "failed" ? "bad" : job.warnings.length > 0 ? "warn" : "muted";
  return text && h("p", { class: `remark ${tone}`, title: text }, text);
}

/** @param {string} id @param {Pipeline} pipeline */
function whole(id, pipeline) {
  const { steps, name, owner, state } = pipeline;
  const list = table(steps, [
    ["State", (step) => badge(step.state)],
    ["Step", (step) => [jobLink(step.job.id, step.name), remark(step)], "main"],
    [
      "After",
      ({ needs }) =>
        needs.slice(0, 4).map(({ step }) => step.name).join(", ") + (needs.length > 4 ? ", …" : ""),
      "wide",
    ],
    ["Earlier runs", ({ earlier }) => earlier.map((job) => h("div", {}, jobLink(job.id))), "wide"],
    ["Ran for", ({ job }) => runTime(job), "number"],
  ], ({ job }) => job.id);
  return h(
    "div",
    { class: "stack", "data-key": owner },
    h(
      "div",
      {},
      h("h1", {}, name ?? id, " ", badge(state)),
      muted(h("span", { class: "mono" }, id), ` · ${owner} · ${plural(steps.length, "step")}`),
    ),
    card("Graph", null, pipelineGraph(pipeline)),
    card("Steps", null, list),
  );
}

/** @param {string} id @param {AbortSignal} signal */
export function pipelinePage(id, signal) {
  setTitle(id);
  const area = h("div", { class: "stack" });
  keepFresh({
    area,
    signal,
    load: () => loadPipelines(id, address().query.owner),
    draw(pipelines) {
      const back = h("a", { href: "#/jobs" }, "See all jobs");
      const none = empty("Not found", "No job that you can see is of that pipeline.", back);
      show(area, pipelines.length > 0 ? pipelines.map((one) => whole(id, one)) : none);
    },
  });
  return area;
}

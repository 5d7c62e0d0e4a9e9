// One job or sweep: the verdict first, then its timeline and facts, then tabs.

import { address, remember, setTitle } from "./address.js";
import { get, getFirst } from "./api.js";
import { curvesPanel, trialCurvesPanel } from "./curves_panel.js";
import { h, show } from "./dom.js";
import { title } from "./format.js";
import { actions } from "./job_actions.js";
import { details, measures } from "./job_facts.js";
import {
  childrenPanel,
  environmentPanel,
  historyPanel,
  outputsPanel,
  specPanel,
} from "./job_panels.js";
import { shownState } from "./job_state.js";
import { keepFresh } from "./live.js";
import { logPanel } from "./log_panel.js";
import { pipelineCard } from "./pipeline_page.js";
import { stacksPanel } from "./stacks_panel.js";
import { timeline, trialCounts } from "./timeline.js";
import { trialsPanel } from "./trials_panel.js";
import { isAboutStacks, verdict } from "./verdict.js";
import { badge, card, choices, muted, when } from "./widgets.js";
/** @import { Panel } from "./job_panels.js" */
/** @import { Attempt, Job } from "./types.js" */

/** @param {Job} job @returns {Record<string, Panel>} */
function panelsOf({ spec }) {
  const common = { Outputs: outputsPanel, Environment: environmentPanel, History: historyPanel };
  if (spec.sweep) {
    return { Trials: trialsPanel, Curves: trialCurvesPanel, ...common, Spec: specPanel };
  }
  return {
    Logs: logPanel,
    Curves: curvesPanel,
    ...common,
    Stacks: stacksPanel,
    Children: childrenPanel,
    Spec: specPanel,
  };
}

/** @param {Job} job @param {() => void} refresh */
function heading(job, refresh) {
  return h(
    "div",
    { class: "heading", "data-key": "heading" },
    h(
      "div",
      { class: "name" },
      h("h1", {}, title(job), " ", badge(shownState(job))),
      muted(
        h("span", { class: "mono" }, job.id),
        ` · ${job.owner} · submitted `,
        when(job.submitted_at),
      ),
    ),
    h("div", { class: "toolbar" }, actions(job, refresh)),
  );
}

/** @param {string} id */
async function load(id) {
  /** @type {[Job, {items: Attempt[]}]} */
  const [job, attempts] = await Promise.all([
    get(`jobs/${id}`),
    getFirst(`jobs/${id}/attempts`, 1000),
  ]);
  const isSweep = Boolean(job.spec.sweep);
  const [why, stacks, checkpoint] = await Promise.all([
    job.waiting ? get(`jobs/${id}/why`) : {},
    !isSweep && isAboutStacks(job) ? get(`jobs/${id}/stacks`, { kept: true }) : null,
    isSweep ? null : get(`jobs/${id}/checkpoint`),
  ]);
  return { job, attempts: attempts.items, why, stacks, checkpoint };
}

/** @param {() => Job} job @param {AbortSignal} signal */
function tabs(job, signal) {
  const panels = panelsOf(job()), names = Object.keys(panels);
  const [row, content] = [h("div", { class: "scroll" }), h("div", { class: "panel" })];
  let leaving = new AbortController();
  function open() {
    const name = names.find((name) => name === address().query.tab) ?? names[0];
    leaving.abort();
    leaving = new AbortController();
    show(
      row,
      choices("Tabs", Object.fromEntries(names.map((name) => [name, name])), name, (tab) => {
        remember({ tab });
        open();
      }, "tabs"),
    );
    content.replaceChildren(...panels[name](job, AbortSignal.any([signal, leaving.signal])));
  }
  open();
  return h("section", { class: "card" }, row, content);
}

/** @param {string} id @param {AbortSignal} signal */
export function jobPage(id, signal) {
  setTitle(id.slice(0, 8));
  const top = h("div", { class: "stack" }), page = h("div", { class: "stack" }, top);
  /** @type {Job} */
  let latest;
  const refresh = keepFresh({
    area: top,
    signal,
    seconds: 1.5,
    load: () => load(id),
    draw({ job, attempts, why, stacks, checkpoint }) {
      latest = job;
      setTitle(`${title(job)} (${shownState(job).replace("_", " ")})`);
      const cards = [
        card(
          "Timeline",
          null,
          timeline(job, attempts),
          job.counts ? trialCounts(job.counts) : measures(job, checkpoint),
        ),
        card("Details", null, details(job)),
      ];
      const notices = verdict(job, { why, stacks, lastAttempt: attempts.at(-1) });
      show(top, heading(job, refresh), notices, h("div", { class: "pair" }, cards));
      if (top.nextSibling) return;
      if (job.spec.metadata.jobsubmit_pipeline) page.append(pipelineCard(job, signal));
      page.append(tabs(() => latest, signal));
    },
  });
  return page;
}

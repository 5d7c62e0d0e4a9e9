// The cluster at a glance: what is wrong, how full it is, who holds what, and what waits.

import { address, remember, setTitle } from "./address.js";
import { get, getFirst, now } from "./api.js";
import {
  fenceNotice,
  hungNotice,
  loadPreemptions,
  preemptionNotice,
  problemNotice,
} from "./cluster_notices.js";
import { h, show } from "./dom.js";
import { needs, number, size, words } from "./format.js";
import { keepFresh } from "./live.js";
import { nodeCard } from "./node_card.js";
import { linearScale, linePlot, timeScale } from "./plots.js";
import { whoAmI } from "./session.js";
import { bar, button, card, choices, empty, keyed, muted, table } from "./widgets.js";
/** @import { Cluster, Machine, UseHistory } from "./types.js" */

const NODES_AT_ONCE = 60;
const HUNG_AT_ONCE = 5;
/** @type {Record<string, number>} */
const MINUTES = { "15m": 15, "1h": 60, "6h": 360, "24h": 1440, "7d": 10080 };
/** @type {{kind: "cpus" | "gpus" | "memory", name: string, colour: string,
 *   format: (amount: number) => string}[]} */
const RESOURCES = [
  { kind: "gpus", name: "GPUs", colour: "violet", format: number },
  { kind: "cpus", name: "CPUs", colour: "blue", format: number },
  { kind: "memory", name: "Memory", colour: "teal", format: size },
];

const RUNNING = "preparing,running,stopping";

/** As many as the list of jobs has in those states. @param {string} state */
async function countJobs(state) {
  /** @type {{count: number, more: boolean}} */
  const { count, more } = await get("jobs/count", { state, trials: false });
  return { state, count, more };
}

/** @typedef {Awaited<ReturnType<typeof countJobs>>} Count */

/**
 * The large number is that of the list behind the tile. The scheduler counts otherwise: every
 * owner's jobs, a sweep as its trials, and of queued jobs only those that are ready to run.
 * @param {string} name @param {Count} listed @param {string} inCluster
 */
function jobsTile(name, { state, count, more }, inCluster) {
  const noun = count === 1 ? "job" : "jobs";
  const whose = whoAmI()?.role === "user" ? `${noun} of yours` : noun;
  return h("a", { class: "card tile", href: `#/jobs?state=${state}` }, [
    muted(name),
    h("p", {}, h("b", {}, number(count), more && "+"), muted(` ${whose}`)),
    h("p", { class: "muted small" }, inCluster),
  ]);
}

/** @param {Cluster} cluster @param {Count[]} listed */
function tiles({ used, total, running, queued }, listed) {
  const resources = RESOURCES.filter(({ kind }) => kind !== "gpus" || total.gpus > 0).map((
    { kind, name, colour, format },
  ) =>
    h("div", { class: "card tile" }, [
      muted(name),
      h("p", {}, h("b", {}, format(used[kind])), muted(` of ${format(total[kind])}`)),
      bar([{ amount: used[kind], colour, title: "Reserved" }], total[kind]),
    ])
  );
  const counts = [
    jobsTile("Running", listed[0], `${number(running)} on all nodes, with trials`),
    jobsTile("Queued", listed[1], `${number(queued)} ready to run, in all`),
  ];
  return h("div", { class: "tiles", "data-key": "tiles" }, counts, resources);
}

/** @param {UseHistory} history @param {string} last */
function plots({ step, samples }, last) {
  const end = now();
  const times = samples.map(({ time }) => Date.parse(time));
  // A new cluster's short history fills the plot.
  const start = Math.max(end - MINUTES[last] * 60_000, Math.min(times[0] ?? end, end - 300_000));
  const x = timeScale(start, end);
  /** @param {string} label @param {import("./plots.js").Series[]} series
   * @param {import("./plots.js").Scale<number>} y @param {string} unit */
  const plot = (label, series, y, unit) =>
    card(
      label,
      h("div", { class: "legend" }, series.map(({ name, colour }) => keyed(colour, name))),
      linePlot({ label, x, y, times, step: step * 1000, series, unit }),
    );
  const use = RESOURCES.filter(({ kind }) => samples.some(({ total }) => total[kind] > 0)).map((
    { kind, name, colour },
  ) => ({ name, colour, values: samples.map((s) => 100 * s.used[kind] / (s.total[kind] || 1)) }));
  const depth = [
    { name: "Running", colour: "blue", values: samples.map(({ running }) => running) },
    { name: "Queued for room", colour: "amber", values: samples.map(({ queued }) => queued) },
  ];
  const most = Math.max(4, ...depth.flatMap(({ values }) => values));
  return [
    plot("Use", use, linearScale(0, 100, { label: (share) => `${share}%` }), "%"),
    plot("Queue depth", depth, linearScale(0, most, { leastStep: 1 }), ""),
  ];
}

/** @param {Cluster} cluster */
function demandCard({ demand }) {
  return demand.length > 0 && card(
    "Waiting for room",
    h("a", { href: "#/jobs?state=queued" }, "See the jobs"),
    table(demand.toSorted((a, b) => b.count - a.count).slice(0, 20), [
      ["Jobs", (shape) => number(shape.count)],
      ["Each needs", (shape) => needs(shape.resources, shape.nodes)],
      ["Queue", (shape) => shape.queue],
      ["Reason", (shape) => words(shape.reason)],
    ]),
  );
}

/** @param {Cluster} cluster @param {Machine[]} nodes */
function nodeSection(cluster, nodes) {
  if (nodes.length === 0) {
    const how = h("code", {}, `jobsubmit-worker --server ${location.origin} --token-file FILE`);
    return card("Nodes", null, empty("No node has joined", "Jobs wait until one does:", how));
  }
  const states = Object.entries(cluster.nodes).filter(([, count]) => count > 0);
  const summary = states.map(([state, count]) => `${number(count)} ${state}`).join(", ");
  return [
    h("div", { class: "heading" }, h("h2", {}, "Nodes"), muted(summary)),
    h("div", { class: "nodes" }, nodes.map(nodeCard)),
  ];
}

/** The plots, which change more slowly than the rest.
 * @param {Element} area @param {Element} control @param {AbortSignal} signal */
function keepPlots(area, control, signal) {
  const last = () => Object.keys(MINUTES).find((key) => key === address().query.last) ?? "1h";
  const ranges = Object.fromEntries(Object.keys(MINUTES).map((key) => [key, key]));
  const refresh = keepFresh({
    area,
    signal,
    seconds: 10,
    load: () => get("cluster/history", { last: last() }),
    draw(history) {
      show(area, plots(history, last()));
      show(
        control,
        choices("Period", ranges, last(), (last) => {
          remember({ last });
          refresh();
        }),
      );
    },
  });
}

/** @param {AbortSignal} signal */
export function clusterPage(signal) {
  setTitle("Cluster");
  const [top, bottom] = [h("div", { class: "stack" }), h("div", { class: "stack" })];
  const [history, period] = [h("div", { class: "pair" }), h("div", {})];
  const wanted = { nodes: NODES_AT_ONCE, hung: HUNG_AT_ONCE };
  /** @param {"nodes" | "hung"} list */
  const more = (list) => () => {
    wanted[list] *= 2;
    refresh();
  };
  const refresh = keepFresh({
    area: top,
    signal,
    async load() {
      /** @type {[Cluster, {items: Machine[], more: boolean}]} */
      const [cluster, nodes] = await Promise.all([get("cluster"), getFirst("nodes", wanted.nodes)]);
      const [hung, listed, preemptions] = await Promise.all([
        Promise.all(cluster.hung.slice(0, wanted.hung).map(({ id }) => get(`jobs/${id}`))),
        Promise.all([RUNNING, "queued"].map(countJobs)),
        loadPreemptions(cluster),
      ]);
      return { cluster, nodes, hung, listed, preemptions };
    },
    draw({ cluster, nodes, hung, listed, preemptions }) {
      show(
        top,
        problemNotice(cluster),
        hungNotice(cluster, hung, more("hung")),
        fenceNotice(nodes),
        preemptionNotice(preemptions),
        tiles(cluster, listed),
      );
      const rest = nodes.more && button("Show more nodes", more("nodes"));
      show(bottom, nodeSection(cluster, nodes.items), rest, demandCard(cluster));
    },
  });
  keepPlots(history, period, signal);
  const heading = h("div", { class: "heading" }, h("h1", {}, "Cluster"), period);
  return h("div", { class: "stack" }, heading, top, history, bottom);
}

// The plainer tabs of a job's page: outputs, environment, history, child jobs and the spec.

import { download, get, getFirst } from "./api.js";
import { h, show } from "./dom.js";
import { duration, plain, plural, secondsBetween, size, words } from "./format.js";
import { jobTable } from "./job_table.js";
import { keepFresh } from "./live.js";
import { action, button, empty, facts, muted, table } from "./widgets.js";
/** @import { Child } from "./dom.js" */
/** @import { Environment, Job, JobEvent, Output } from "./types.js" */

/** @typedef {(job: () => Job, signal: AbortSignal) => Node[]} Panel */

const ROWS_AT_ONCE = 200;

/**
 * @template T
 * @param {(job: Job, rows: number) => Promise<T>} load
 * @param {(data: T, job: Job, more: Node) => Child} render `more` is a button for more rows.
 * @returns {Panel}
 */
function panel(load, render) {
  return (job, signal) => {
    const area = h("div", {});
    let rows = ROWS_AT_ONCE;
    const more = () =>
      h(
        "footer",
        {},
        button("Show more", () => {
          rows *= 2;
          refresh();
        }),
      );
    const refresh = keepFresh({
      area,
      signal,
      seconds: 3,
      load: () => load(job(), rows),
      draw: (data) => show(area, render(data, job(), more())),
    });
    return [area];
  };
}

/** @param {Job} job @param {Output} output */
function outputLink(job, { path }) {
  const parts = path.split("/");
  const url = `jobs/${job.id}/outputs/${parts.map(encodeURIComponent).join("/")}`;
  // A browser saves no folders, so the name has them, and tells jobs apart too.
  const name = [job.id.slice(0, 8), ...parts].join("-");
  return action(path, () => download(url, {}, name), "link", () => job.id);
}

export const outputsPanel = panel(
  (job, rows) => getFirst(`jobs/${job.id}/outputs`, rows),
  (/** @type {{items: Output[], more: boolean}} */ outputs, job, more) => {
    if (outputs.items.length === 0) {
      const how = "Files that a job writes to $JOBSUBMIT_OUTPUT_DIR appear here when it ends.";
      return empty(job.done ? "No outputs" : "No outputs yet", how);
    }
    const all = h("code", {}, `jobsubmit download ${job.id.slice(0, 8)}`);
    return [
      table(outputs.items, [
        ["File", (output) => outputLink(job, output), "main"],
        [
          "SHA-256",
          ({ sha256 }) => h("span", { class: "mono muted", title: sha256 }, sha256.slice(0, 12)),
          "wide",
        ],
        ["Size", (output) => size(output.size), "number"],
      ], ({ path }) => path),
      outputs.more && more,
      h("p", { class: "muted note" }, "To fetch them all: ", all),
    ];
  },
);

/** @param {string} title @param {[string, unknown][]} entries */
function section(title, entries) {
  const given = entries.filter(([, value]) => value && !["[]", "{}"].includes(plain(value)));
  return given.length > 0 &&
    h("div", {}, h("h3", {}, title), facts(given.map(([key, value]) => [key, plain(value)])));
}

export const environmentPanel = panel(
  (job) => get(`jobs/${job.id}/environment`),
  (/** @type {Environment} */ { image, packages }, job) => {
    const { env_vars, setup_timeout: _, ...asked } = job.spec.runtime_env;
    const sections = [
      section("Asked for", Object.entries(asked)),
      section("Image", image ? [["digest", image.split("@")[1]]] : []),
      section(
        "Variables",
        Object.entries(env_vars ?? {}).map(([key, text]) => [key, text || '""']),
      ),
      section("Secrets", job.secret_names.map((name) => [name, "••••••"])),
      section(plural(packages.length, "package"), packages.map((p) => [p.name, p.version ?? "?"])),
    ].filter(Boolean);
    return sections.length > 0
      ? h("div", { class: "sections" }, sections)
      : empty("No environment of its own", "The job uses what the node has installed.");
  },
);

/** @param {JobEvent} event */
function eventDetails({ data }) {
  if (typeof data.message === "string") return data.message + (data.by ? ` · by: ${data.by}` : "");
  /** @param {any} value */
  const brief = (value) =>
    Array.isArray(value) ? value.map(plain).join(", ") : value.message ?? plain(value);
  return Object.entries(data).filter(([, value]) => value !== null)
    .map(([key, value]) => `${key.replaceAll("_", " ")}: ${brief(value)}`).join(" · ");
}

export const historyPanel = panel(
  (job, rows) => getFirst(`jobs/${job.id}/events`, rows),
  (/** @type {{items: JobEvent[], more: boolean}} */ events, job, more) => [
    table(events.items, [
      ["Time", ({ time }) => new Date(time).toLocaleString(), "wide"],
      ["After", ({ time }) => muted(duration(secondsBetween(job.submitted_at, time))), "number"],
      ["Event", ({ type }) => words(type.replace("job.", ""))],
      ["Details", eventDetails, "prose"],
    ]),
    events.more && more,
  ],
);

export const childrenPanel = panel(
  (job) => getFirst("jobs", 50, { parent: job.id }),
  (/** @type {{items: Job[], more: boolean}} */ { items: jobs, more }, job) =>
    jobs.length === 0 ? empty("No child jobs", "Jobs that this one submits appear here.") : [
      jobTable(jobs),
      more && h("footer", {}, h("a", { href: `#/jobs?parent=${job.id}` }, "See them all")),
    ],
);

export const specPanel = panel(
  (job) => Promise.resolve(job.spec),
  (spec) => h("pre", { class: "terminal", tabindex: 0 }, JSON.stringify(spec, null, 2)),
);

// The datasets that the caller may read, and each one's versions.

import { cataloguePage, fullName, namedLink } from "./catalogue.js";
import { h } from "./dom.js";
import { number, plural, size } from "./format.js";
import { card, facts, muted, table, when } from "./widgets.js";

/**
 * @typedef {{version: number, tree: string, size: number, files: number,
 *   created_at: string}} Version
 * @typedef {Version & {name: string, owner: string, shared: boolean, versions: Version[]}} Dataset
 */

// As many as GET /datasets/{name} gives.
const MOST_VERSIONS = 1000;

/** @param {Dataset[]} datasets */
function list(datasets) {
  return table(datasets, [
    ["Dataset", (dataset) => namedLink("datasets", dataset), "named"],
    ["Access", ({ shared }) => shared ? "Shared" : muted("Private")],
    ["Version", ({ version }) => version, "number wide"],
    ["Files", ({ files }) => number(files), "number wide"],
    ["Size", (dataset) => size(dataset.size), "number"],
    ["Updated", ({ created_at }) => muted(when(created_at)), "number wide"],
  ], fullName);
}

/** @param {Dataset} dataset */
function details(dataset) {
  const { versions, shared } = dataset, latest = `${fullName(dataset)}@${dataset.version}`;
  const about = facts([
    ["Access", shared ? "Shared: every user may read and mount it" : "Private"],
    ["Mount it", h("code", {}, `--mount data=dataset:${latest}`)],
    ["Download it", h("code", {}, `jobsubmit data get ${latest} DIR`)],
  ]);
  const count = plural(versions.length, "version");
  return [
    h("h1", {}, fullName(dataset)),
    h("section", { class: "card" }, about),
    card(
      "Versions",
      muted(versions.length < MOST_VERSIONS ? count : `The newest ${count}`),
      table(versions.toSorted((a, b) => b.version - a.version), [
        ["Version", ({ version }) => version],
        ["Tree", ({ tree }) => h("span", { class: "mono muted" }, tree), "main wide"],
        ["Files", ({ files }) => number(files), "number"],
        ["Size", (version) => size(version.size), "number"],
        ["Added", ({ created_at }) => muted(when(created_at)), "number"],
      ], ({ version }) => String(version)),
    ),
  ];
}

/** @param {AbortSignal} signal */
export function datasetsPage(signal) {
  const firstCommand = "jobsubmit data put NAME FOLDER";
  const catalogue = { path: "datasets", title: "Datasets", seconds: 10, firstCommand };
  return cataloguePage({ ...catalogue, list, details }, signal);
}

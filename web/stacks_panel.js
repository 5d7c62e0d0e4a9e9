// Where a job's processes stand: a line for each place with its ranks, and the whole stacks.

import { get } from "./api.js";
import { h, show } from "./dom.js";
import { keepFresh } from "./live.js";
import { action, empty, muted, when } from "./widgets.js";
/** @import { Job, Ranks, Stacks } from "./types.js" */

/** As "ranks 0-2, 5"; nothing for a job that has no ranks. @param {Ranks} item @param {Job} job */
function ranksOf({ ranks, process_ranks }, job) {
  const named = process_ranks.length > 0 ? process_ranks : job.spec.nodes > 1 ? ranks : [];
  const all = new Set(named), sorted = [...all].sort((a, b) => a - b);
  const ends = sorted.filter((rank) => !all.has(rank + 1));
  const runs = sorted.filter((rank) => !all.has(rank - 1))
    .map((start, i) => start === ends[i] ? start : `${start}-${ends[i]}`);
  return all.size > 0 ? `rank${all.size > 1 ? "s" : ""} ${runs.join(", ")}` : "";
}

/** @param {Stacks} stacks @param {Job} job */
export function placesByRank({ places, unanswered }, job) {
  const rows = [
    ...places.map((place) => [ranksOf(place, job), place.text]),
    ...unanswered.map(({ rank, node, message }) => [`rank ${rank} on ${node}`, message]),
  ];
  const lines = rows.map(([who, text]) =>
    h("li", {}, who && h("b", {}, who), " ", h("span", { class: "mono" }, text))
  );
  return rows.length > 0 && h("ul", { class: "places", "aria-label": "Where it stands" }, lines);
}

/** @param {Stacks} stacks @param {Job} job */
function stacksAsText({ groups, notes }, job) {
  const stacks = groups.map((group) =>
    [
      [ranksOf(group, job), group.program].filter(Boolean).join(": ") +
      ` (pid ${group.pids.join(", ")}), ${group.waits_for ?? group.state}` +
      (group.idle ? " (idle)" : ""),
      ...group.frames.map((frame) => `  ${frame.file}:${frame.line} in ${frame.function}`),
    ].join("\n")
  );
  return [...stacks, ...notes].join("\n\n");
}

/** @type {import("./job_panels.js").Panel} */
export function stacksPanel(job, signal) {
  const area = h("div", { class: "stack" });
  /** The server does not keep a take that finds only idle helpers. @type {Stacks | null} */
  let taken = null;
  async function take() {
    taken = await get(`jobs/${job().id}/stacks`);
    refresh();
  }
  const refresh = keepFresh({
    area,
    signal,
    seconds: 3,
    load: () => get(`jobs/${job().id}/stacks`, { kept: true }),
    draw(/** @type {Stacks} */ kept) {
      const stacks = taken && (taken.taken_at ?? "") >= (kept.taken_at ?? "") ? taken : kept;
      const age = stacks.taken_at && muted(`Attempt ${stacks.attempt}, `, when(stacks.taken_at));
      const text = stacksAsText(stacks, job());
      const now = job().state === "running" && action("Take stacks now", take);
      show(
        area,
        (age || now) && h("div", { class: "toolbar" }, now, age),
        placesByRank(stacks, job()),
        text && h("pre", { class: "terminal", tabindex: 0 }, text),
        !age && empty("No stacks", "They are taken at a hang, at a time limit, and on request."),
      );
    },
  });
  return [area];
}

// Who reserved how much GPU and CPU time, and how much of it they used.
//
// Time that nobody measured is neither used nor idle, and is never drawn as either.

import { address, remember, setTitle } from "./address.js";
import { get, now } from "./api.js";
import { h, show } from "./dom.js";
import { number } from "./format.js";
import { keepFresh } from "./live.js";
import { bar, card, choices, empty, keyed, muted, table } from "./widgets.js";

/**
 * @typedef {{owner?: string, queue?: string, share_key?: string | null, jobs: number,
 *   cpu_hours: number, cpu_hours_used: number | null, cpu_hours_unmeasured: number,
 *   gpu_hours: number, gpu_hours_used: number | null, gpu_hours_idle: number | null,
 *   gpu_hours_unmeasured: number}} Group
 * @typedef {"used" | "idle" | "unmeasured"} Part
 * @typedef {{group: Group, reserved: number} & Record<Part, number | null>} Hours
 */

/** @type {Record<string, string>} */
const GROUPINGS = { owner: "Owner", queue: "Queue", share_key: "Share key" };
const PERIODS = { "24h": "24h", "7d": "7d", "30d": "30d", "365d": "365d", all: "All time" };
/** @type {Record<string, number>} */
const DAYS = { "24h": 1, "7d": 7, "30d": 30, "365d": 365 };
/** @type {{part: Part, name: string, colour: string}[]} */
const PARTS = [
  { part: "used", name: "Used", colour: "teal" },
  { part: "idle", name: "Idle", colour: "amber" },
  { part: "unmeasured", name: "Unmeasured", colour: "hatched" },
];

/** @param {Group} group @returns {Hours} */
function gpuHours(group) {
  const { gpu_hours: reserved, gpu_hours_used: used, gpu_hours_idle: idle } = group;
  return { group, reserved, used, idle, unmeasured: group.gpu_hours_unmeasured };
}

/**
 * It has no idle time: one job's use beyond its reservation would hide another's idleness.
 * @param {Group} group @returns {Hours}
 */
function cpuHours(group) {
  const { cpu_hours: reserved, cpu_hours_used: used, cpu_hours_unmeasured: unmeasured } = group;
  return { group, reserved, used, idle: null, unmeasured };
}

/** @param {number} amount */
function hours(amount) {
  if (amount > 0 && amount < 0.01) return "<0.01";
  return number(Number(amount.toFixed(2)));
}

/** @param {number | null} amount @param {number} reserved */
function share(amount, reserved) {
  if (amount === null) return muted("unknown");
  const percent = reserved > 0 && muted(`${Math.round(100 * amount / reserved)}%`);
  return h("span", { class: "share" }, hours(amount), " ", percent);
}

/** @param {Group} group */
function whose({ owner, queue, share_key }) {
  const name = owner ?? queue ?? "";
  const href = `#/jobs?${owner === undefined ? "queue" : "owner"}=${encodeURIComponent(name)}`;
  const key = share_key !== undefined && [" ", share_key ?? muted("no key")];
  return [h("a", { href }, name), key];
}

/** @param {string} title @param {string} by @param {Hours[]} rows @param {typeof PARTS} parts */
function hoursCard(title, by, rows, parts) {
  const most = rows.reduce((most, row) => Math.max(most, row.reserved, row.used ?? 0), 0);
  /** @param {Hours} row */
  const picture = (row) => {
    const pieces = parts.map(({ part, name, colour }) => (
      { amount: row[part] ?? 0, colour, title: name }
    ));
    const whole = Math.max(row.reserved, pieces.reduce((sum, { amount }) => sum + amount, 0));
    return h("div", { style: `width: ${Math.min(100 * whole / most, 100)}%` }, bar(pieces, whole));
  };
  /** @type {import("./widgets.js").Column<Hours>[]} */
  const shares = parts.map((
    { part, name },
  ) => [name, (row) => share(row[part], row.reserved), "number"]);
  return card(
    title,
    h("div", { class: "legend wide" }, parts.map(({ name, colour }) => keyed(colour, name))),
    table(rows.toSorted((a, b) => b.reserved - a.reserved), [
      [GROUPINGS[by], (row) => whose(row.group), "whose"],
      ["Jobs", (row) => number(row.group.jobs), "number wide"],
      ["Reserved", (row) => hours(row.reserved), "number"],
      ...shares,
      ["", picture, "picture wide"],
    ]),
  );
}

/** @param {Group[]} groups @param {string} by */
function report(groups, by) {
  if (groups.length === 0) {
    return h("section", { class: "card" }, empty("No job held room in this period"));
  }
  const gpus = groups.map(gpuHours).filter(({ reserved }) => reserved > 0);
  return [
    gpus.length > 0 && hoursCard("GPU hours", by, gpus, PARTS),
    hoursCard("CPU hours", by, groups.map(cpuHours), PARTS.filter(({ part }) => part !== "idle")),
    h(
      "p",
      { class: "muted small" },
      "Percentages are of the reserved time. Unmeasured time may have been busy or idle, " +
        "so where there is any, used and idle time are lower bounds.",
    ),
  ];
}

/** @param {AbortSignal} signal */
export function usagePage(signal) {
  setTitle("Usage");
  const [controls, area] = [
    h("div", { class: "toolbar" }),
    h("div", { class: "stack stacked usage" }),
  ];
  /** @param {string} key @param {object} options @param {string} usual */
  const setting = (key, options, usual) =>
    Object.keys(options).find((value) => value === address().query[key]) ?? usual;
  const by = () => setting("by", GROUPINGS, "owner"), last = () => setting("last", PERIODS, "30d");
  /** @param {string} key */
  const choose = (key) => (/** @type {string} */ value) => {
    remember({ [key]: value });
    refresh();
  };
  const refresh = keepFresh({
    area,
    signal,
    seconds: 30,
    load() {
      const days = DAYS[last()];
      const since = days ? new Date(now() - days * 86_400_000).toISOString() : null;
      return get("usage", { by: by(), since });
    },
    // The buttons change with the figures, so that they never name another period's.
    draw({ usage }) {
      show(area, report(usage, by()));
      show(
        controls,
        choices("Group by", GROUPINGS, by(), choose("by")),
        choices("Period", PERIODS, last(), choose("last")),
      );
    },
  });
  const heading = h("div", { class: "heading" }, h("h1", {}, "Usage"), controls);
  return h("div", { class: "stack" }, heading, area);
}

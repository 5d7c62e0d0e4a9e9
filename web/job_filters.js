// The filters of the list of jobs. Each one in the address shows in a control, or else as a chip.

import { address } from "./address.js";
import { getFirst } from "./api.js";
import { h, show } from "./dom.js";
import { keepFresh } from "./live.js";
import { choices, jobLink, menu, muted } from "./widgets.js";

/** @typedef {(changes: Record<string, string>) => void} Change */

const STATES = {
  "": "All",
  queued: "Queued",
  "preparing,running,stopping": "Running",
  succeeded: "Succeeded",
  failed: "Failed",
  cancelled: "Cancelled",
};
const FIELDS = { search: "Search names", prefix: "ID", owner: "Owner" };
const MENUS = { queue: "Queue", node: "Node" };
/** The last day counts, so `until` is the midnight after it.
 * @type {Record<string, {label: string, shift: number}>} */
const DATES = { since: { label: "From", shift: 0 }, until: { label: "To", shift: 1 } };

/** What to ask the server. Whoever names a job, node, parent or warning wants trials too. */
export function jobQuery() {
  const { query } = address();
  const trials = String(Boolean(query.prefix || query.node || query.parent || query.warning));
  return /** @type {Record<string, string>} */ ({ trials, ...query });
}

/** A local midnight, `shift` days on. @param {string} day @param {number} shift */
function midnight(day, shift) {
  const time = new Date(`${day}T00:00`);
  time.setDate(time.getDate() + shift);
  return time.toJSON() ?? "";
}

/** The reverse; empty for any other time. @param {string} text @param {number} shift */
function dayOf(text, shift) {
  const time = new Date(text);
  time.setDate(time.getDate() - shift);
  const day = new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toJSON()?.slice(0, 10);
  return day && midnight(day, shift) === text ? day : "";
}

/** @param {string} key @param {string} value */
function hasControl(key, value) {
  if (key === "state") return Object.hasOwn(STATES, value);
  if (key === "trials") return ["true", "false"].includes(value);
  if (Object.hasOwn(DATES, key)) return Boolean(dayOf(value, DATES[key].shift));
  return [...Object.keys(FIELDS), ...Object.keys(MENUS), "cursor"].includes(key);
}

/** @param {Change} change */
function chips(change) {
  const { query } = address();
  const buttons = Object.entries(query).filter((pair) => !hasControl(...pair)).map(
    ([key, value]) => {
      const text = `${key}: ${value}`, onclick = () => change({ [key]: "" });
      return h("button", { "aria-label": `Remove ${text}`, onclick }, `${text} ✕`);
    },
  );
  return [buttons, query.parent && muted("Children of ", jobLink(query.parent))];
}

/** @param {Change} change @param {AbortSignal} signal */
function menus(change, signal) {
  return Object.entries(MENUS).map(([key, label]) => {
    const area = h("div", {});
    /** @param {{items: {name: string}[]}} list */
    function draw({ items }) {
      const chosen = address().query[key] ?? "";
      const names = new Set(["", ...items.map(({ name }) => name), chosen]);
      show(area, menu(label, [...names], chosen, (name) => change({ [key]: name })));
    }
    draw({ items: [] });
    keepFresh({ area, signal, seconds: 60, load: () => getFirst(`${key}s`, 1000), draw });
    return area;
  });
}

/** @param {Change} change */
function fields(change) {
  return Object.entries(FIELDS).map(([key, label]) => {
    const names = { placeholder: label, "aria-label": label, spellcheck: "false" };
    const input = h("input", { type: "search", value: address().query[key], ...names });
    input.oninput = () => change({ [key]: input.value.trim() });
    return input;
  });
}

/** @param {Change} change */
function dates(change) {
  return Object.entries(DATES).map(([key, { label, shift }]) => {
    const value = dayOf(address().query[key], shift);
    const input = h("input", { type: "date", value, max: "9998-12-31" });
    // A year passes through 0002 and 0020 as it is typed.
    input.onchange = () =>
      change({ [key]: input.value < "1970" ? "" : midnight(input.value, shift) });
    return h("label", { class: "date" }, label, input);
  });
}

/** @param {Change} onChange Changes the address. @param {AbortSignal} signal */
export function jobFilters(onChange, signal) {
  const [states, others] = [h("div", { class: "scroll" }), h("div", { class: "toolbar chips" })];
  const trials = h("input", { type: "checkbox" });
  trials.onchange = () => change({ trials: String(trials.checked) });
  /** @type {Change} */
  function change(changes) {
    onChange(changes);
    draw();
  }
  function draw() {
    const query = jobQuery();
    show(states, choices("State", STATES, query.state ?? "", (state) => change({ state })));
    show(others, ...chips(change));
    others.hidden = !others.hasChildNodes();
    trials.checked = query.trials === "true";
  }
  draw();
  const controls = [fields(change), dates(change), menus(change, signal)];
  const row = h("div", { class: "filters" }, controls, h("label", {}, trials, "Show trials"));
  return { states, rows: [row, others] };
}

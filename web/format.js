// Numbers, times and the API's words, as people read them.

import { now } from "./api.js";
import { digitsOf } from "./exact_json.js";
/** @import { Job, Resources } from "./types.js" */

/** @param {number} value */
export function number(value) {
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-4 || size >= 1e12)) {
    return Number(value.toPrecision(3)).toExponential();
  }
  const digits = size < 1000 ? { maximumSignificantDigits: 4 } : { maximumFractionDigits: 0 };
  return value.toLocaleString("en", digits);
}

/** @param {number} count @param {string} noun */
export function plural(count, noun) {
  return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} bytes */
export function size(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), units.length - 1);
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${units[power]}`;
}

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 1) return `${Math.max(Math.round(seconds * 1000), 0)}ms`;
  if (seconds < 10) return `${Number(seconds.toFixed(1))}s`;
  /** @type {[string, number][]} */
  const units = [["d", 86400], ["h", 3600], ["m", 60], ["s", 1]];
  const first = units.findIndex(([, length]) => seconds >= length);
  const [[unit, length], smaller] = units.slice(first);
  const rest = smaller && Math.floor(seconds % length / smaller[1]);
  return `${Math.floor(seconds / length)}${unit}${rest ? ` ${rest}${smaller[0]}` : ""}`;
}

/** @param {string} start @param {string | null} end By default, now. */
export function secondsBetween(start, end = null) {
  return ((end ? Date.parse(end) : now()) - Date.parse(start)) / 1000;
}

/** @param {string} time */
export function relative(time) {
  const seconds = secondsBetween(time);
  if (Math.abs(seconds) < 10) return "just now";
  const [span] = duration(Math.abs(seconds)).split(" ");
  return seconds > 0 ? `${span} ago` : `in ${span}`;
}

/** "out_of_memory" as "Out of memory". @param {string} code */
export function words(code) {
  const text = code.replaceAll("_", " ").replace(/\b[cg]pu\b/, (unit) => unit.toUpperCase());
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** @param {Pick<Resources, "cpus" | "gpus" | "memory"> & Partial<Resources>} resources */
export function needs({ cpus, gpus, memory, gpu_model, custom = {} }, nodes = 1) {
  const each = [
    gpus && plural(gpus, gpu_model ? `${gpu_model} GPU` : "GPU"),
    plural(cpus, "CPU"),
    memory && size(memory),
    ...Object.entries(custom).map(([name, amount]) => `${number(amount)} ${name}`),
  ].filter(Boolean).join(", ");
  return nodes > 1 ? `${nodes} nodes × ${each}` : each;
}

/** @param {Job} job */
export function command(job) {
  return commandLine(job.spec.entrypoint);
}

/** @param {string | string[]} entrypoint */
export function commandLine(entrypoint) {
  if (typeof entrypoint === "string") return entrypoint;
  /** @param {string} word */
  const quote = (word) =>
    /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
  return entrypoint.map(quote).join(" ");
}

/** A trial's parameters. @param {Pick<Job, "params">} job */
export function settings({ params = {} }) {
  return Object.entries(params).map((pair) => pair.join("=")).join(", ");
}

/** @param {string} text @param {number} length */
export function shorten(text, length) {
  return text.length > length ? `${text.slice(0, length - 1)}…` : text;
}

/** @param {Job} job */
export function title(job) {
  if (job.name) return job.name;
  const text = settings(job) || command(job).trim();
  const brief = shorten(text, 80);
  return job.index === undefined ? brief : `Trial ${job.index}: ${brief}`;
}

/** @param {Job} job */
export function runTime(job) {
  const end = job.attempt_finished_at ?? job.finished_at;
  return job.started_at && duration(secondsBetween(job.started_at, end));
}

/** Any JSON, on one line. Only a fraction is rounded. @param {unknown} value */
export function plain(value) {
  const digits = digitsOf(value), rounded = Number(digits);
  if (digits && !/[.e]/i.test(digits)) return digits;
  if (digits) return Number.isInteger(rounded) ? String(rounded) : number(rounded);
  return typeof value === "string" ? value : JSON.stringify(value) ?? "";
}

/** A result's or a progress's keys; a bare value goes by the given name.
 * @param {unknown} value @param {string} name @returns {[string, unknown][]} */
export function fields(value, name) {
  if (value === null) return [];
  return hasKeys(value) ? Object.entries(value) : [[name, value]];
}

/** @param {unknown} value @returns {value is object} */
export function hasKeys(value) {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !digitsOf(value);
}

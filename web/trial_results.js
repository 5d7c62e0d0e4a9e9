// Trials' results as columns: their keys, however nested, and digits enough to tell values apart.

import { digitsOf } from "./exact_json.js";
import { hasKeys, plain } from "./format.js";

/** What a result that is no object goes by, as a column and as a `sort`. */
export const BARE = "result";
const DEEPEST = 5;

/** @param {unknown} value @param {string[]} path @returns {[string, unknown][]} */
function leaves(value, path) {
  if (!hasKeys(value) || path.length >= DEEPEST) return [[path.join("."), value]];
  return Object.entries(value).flatMap(([key, inner]) => leaves(inner, [...path, key]));
}

/** By paths with dots, which the server sorts by. @param {unknown} result */
export function resultsOf(result) {
  if (result === null) return new Map();
  return new Map(hasKeys(result) ? leaves(result, []) : [[BARE, result]]);
}

/**
 * A format with the fewest digits at which these values all look different.
 * @param {unknown[]} values @returns {(value: unknown) => string}
 */
export function distinguishing(values) {
  const numbers = values.filter(digitsOf), written = new Set(numbers.map(digitsOf));
  const doubles = new Set([...written].map(Number));
  /** @param {number} digits @returns {(value: unknown) => string} */
  const rounding = (digits) => (value) => {
    const text = digitsOf(value);
    return text && /[.e]/i.test(text) ? Number(text).toPrecision(digits) : plain(value);
  };
  const formats = [plain, ...Array.from({ length: 13 }, (_, i) => rounding(i + 5))];
  const enough = formats.find((format) => new Set(numbers.map(format)).size >= doubles.size);
  return enough ?? ((value) => digitsOf(value) ?? plain(value));
}

/** The order of bare results, which the server cannot give: numbers, then text, then the rest.
 * @param {boolean} greatestFirst @returns {(a: {result: unknown}, b: {result: unknown}) => number} */
export function byBareResult(greatestFirst) {
  /** @param {unknown} value */
  const kind = (value) => digitsOf(value) ? 0 : value === null || hasKeys(value) ? 2 : 1;
  return ({ result: a }, { result: b }) => {
    if (kind(a) !== kind(b) || kind(a) === 2) return kind(a) - kind(b);
    const order = Number(digitsOf(a)) - Number(digitsOf(b)) ||
      plain(a).localeCompare(plain(b), "en", { numeric: true });
    return greatestFirst ? -order : order;
  };
}

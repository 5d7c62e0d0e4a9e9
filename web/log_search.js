// Searches a whole log. It passes through piece by piece, and only the hits and their
// surroundings stay, so its length does not matter.

import { LogReader } from "./log_reader.js";
/** @import { Line } from "./terminal.js" */
/** @import { Choice, Piece } from "./log_reader.js" */

/** @typedef {{line: Line, around: Line[]}} Hit */

/** The lines kept on each side of a hit. Progress bars may also still rewrite so many. */
const CONTEXT = 50;
/** Of more hits than twice this, the first and the last so many are kept. */
export const HITS_AT_EACH_END = 250;

/** @template T @param {T[]} items */
function bothEnds(items) {
  return items.toSpliced(HITS_AT_EACH_END, items.length - 2 * HITS_AT_EACH_END);
}

export class LogSearch {
  /** @type {Hit[]} */
  hits = [];
  count = 0;
  /** The hits in the lines before number `next`, which no longer change.
   * @type {{hits: Hit[], count: number, next: number}} */
  #settled = { hits: [], count: 0, next: 1 };

  /** @param {string} id @param {Choice} choice @param {string} text Not empty. */
  constructor(id, choice, text) {
    this.reader = new LogReader(id, choice, { isWhole: true });
    this.text = text;
    this.pattern = new RegExp(text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "gi");
  }

  /** How many lines it has read. */
  get lineCount() {
    const { lines } = this.reader.terminal, last = lines[lines.length - 1];
    return last.number - (last.text ? 0 : 1);
  }

  /** @param {Piece} piece */
  add(piece) {
    this.reader.add(piece);
    const { terminal } = this.reader, first = terminal.lines[0].number;
    const start = this.#settled.next - first, length = this.lineCount - first + 1;
    const end = Math.max(length - CONTEXT, start);
    this.#settled = { ...this.#settledWith(start, end, length), next: first + end };
    Object.assign(this, this.#settledWith(end, length, length));
    terminal.trim(terminal.lines.length - end + CONTEXT, Infinity);
  }

  /** Adds the hits among some of the terminal's lines.
   * @param {number} start @param {number} end @param {number} length */
  #settledWith(start, end, length) {
    const { lines } = this.reader.terminal, found = [];
    for (let i = start; i < end; i++) if (lines[i].text.search(this.pattern) >= 0) found.push(i);
    const hits = bothEnds(found).map((i) => ({
      line: lines[i],
      around: lines.slice(Math.max(i - CONTEXT, 0), Math.min(i + CONTEXT + 1, length)),
    }));
    return {
      // A copy, because a part of a string keeps the whole piece in memory.
      hits: bothEnds([...this.#settled.hits, ...structuredClone(hits)]),
      count: this.#settled.count + found.length,
    };
  }
}

// Reads one log, piece after piece, into a terminal.

import { noAnswer, request } from "./api.js";
import { Terminal } from "./terminal.js";

const MOST_LINES = 100_000;
/** As much as the server gives for `tail`. */
const MOST_BYTES = 8 << 20;
/** Small enough to take in without freezing the page. */
const SEARCH_BYTES = 1 << 20;

/**
 * @typedef {{stream: string, attempt: number, rank: number}} Choice
 * @typedef {{headers: Headers, bytes: ArrayBuffer}} Piece
 */

export class LogReader {
  terminal = new Terminal();
  isComplete = false;
  /** The terminal lacks the log's start. */
  isCut = false;
  /** It has read all that is written so far. */
  isCaughtUp = false;
  /** How many bytes the server no longer has. */
  dropped = 0;
  /** @type {number | null} */
  #offset = null;
  #decoder = new TextDecoder();
  #isWhole;
  #limit;
  #wasShort = false;

  /** One that `isWhole` begins at the start, and leaves it to its user to trim the terminal.
   * @param {string} id @param {Choice} choice */
  constructor(id, choice, { isWhole = false } = {}) {
    this.path = `jobs/${id}/logs`;
    this.choice = choice;
    this.#isWhole = isWhole;
    this.#limit = isWhole ? SEARCH_BYTES : MOST_BYTES;
    if (isWhole) this.#offset = 0;
  }

  /** Gives what `add` takes. They are apart because an overtaken reply must change nothing. */
  async fetch() {
    if (this.isComplete) return null;
    const range = this.#offset === null
      ? { tail: MOST_LINES }
      : { offset: this.#offset, limit: this.#limit };
    const reply = await request(this.path, { ...this.choice, ...range });
    return { headers: reply.headers, bytes: await reply.arrayBuffer().catch(noAnswer) };
  }

  /** @param {Piece} piece */
  add({ headers, bytes }) {
    const start = Number(headers.get("X-Start-Offset"));
    const skipped = start - (this.#offset ?? start), isShort = bytes.byteLength < this.#limit;
    if (this.#offset === null) {
      this.isCut = start > 0;
    } else if (skipped > 0) {
      this.dropped += skipped;
      this.terminal.write(`\n[jobsubmit: ${skipped} bytes were dropped here]\n`);
    }
    this.#offset = Number(headers.get("X-Next-Offset"));
    this.isComplete = headers.get("X-Log-Complete") === "true";
    this.terminal.write(this.#decoder.decode(bytes, { stream: !this.isComplete }));
    // A read also ends short at a gap, which only the next one shows.
    this.isCaughtUp = this.isComplete || (isShort && this.#wasShort && skipped <= 0);
    this.#wasShort = isShort;
    if (!this.#isWhole && this.terminal.trim(MOST_LINES + 1, MOST_BYTES)) this.isCut = true;
  }
}

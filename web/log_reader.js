// Reads one log, piece after piece, into a terminal.

import { request } from "./api.js";
import { Terminal } from "./terminal.js";

const MOST_LINES = 100_000;
/** As much as the server gives for `tail`. */
const MOST_BYTES = 8 << 20;

export class LogReader {
  terminal = new Terminal();
  isComplete = false;
  /** The terminal lacks the log's start. */
  isCut = false;
  /** @type {number | null} */
  #offset = null;
  #decoder = new TextDecoder();

  /** @param {string} id @param {{stream: string, attempt: number, rank: number}} choice */
  constructor(id, choice) {
    this.path = `jobs/${id}/logs`;
    this.choice = choice;
  }

  /** Gives what `add` takes. They are apart because an overtaken reply must change nothing. */
  async fetch() {
    if (this.isComplete) return null;
    const range = this.#offset === null
      ? { tail: MOST_LINES }
      : { offset: this.#offset, limit: MOST_BYTES };
    const reply = await request(this.path, { ...this.choice, ...range });
    return { headers: reply.headers, bytes: await reply.arrayBuffer() };
  }

  /** @param {{headers: Headers, bytes: ArrayBuffer}} piece */
  add({ headers, bytes }) {
    const start = Number(headers.get("X-Start-Offset"));
    if (this.#offset === null) {
      this.isCut = start > 0;
    } else if (start > this.#offset) {
      this.terminal.write(`\n[jobsubmit: ${start - this.#offset} bytes were dropped here]\n`);
    }
    this.#offset = Number(headers.get("X-Next-Offset"));
    this.isComplete = headers.get("X-Log-Complete") === "true";
    this.terminal.write(this.#decoder.decode(bytes, { stream: !this.isComplete }));
    if (this.terminal.trim(MOST_LINES + 1, MOST_BYTES)) this.isCut = true;
  }
}

// Turns a program's output into lines of styled text, as a terminal would: colours, and the
// carriage returns and cursor movements that progress bars use. Other escapes are dropped.
// deno-lint-ignore-file no-control-regex

import { h } from "./dom.js";
import { legible, paletteColour } from "./terminal_colours.js";

/**
 * @typedef {{colour?: string, background?: string, bold?: boolean, faint?: boolean,
 *   italic?: boolean, underline?: boolean}} Style
 * @typedef {{text: string, style: Style}} Run
 * @typedef {{number: number, runs: Run[], text: string}} Line A change makes a new one.
 */

/** A longer line goes on in the next, so that no line is costly to redraw. */
const LONGEST_LINE = 10_000;
const WIDEST_JUMP = 200;
const TOKENS = new RegExp(
  [
    /([^\0-\x08\n-\x1f\x7f]+)/, // Printable text.
    /\x1b\[([0-?]*)[ -/]*([@-~])/, // A command, after its parameters.
    /\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)/, // A title or a link.
    /\x1b[ -/]*[0-~]/, // Any other escape.
    /[^]/, // A control character.
  ].map(({ source }) => source).join("|"),
  "g",
);
const UNFINISHED_ESCAPE = /\x1b(?:\[[ -?]{0,64}|\][^\x07\x1b\n]{0,2048}\x1b?|[ -/]?)$/;

/** @type {Record<number, Style>} */
const SWITCHES = {
  1: { bold: true },
  2: { faint: true },
  3: { italic: true },
  4: { underline: true },
  22: { bold: false, faint: false },
  23: { italic: false },
  24: { underline: false },
  39: { colour: "" },
  49: { background: "" },
};

/** @param {Style} old @param {number[]} codes */
function restyle(old, codes) {
  let style = { ...old };
  while (codes.length > 0) {
    const [code] = codes.splice(0, 1), tens = Math.floor(code / 10), unit = code % 10;
    const layer = tens === 3 || tens === 9
      ? "colour"
      : tens === 4 || tens === 10
      ? "background"
      : "";
    if (code === 0) style = {};
    else if (SWITCHES[code]) Object.assign(style, SWITCHES[code]);
    else if (layer && unit < 8) style[layer] = paletteColour(unit);
    else if (layer && codes.shift() === 5) style[layer] = paletteColour(codes.shift() ?? 0);
    else if (layer) style[layer] = `rgb(${codes.splice(0, 3)})`;
  }
  return style;
}

/** @param {Run[]} runs @param {number} start */
function slice(runs, start, end = Infinity) {
  let at = 0;
  return runs.flatMap(({ text, style }) => {
    const part = text.slice(Math.max(start - at, 0), Math.max(end - at, 0));
    at += text.length;
    return part ? [{ text: part, style }] : [];
  });
}

export class Terminal {
  /** @type {Line[]} */
  lines = [{ number: 1, runs: [], text: "" }];
  #row = 0;
  #column = 0;
  /** @type {Style} */
  #style = {};
  #pending = "";

  /** @param {string} chunk It may end anywhere, even inside an escape. */
  write(chunk) {
    const text = this.#pending + chunk;
    this.#pending = text.slice(-4096).match(UNFINISHED_ESCAPE)?.[0] ?? "";
    const whole = text.slice(0, text.length - this.#pending.length);
    for (const [token, printable, parameters, command] of whole.matchAll(TOKENS)) {
      if (printable) this.#printWrapped(printable);
      else if (command) this.#obey(command, parameters.split(/[;:]/).map((n) => Number(n) || 0));
      else if (token === "\n") this.#newLine();
      else if (token === "\r") this.#column = 0;
      else if (token === "\b") this.#column = Math.max(this.#column - 1, 0);
    }
  }

  /** Forgets the oldest lines beyond these bounds, and tells whether there were any.
   * @param {number} lines @param {number} characters */
  trim(lines, characters) {
    let first = this.lines.length, room = characters;
    while (first > 0 && this.lines.length - first < lines && room > 0) {
      room -= this.lines[--first].text.length;
    }
    this.lines.splice(0, first);
    this.#row = Math.max(this.#row - first, 0);
    return first > 0;
  }

  #newLine() {
    const number = this.lines[this.#row].number + 1;
    this.lines[++this.#row] ??= { number, runs: [], text: "" };
    this.#column = 0;
  }

  /** @param {Run[]} runs */
  #setRuns(runs, text = runs.map((run) => run.text).join("")) {
    this.lines[this.#row] = { number: this.lines[this.#row].number, runs, text };
  }

  /** @param {string} text */
  #printWrapped(text) {
    for (let at = 0; at < text.length;) {
      if (this.#column >= LONGEST_LINE) this.#newLine();
      const part = text.slice(at, at + LONGEST_LINE - this.#column);
      this.#print(part);
      at += part.length;
    }
  }

  /** @param {string} text */
  #print(text) {
    const { runs, text: old } = this.lines[this.#row], start = this.#column;
    const run = { text: text.padStart(text.length + start - old.length), style: this.#style };
    this.#column += text.length;
    if (start >= old.length) {
      runs.push(run);
      this.#setRuns(runs, old + run.text);
    } else {
      this.#setRuns([...slice(runs, 0, start), run, ...slice(runs, this.#column)]);
    }
  }

  /** @param {string} command @param {number[]} codes */
  #obey(command, codes) {
    const count = codes[0] || 1, { runs } = this.lines[this.#row];
    if (command === "m") this.#style = restyle(this.#style, codes);
    if (command === "K") this.#setRuns(codes[0] ? [] : slice(runs, 0, this.#column));
    if ("AF".includes(command)) this.#row = Math.max(this.#row - count, 0);
    if ("BE".includes(command)) this.#row = Math.min(this.#row + count, this.lines.length - 1);
    if ("EF".includes(command)) this.#column = 0;
    if (command === "G") this.#column = Math.min(count - 1, WIDEST_JUMP);
    if (command === "C") this.#column += Math.min(count, WIDEST_JUMP);
    if (command === "D") this.#column = Math.max(this.#column - count, 0);
  }
}

/** A line of the dashboard's own among a log's. @param {number} number @param {string} message */
export function note(number, message) {
  const text = `[jobsubmit: ${message}]`;
  return { number, text, runs: [{ text, style: { colour: paletteColour(3) } }] };
}

/** @param {Run} run */
function renderRun({ text, style: { colour, background, bold, faint, italic, underline } }) {
  const style = [
    ...legible(colour, background),
    bold && "font-weight: 700",
    faint && "opacity: 0.7",
    italic && "font-style: italic",
    underline && "text-decoration: underline",
  ].filter(Boolean).join(";");
  return style ? h("span", { style }, text) : text;
}

/** @param {Line} line @param {RegExp | null} marked A global pattern that is never empty. */
export function renderLine({ runs, text }, marked = null) {
  const parts = [];
  let at = 0;
  for (const { 0: found, index } of marked ? text.matchAll(marked) : []) {
    parts.push(...slice(runs, at, index).map(renderRun), h("mark", {}, found));
    at = index + found.length;
  }
  return h("div", {}, parts, slice(runs, at).map(renderRun));
}

/** @param {string} text */
export function renderText(text) {
  const terminal = new Terminal();
  terminal.write(text);
  return terminal.lines.map((line) => renderLine(line));
}

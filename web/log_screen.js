// Shows a stretch of a log's lines, and says at each end what lies beyond it.

import { h, place } from "./dom.js";
import { plural } from "./format.js";
import { note, renderLine } from "./terminal.js";
import { button } from "./widgets.js";
/** @import { Line } from "./terminal.js" */

const LINES_AT_ONCE = 1000;
/** While the reader is further up, a busy log must not grow the page without bound. */
const MOST_LINES_BEHIND = 5000;

/** @param {string} label @param {Node[]} children */
export function terminalRegion(label, ...children) {
  const attributes = { class: "terminal log", tabindex: 0, role: "region", "aria-label": label };
  return h("div", attributes, children);
}

/** It stays at the end unless the reader has scrolled away. */
export class Screen {
  #lines = h("div", { class: "lines" });
  #cut = h("p", { class: "gap" }, "Earlier lines are not held here. Search or download them.");
  #earlier = button("Show earlier lines", () => this.#showEarlier());
  #ahead = h("span", {});
  #later = h(
    "p",
    { class: "gap" },
    this.#ahead,
    button("Show later lines", () => this.#showLater()),
    button("Go to the end", () => this.#showEnd()),
  );
  element = terminalRegion("Log", this.#cut, this.#earlier, this.#lines, this.#later);
  /** What the terminal holds, numbered without a gap. @type {Line[]} */
  #all = [];
  /** What is in the page, which the terminal may have forgotten since. @type {Line[]} */
  #shown = [];
  /** @type {WeakMap<Line, Node>} */
  #drawn = new WeakMap();
  #isCut = false;

  reset() {
    this.#shown = [];
  }

  /** Gives the number of lines. @param {Line[]} lines @param {boolean} isCut */
  update(lines, isCut) {
    const { scrollHeight, scrollTop, clientHeight } = this.element;
    const isAtEnd = this.#later.hidden && scrollHeight - scrollTop - clientHeight < 30;
    this.#all = lines.slice(0, lines.at(-1)?.text ? lines.length : -1);
    this.#isCut = isCut;
    this.element.hidden = this.#all.length === 0;
    if (isAtEnd || this.#shown.length === 0 || this.#all.length === 0) this.#showEnd();
    else this.#extend(MOST_LINES_BEHIND - this.#shown.length);
    return this.#all.length;
  }

  /** Negative if the terminal has forgotten it. @param {Line} line */
  #indexOf(line) {
    return line.number - this.#all[0].number;
  }

  /** The index of the first line after those shown. */
  #next() {
    return this.#indexOf(this.#shown[this.#shown.length - 1]) + 1;
  }

  /** Brings the shown lines up to date, and adds later ones. @param {number} count */
  #extend(count) {
    const next = this.#next(), start = Math.max(next, 0);
    const shown = this.#shown.flatMap((line) => {
      const index = this.#indexOf(line);
      return index < 0 ? line : this.#all[index] ?? [];
    });
    if (count > 0 && next < 0) {
      const text = `${plural(-next, "line")} went by here; search or download them`;
      shown.push(note(this.#all[0].number - 1, text));
    }
    this.#draw(shown.concat(this.#all.slice(start, start + Math.max(count, 0))));
  }

  /** @param {Line[]} shown */
  #draw(shown) {
    this.#shown = shown;
    const before = shown.length && this.#indexOf(shown[0]);
    const after = shown.length && this.#all.length - this.#next();
    this.#earlier.hidden = before <= 0;
    this.#cut.hidden = before > 0 || !this.#isCut;
    this.#later.hidden = after <= 0;
    this.#ahead.textContent = plural(after, "later line");
    place(
      this.#lines,
      shown.map((line) => {
        const node = this.#drawn.get(line) ?? renderLine(line);
        this.#drawn.set(line, node);
        return node;
      }),
    );
  }

  #showEnd() {
    this.#draw(this.#all.slice(-LINES_AT_ONCE));
    this.element.scrollTop = this.element.scrollHeight;
  }

  #showLater() {
    const top = this.element.scrollTop;
    this.#extend(LINES_AT_ONCE);
    this.element.scrollTop = top;
  }

  #showEarlier() {
    const below = this.element.scrollHeight - this.element.scrollTop;
    const end = this.#indexOf(this.#shown[0]);
    this.#draw(this.#all.slice(Math.max(end - LINES_AT_ONCE, 0), end).concat(this.#shown));
    this.element.scrollTop = this.element.scrollHeight - below;
  }
}

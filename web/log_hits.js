// What a search of a log has found: its hits, or one of them among the lines around it.

import { h, show } from "./dom.js";
import { plural } from "./format.js";
import { terminalRegion } from "./log_screen.js";
import { HITS_AT_EACH_END } from "./log_search.js";
import { renderLine } from "./terminal.js";
import { button } from "./widgets.js";
/** @import { Hit, LogSearch } from "./log_search.js" */

/** @param {number} count @param {string} noun */
function leftOut(count, noun) {
  return count > 0 && h("p", { class: "gap" }, `${plural(count, noun)} not shown`);
}

export class Hits {
  #region = terminalRegion("Matches");
  #toolbar = h("div", { class: "toolbar" });
  element = h("div", { class: "stack hits" }, this.#toolbar, this.#region);
  /** @type {LogSearch | null} */
  #search = null;
  /** @type {Hit | null} */
  #open = null;

  /** @param {LogSearch | null} search */
  update(search) {
    if (search !== this.#search) {
      this.#open = null;
      this.#region.scrollTop = 0;
    }
    this.#search = search;
    this.element.hidden = !search?.count;
    this.#toolbar.hidden = !this.#open;
    if (!search) return show(this.#region);
    if (!this.#open) return this.#list(search);
    const { number } = this.#open.line;
    this.#open = search.hits.find(({ line }) => line.number === number) ?? this.#open;
    this.#inContext(search, this.#open);
  }

  /** @param {Hit | null} hit */
  #choose(hit) {
    const number = (hit ?? this.#open)?.line.number;
    this.#open = hit;
    this.update(this.#search);
    const line = this.#region.querySelector(`[data-key="${number}"]`);
    if (!(line instanceof HTMLElement)) return;
    this.#region.scrollTop = line.offsetTop - this.#region.clientHeight / 2;
    if (!this.#toolbar.contains(document.activeElement) || !hit) {
      (line.querySelector("button") ?? this.#region).focus({ preventScroll: true });
    }
  }

  /** @param {LogSearch} search */
  #list({ hits, count, pattern }) {
    const rows = hits.map((hit, i) => {
      const open = { onclick: () => this.#choose(hit), title: "Show the lines around it" };
      const text = [...renderLine(hit.line, pattern).childNodes];
      return [
        i === HITS_AT_EACH_END && leftOut(count - hits.length, "more matching line"),
        h("div", { "data-key": hit.line.number }, h("button", open, text)),
      ];
    });
    show(this.#region, h("div", { class: "lines" }, rows));
  }

  /** @param {LogSearch} search @param {Hit} hit */
  #inContext({ hits, count, pattern, lineCount }, hit) {
    const at = hits.indexOf(hit), { line, around } = hit;
    /** Never across the hits that were left out. @param {string} label @param {number} to */
    const step = (label, to) => {
      const isGap = count > hits.length && Math.max(at, to) === HITS_AT_EACH_END;
      const disabled = at < 0 || isGap || !hits[to];
      return h("button", { disabled, onclick: () => this.#choose(hits[to]) }, label);
    };
    const back = button("All matches", () => this.#choose(null));
    show(this.#toolbar, back, step("Previous match", at - 1), step("Next match", at + 1));
    const lines = around.map((one) => {
      const node = renderLine(one, pattern);
      node.dataset.key = String(one.number);
      if (one.number === line.number) node.ariaCurrent = "true";
      return node;
    });
    show(
      this.#region,
      leftOut(around[0].number - 1, "earlier line"),
      h("div", { class: "lines" }, lines),
      leftOut(lineCount - around[around.length - 1].number, "later line"),
    );
  }
}

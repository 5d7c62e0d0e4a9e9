// The small parts that every page is made of.

import { h } from "./dom.js";
import { relative, words } from "./format.js";
/** @import { Child, Leaf } from "./dom.js" */

/** @param {string} state */
export function badge(state) {
  return h("span", { class: "badge", "data-state": state }, words(state));
}

/** @param {string} id @param {string | null} name */
export function jobLink(id, name = null) {
  return h("a", { href: `#/jobs/${id}`, class: name ? null : "mono" }, name || id.slice(0, 8));
}

/** @param {string} name */
export function nodeLink(name) {
  return h("a", { href: `#/jobs?node=${encodeURIComponent(name)}` }, name);
}

/** @param {string} time */
export function when(time) {
  return h("time", { datetime: time, title: new Date(time).toLocaleString() }, relative(time));
}

/** @param {Child[]} children */
export function muted(...children) {
  return h("span", { class: "muted" }, ...children);
}

/** A sentence of the server's, with its `commands` set as code. @param {string} text */
export function prose(text) {
  return text.split(/`([^`]+)`/).map((part, i) => i % 2 ? h("code", {}, part) : part);
}

/** @param {string} title @param {Leaf[]} lines */
export function empty(title, ...lines) {
  return h("div", { class: "empty" }, h("h2", {}, title), lines.map((line) => h("p", {}, line)));
}

/** @param {string} title @param {Child} aside @param {Child[]} children */
export function card(title, aside, ...children) {
  const head = h("header", {}, h("h2", {}, title), aside);
  return h("section", { class: "card", "data-key": title, "aria-label": title }, head, ...children);
}

/** @param {string} label @param {(event: MouseEvent) => unknown} onclick */
export function button(label, onclick, kind = "") {
  return h("button", { type: "button", class: kind, "data-key": label, onclick }, label);
}

/** Pairs without a value are left out. @param {[string, Child][]} pairs */
export function facts(pairs) {
  return h(
    "dl",
    { class: "facts" },
    pairs.filter(([, value]) => value).map(([name, value]) => [
      h("dt", {}, name),
      h("dd", {}, value),
    ]),
  );
}

/**
 * A row of buttons, of which one is pressed.
 * @param {string} label @param {Record<string, string>} options Their texts, by value.
 * @param {string} chosen @param {(value: string) => void} choose
 */
export function choices(label, options, chosen, choose, kind = "choices") {
  const buttons = Object.entries(options).map(([value, text]) =>
    h("button", { "aria-pressed": String(value === chosen), onclick: () => choose(value) }, text)
  );
  return h("div", { class: kind, role: "group", "aria-label": label }, buttons);
}

/**
 * @param {string} label @param {string[]} options @param {string} chosen
 * @param {(value: string) => void} choose
 */
export function menu(label, options, chosen, choose) {
  /** @param {Event} event */
  const onchange = (event) => choose(/** @type {HTMLSelectElement} */ (event.target).value);
  const items = options.map((value) =>
    h("option", { value, "data-key": value, selected: value === chosen }, value || "any")
  );
  const select = h("select", { onchange, "aria-label": label }, items);
  return h("label", { class: "menu", "data-key": label }, label, select);
}

/**
 * @template Row
 * @typedef {[head: Leaf, cell: (row: Row) => Child, classes?: string]} Column
 */

/**
 * @template Row
 * @param {Row[]} rows @param {Column<Row>[]} columns @param {(row: Row) => string} [key]
 */
export function table(rows, columns, key) {
  const heads = columns.map(([head, , kind]) => h("th", { scope: "col", class: kind }, head));
  const lines = rows.map((row) =>
    h(
      "tr",
      { "data-key": key?.(row) },
      columns.map(([, cell, kind]) => h("td", { class: kind }, cell(row))),
    )
  );
  const whole = h("table", {}, h("thead", {}, h("tr", {}, heads)), h("tbody", {}, lines));
  return h("div", { class: "scroll" }, whole);
}

/**
 * A bar of coloured parts. What they leave of the total stays empty.
 * @param {{amount: number, colour: string, title: string}[]} parts @param {number} total
 */
export function bar(parts, total) {
  const pieces = parts.filter(({ amount }) => amount > 0).map(({ amount, colour, title }) =>
    h("i", { title, style: `width: ${100 * amount / total}%; background: var(--${colour})` })
  );
  return h("div", { class: "bar" }, pieces);
}

/** @param {string} colour @param {Child[]} children */
export function keyed(colour, ...children) {
  const dot = h("i", { class: "dot", style: `background: var(--${colour})` });
  return h("span", { class: "keyed" }, dot, ...children);
}

/**
 * A modal question, which is true if the action was chosen. Without an action it only informs.
 * @param {string} title @param {string} text @param {string} [action]
 * @returns {Promise<boolean>}
 */
export function ask(title, text, action) {
  const buttons = [
    button(action ? "Go back" : "Close", () => dialog.close()),
    action && button(action, () => dialog.close("yes"), "danger"),
  ];
  const content = [h("h2", {}, title), h("p", {}, text), h("footer", {}, buttons)];
  /** @type {HTMLDialogElement} */
  const dialog = h("dialog", { "aria-label": title }, content);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    };
  });
}

/** @type {Set<string>} */
const underWay = new Set();

/**
 * A button that asks something of the server, once at a time, and tells of a failure.
 * @param {string} label @param {() => Promise<unknown>} act
 * @param {() => string} subject Tells apart buttons that have one label.
 */
export function action(label, act, kind = "", subject = () => "") {
  return button(label, async ({ detail: clicks }) => {
    const task = `${label} ${subject()}`;
    // By a double click's second half, another button may be under the pointer.
    if (clicks > 1 || underWay.has(task)) return;
    underWay.add(task);
    document.body.classList.add("busy");
    await act().catch((error) => ask("That did not work", error.message));
    underWay.delete(task);
    document.body.classList.toggle("busy", underWay.size > 0);
  }, kind);
}

// What the pages of datasets and schedules share: a list of things that owners have named, and
// a page for each, at ?owner=OWNER&name=NAME.

import { address, remember, setTitle } from "./address.js";
import { get, getFirst, queryText } from "./api.js";
import { h, show } from "./dom.js";
import { number } from "./format.js";
import { keepFresh } from "./live.js";
import { button, empty, muted } from "./widgets.js";
/** @import { Child } from "./dom.js" */

const AT_ONCE = 1000;

/** @typedef {{owner: string, name: string}} Named */

/**
 * @template {Named} Item
 * @typedef {object} Catalogue
 * @property {string} path Both the API's and the page's.
 * @property {string} title
 * @property {number} seconds Between refreshes.
 * @property {string} firstCommand Makes the first item.
 * @property {(items: Item[], refresh: () => void) => Child} list
 * @property {(item: Item, refresh: () => void) => Child} details
 */

/** @param {Named} item */
export function fullName({ owner, name }) {
  return `${owner}/${name}`;
}

/** @param {string} path @param {Named} item */
export function namedLink(path, { owner, name }) {
  const href = `#/${path}${queryText({ owner, name })}`;
  return h("a", { href }, muted(`${owner}/`), name);
}

/** @template {Named} Item @param {Catalogue<Item>} catalogue @param {AbortSignal} signal */
function listPage({ path, title, seconds, firstCommand, list }, signal) {
  setTitle(title);
  const area = h("section", { class: "card", "aria-label": title });
  const label = "Owner or name";
  const names = { placeholder: label, "aria-label": label, spellcheck: "false" };
  const search = h("input", { type: "search", value: address().query.search, ...names });
  let wanted = AT_ONCE;
  /** @type {{items: Item[], more: boolean} | null} */
  let loaded = null;
  function showMore() {
    wanted *= 2;
    refresh();
  }
  function draw() {
    if (!loaded) return;
    const { items, more } = loaded, text = search.value.trim().toLowerCase();
    const found = items.filter((item) => fullName(item).toLowerCase().includes(text))
      .sort((a, b) => fullName(a).localeCompare(fullName(b)));
    const nothing = items.length > 0
      ? empty("Nothing matches")
      : empty(`No ${path} yet`, "Make the first:", h("code", {}, firstCommand));
    const rest = [muted(`Of the oldest ${number(items.length)}`), button("Show more", showMore)];
    show(area, found.length > 0 ? list(found, refresh) : nothing, more && h("footer", {}, rest));
  }
  const refresh = keepFresh({
    area,
    signal,
    seconds,
    load: () => getFirst(path, wanted),
    draw(page) {
      loaded = page;
      draw();
    },
  });
  search.oninput = () => {
    remember({ search: search.value.trim() });
    draw();
  };
  const heading = h("div", { class: "heading" }, h("h1", {}, title), search);
  return h("div", { class: "stack" }, heading, area);
}

/** @template {Named} Item @param {Catalogue<Item>} catalogue @param {AbortSignal} signal */
function itemPage({ path, title, seconds, details }, signal) {
  const { owner, name } = address().query;
  setTitle(name);
  const area = h("div", { class: "stack" });
  const refresh = keepFresh({
    area,
    signal,
    seconds,
    load: () => get(`${path}/${encodeURIComponent(name)}`, { owner }),
    draw: (item) => show(area, details(item, refresh)),
  });
  const back = h("p", {}, h("a", { href: `#/${path}` }, `← All ${title.toLowerCase()}`));
  return h("div", { class: "stack" }, back, area);
}

/** @template {Named} Item @param {Catalogue<Item>} catalogue @param {AbortSignal} signal */
export function cataloguePage(catalogue, signal) {
  return (address().query.name ? itemPage : listPage)(catalogue, signal);
}

// The page and its settings live after the "#", so that any view can be linked to.

import { queryText } from "./api.js";

export function address() {
  const [path, query] = location.hash.slice(1).split(/\?(.*)/);
  return { path: path || "/", query: Object.fromEntries(new URLSearchParams(query)) };
}

/** Changes settings without leaving the page. @param {import("./api.js").Query} changes */
export function remember(changes) {
  const { path, query } = address();
  history.replaceState(history.state, "", `#${path}${queryText({ ...query, ...changes })}`);
}

/** @param {string} title */
export function setTitle(title) {
  document.title = `${title} · jobsubmit`;
}

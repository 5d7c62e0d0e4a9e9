// Keeps a part of a page fresh, and says so when it cannot.
//
// It polls: a browser has six connections to a server for all of its tabs, and streams would use
// them up. A hidden tab asks nothing.

import { ApiError } from "./api.js";
import { h, show } from "./dom.js";
import { empty } from "./widgets.js";

/** @type {Map<AbortSignal, string>} */
const outages = new Map();

/** @param {AbortSignal} signal @param {string | null} message */
function noteOutage(signal, message) {
  if (message) outages.set(signal, message);
  else outages.delete(signal);
  const banner = /** @type {HTMLElement} */ (document.querySelector("#outage"));
  const [first] = outages.values();
  banner.hidden = !first;
  show(banner, first && `${first} What you see may be out of date. Trying again…`);
}

/** @param {Element} area @param {AbortSignal} signal @param {unknown} error */
function report(area, signal, error) {
  const status = error instanceof ApiError ? error.status : 0;
  const message = error instanceof Error ? error.message : String(error);
  if (status === 401) {
    dispatchEvent(new CustomEvent("refused", { detail: message }));
  } else if (status >= 400 && status < 500 && status !== 429) {
    const title = status === 404 ? "Not found" : "The server refused";
    // The link takes the place of advice on which request to make.
    const isUnknownJob = error instanceof ApiError && error.code === "job_not_found";
    const reason = isUnknownJob ? "There is no job with that id." : message;
    show(area, empty(title, reason, h("a", { href: "#/jobs" }, "See all jobs")));
    noteOutage(signal, null);
  } else {
    noteOutage(signal, message);
  }
}

/**
 * Loads and draws now, and again `seconds` after each time, until the signal. Gives a function
 * that does so at once; a reply that this overtakes is dropped.
 * @template T
 * @param {{area: Element, signal: AbortSignal, seconds?: number, load: () => Promise<T>,
 *   draw: (data: T) => void}} job `area` is where a refusal is shown.
 */
export function keepFresh({ area, signal, seconds = 2, load, draw }) {
  let turn = 0, timer = 0;
  async function refresh() {
    clearTimeout(timer);
    if (signal.aborted || (document.hidden && turn > 0)) return;
    const mine = ++turn, start = performance.now();
    area.classList.add("loading");
    const isCurrent = () => mine === turn && !signal.aborted;
    try {
      const data = await load();
      if (!isCurrent()) return;
      draw(data);
      noteOutage(signal, null);
    } catch (error) {
      if (!isCurrent()) return;
      report(area, signal, error);
    }
    area.classList.remove("loading");
    // What is slow for the server is asked less often.
    timer = setTimeout(refresh, Math.max(seconds * 1000, 2 * (performance.now() - start)));
  }
  document.addEventListener("visibilitychange", refresh, { signal });
  signal.addEventListener("abort", () => noteOutage(signal, null));
  refresh();
  return refresh;
}

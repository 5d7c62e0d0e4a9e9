// Keeps a part of a page fresh, and says so when it cannot.
//
// It polls: a browser has six connections to a server for all of its tabs, and streams would use
// them up. A hidden tab asks nothing.

import { ApiError } from "./api.js";
import { h, show } from "./dom.js";
import { empty } from "./widgets.js";

/** A request has much longer to finish, but the reader is told after this. */
const PATIENCE_MS = 5000;
const RETRY_MS = 1000;
const LONGEST_BACKOFF_MS = 10_000;

/** What is wrong with each part of the page that is stale. @type {Map<object, string>} */
const outages = new Map();

/** @param {object} part @param {string | null} message */
function noteOutage(part, message) {
  if (message) outages.set(part, message);
  else outages.delete(part);
  const banner = /** @type {HTMLElement} */ (document.querySelector("#outage"));
  const [first] = outages.values();
  banner.hidden = !first;
  show(banner, first && `${first} What you see may be out of date. Trying again…`);
}

/** A link to a page other than this one. */
function wayBack() {
  return location.hash === "#/jobs"
    ? h("a", { href: "#/" }, "See the cluster")
    : h("a", { href: "#/jobs" }, "See all jobs");
}

/** Gives the banner's text, if trying again may help. @param {Element} area @param {unknown} error */
function report(area, error) {
  const status = error instanceof ApiError ? error.status : 0;
  const message = error instanceof Error ? error.message : String(error);
  if (status === 401) {
    dispatchEvent(new CustomEvent("refused", { detail: message }));
    return null;
  }
  if (status >= 400 && status < 500 && status !== 429) {
    const title = status === 404 ? "Not found" : "The server refused";
    // The link takes the place of advice on which request to make.
    const isUnknownJob = error instanceof ApiError && error.code === "job_not_found";
    show(area, empty(title, isUnknownJob ? "There is no job with that id." : message, wayBack()));
    return null;
  }
  if (!area.hasChildNodes()) show(area, empty("This could not be loaded", message, wayBack()));
  return message;
}

/**
 * Loads and draws now, and again `seconds` after each time, until the signal. Gives a function
 * that does so at once; a reply that this overtakes is dropped.
 * @template T
 * @param {{area: Element, signal: AbortSignal, seconds?: number, load: () => Promise<T>,
 *   draw: (data: T) => void, hasMore?: () => boolean}} job `area` is where a refusal is shown.
 *   While `hasMore`, there is no pause between loads.
 */
export function keepFresh({ area, signal, seconds = 2, load, draw, hasMore }) {
  const part = {};
  let turn = 0, timer = 0, isCatchingUp = false;

  /** Gives the pause until the next load. @param {number} took */
  function afterSuccess(took) {
    // What was read before a hang is old by its end, so the banner stays for one more load.
    isCatchingUp = took >= PATIENCE_MS && !isCatchingUp;
    if (!isCatchingUp) noteOutage(part, null);
    if (isCatchingUp || hasMore?.()) return 0;
    // What is slow for the server is asked less often.
    return Math.max(seconds * 1000, Math.min(2 * took, LONGEST_BACKOFF_MS));
  }

  async function refresh() {
    if (signal.aborted || (document.hidden && turn > 0)) return;
    clearTimeout(timer);
    const mine = ++turn, start = performance.now();
    area.classList.add("loading");
    const isCurrent = () => mine === turn && !signal.aborted;
    timer = setTimeout(() => noteOutage(part, "The server does not answer yet."), PATIENCE_MS);
    let pause;
    try {
      const data = await load();
      if (!isCurrent()) return;
      draw(data);
      pause = afterSuccess(performance.now() - start);
    } catch (error) {
      if (!isCurrent()) return;
      const outage = report(area, error);
      noteOutage(part, outage);
      pause = outage ? RETRY_MS : seconds * 1000;
    }
    area.classList.remove("loading");
    if (!isCurrent()) return;
    clearTimeout(timer);
    timer = setTimeout(refresh, pause);
  }
  document.addEventListener("visibilitychange", refresh, { signal });
  signal.addEventListener("abort", () => {
    clearTimeout(timer);
    noteOutage(part, null);
  });
  refresh();
  return refresh;
}

/**
 * As `keepFresh`, but only until one load succeeds.
 * @template T
 * @param {{area: Element, signal: AbortSignal, load: () => Promise<T>, draw: (data: T) => void}} job
 */
export function loadOnce({ area, signal, load, draw }) {
  const done = new AbortController();
  keepFresh({
    area,
    signal: AbortSignal.any([signal, done.signal]),
    load,
    draw(data) {
      done.abort();
      draw(data);
    },
  });
}

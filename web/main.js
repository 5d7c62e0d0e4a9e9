// Starts the dashboard: picks the page for the address, and wires the top bar and the keys.

import { address } from "./address.js";
import { savedToken, saveToken } from "./api.js";
import { clusterPage } from "./cluster_page.js";
import { h } from "./dom.js";
import { jobPage } from "./job_page.js";
import { jobsPage } from "./jobs_page.js";
import { signInPage } from "./sign_in_page.js";
import { empty } from "./widgets.js";

const THEME_KEY = "jobsubmit.theme";

/** @param {string} selector */
const find = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));
const main = find("main");
let leaving = new AbortController();

function leavePage() {
  leaving.abort();
  leaving = new AbortController();
  find("#sign-out").hidden = !savedToken();
}

/** @param {string} path @param {AbortSignal} signal */
function pageAt(path, signal) {
  const job = path.match(/^\/jobs\/([\w-]+)$/);
  if (job) return jobPage(job[1], signal);
  if (path === "/jobs") return jobsPage(signal);
  if (path === "/") return clusterPage(signal);
  return empty("There is no such page", h("a", { href: "#/" }, "See the cluster"));
}

/** The link of `jobsubmit dashboard` has the token after "#", which browsers do not send. */
function takeTokenFromLink() {
  if (!location.hash.startsWith("#token=")) return;
  saveToken(new URLSearchParams(location.hash.slice(1)).get("token"));
  history.replaceState(null, "", "#/");
}

function openPage() {
  takeTokenFromLink();
  leavePage();
  const { path } = address();
  for (const link of document.querySelectorAll(".top nav a")) {
    const isHere = link.getAttribute("href") === `#/${path.split("/")[1]}`;
    link.ariaCurrent = isHere ? "page" : null;
  }
  main.replaceChildren(pageAt(path, leaving.signal));
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
}

/** @param {string | null} complaint */
function openSignIn(complaint) {
  saveToken(null);
  leavePage();
  main.replaceChildren(signInPage(complaint, openPage));
  find("main input").focus();
}

function switchTheme() {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  // Back at the system's choice, it follows the system again.
  root.dataset.theme = next === system ? "" : next;
  localStorage.setItem(THEME_KEY, root.dataset.theme);
}

/** @param {number} step */
function focusRow(step) {
  const rows = [...main.querySelectorAll("tbody tr:has(a)")];
  const at = rows.findIndex((row) => row.contains(document.activeElement));
  rows[Math.max(at + step, 0)]?.querySelector("a")?.focus();
}

/** @type {Record<string, () => void>} */
const KEYS = {
  "/": () => /** @type {HTMLElement | null} */ (main.querySelector("[type=search]"))?.focus(),
  j: () => focusRow(1),
  k: () => focusRow(-1),
  1: () => location.hash = "#/",
  2: () => location.hash = "#/jobs",
};

/** @param {KeyboardEvent} event */
function onKey(event) {
  const isTyping = event.target instanceof Element && event.target.closest("input, select, dialog");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey || !KEYS[event.key]) return;
  event.preventDefault();
  KEYS[event.key]();
}

document.documentElement.dataset.theme = localStorage.getItem(THEME_KEY) ?? "";
find("#theme").onclick = switchTheme;
find("#sign-out").onclick = () => openSignIn(null);
addEventListener("keydown", onKey);
addEventListener("hashchange", openPage);
addEventListener("refused", (event) => {
  openSignIn(savedToken() && /** @type {CustomEvent<string>} */ (event).detail);
});
openPage();

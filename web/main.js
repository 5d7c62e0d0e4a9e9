// Starts the dashboard: picks the page for the address, and wires the top bar and the keys.

import { address, setTitle } from "./address.js";
import { savedToken, TOKEN_KEY } from "./api.js";
import { clusterPage } from "./cluster_page.js";
import { datasetsPage } from "./datasets_page.js";
import { h } from "./dom.js";
import { jobPage } from "./job_page.js";
import { jobsPage } from "./jobs_page.js";
import { loadOnce } from "./live.js";
import { pipelinePage } from "./pipeline_page.js";
import { returnToPlace } from "./place.js";
import { schedulesPage } from "./schedules_page.js";
import { forgetCaller, identify, offerToken, settle, signOut, whoAmI } from "./session.js";
import { shortIdPage } from "./short_id_page.js";
import { signInPage } from "./sign_in_page.js";
import { usagePage } from "./usage_page.js";
import { ask, empty } from "./widgets.js";

const THEME_KEY = "jobsubmit.theme";

/** @param {string} selector */
const find = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));
const main = find("main");
let leaving = new AbortController();

function leavePage() {
  leaving.abort();
  leaving = new AbortController();
  find("#sign-out").hidden = !savedToken();
  const who = whoAmI(), label = find("#caller");
  label.textContent = label.title = who ? [...new Set([who.owner, who.role])].join(" · ") : "";
}

/** @param {string} path @param {AbortSignal} signal */
function pageAt(path, signal) {
  const id = path.match(/^\/jobs\/([\da-f][\da-f-]{0,35})$/i)?.[1];
  if (id) return id.length === 36 ? jobPage(id, signal) : shortIdPage(id, signal);
  const pipeline = path.match(/^\/pipelines\/([\w-]+)$/);
  if (pipeline) return pipelinePage(pipeline[1], signal);
  if (path === "/jobs") return jobsPage(signal);
  if (path === "/usage") return usagePage(signal);
  if (path === "/datasets") return datasetsPage(signal);
  if (path === "/schedules") return schedulesPage(signal);
  if (path === "/") return clusterPage(signal);
  setTitle("No such page");
  return empty(
    "There is no such page",
    `The dashboard has nothing at ${path}.`,
    h("a", { href: "#/" }, "See the cluster"),
  );
}

/** The link of `jobsubmit dashboard` has the token after "#", which browsers do not send. */
function takeTokenFromLink() {
  if (!location.hash.startsWith("#token=")) return;
  offerToken(location.hash);
  history.replaceState(null, "", "#/");
}

/** @param {Awaited<ReturnType<typeof identify>>} answer */
function onIdentified(answer) {
  const { token, refusal } = answer, saved = savedToken();
  settle(answer);
  if (refusal && (!saved || saved === token)) return openSignIn(token === null ? null : refusal);
  if (refusal) ask("That link was refused", `${refusal} The token that you had is kept.`);
  openPage();
}

function openPage() {
  takeTokenFromLink();
  leavePage();
  if (!whoAmI()) {
    const area = h("div", { class: "stack" });
    main.replaceChildren(area);
    return loadOnce({ area, signal: leaving.signal, load: identify, draw: onIdentified });
  }
  const { path } = address();
  for (const link of document.querySelectorAll(".top nav a")) {
    const isHere = link.getAttribute("href") === `#/${path.split("/")[1]}`;
    link.ariaCurrent = isHere ? "page" : null;
  }
  main.replaceChildren(pageAt(path, leaving.signal));
  main.focus({ preventScroll: true });
  returnToPlace(leaving.signal);
}

/** @param {string | null} complaint */
function openSignIn(complaint) {
  signOut();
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
  3: () => location.hash = "#/usage",
  4: () => location.hash = "#/datasets",
  5: () => location.hash = "#/schedules",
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
// Tabs share the token, so another may have signed out, or in as someone else.
addEventListener("storage", ({ key }) => {
  if (key !== TOKEN_KEY) return;
  forgetCaller();
  openPage();
});
addEventListener("refused", (event) => {
  openSignIn(savedToken() && /** @type {CustomEvent<string>} */ (event).detail);
});
openPage();

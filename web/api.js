// Calls to the public API, and the token that they carry.

import { parseReply } from "./exact_json.js";

export const TOKEN_KEY = "jobsubmit.token";
const TIMEOUT_MS = 30_000;
let clockSkew = 0;

/** @typedef {Record<string, string | number | boolean | null | undefined>} Query */

/** An error reply; its status is 0 if there was no reply. */
export class ApiError extends Error {
  /** @param {number} status @param {string} message @param {string} [code] */
  constructor(status, message, code) {
    super(message);
    this.status = status;
    this.code = code;
  }
}

export function savedToken() {
  return localStorage.getItem(TOKEN_KEY);
}

/** @param {string | null} token */
export function saveToken(token) {
  if (token) localStorage.setItem(TOKEN_KEY, token);
  else localStorage.removeItem(TOKEN_KEY);
}

/** The time by the server's clock, in milliseconds. */
export function now() {
  return Date.now() + clockSkew;
}

/** @param {Response} reply */
function compareClocks(reply) {
  const skew = Date.parse(reply.headers.get("Date") ?? "") + 500 - Date.now();
  // The header has whole seconds, so a small difference is only noise.
  if (Math.abs(skew - clockSkew) > 3000) clockSkew = skew;
}

/** Leaves out what is empty. @param {Query} query */
export function queryText(query) {
  const given = Object.entries(query).filter(([, value]) => (value ?? "") !== "");
  const pairs = given.map((pair) => pair.map((part) => encodeURIComponent(String(part))).join("="));
  return pairs.length ? `?${pairs.join("&")}` : "";
}

/** Also for a reply that breaks off. @returns {never} */
export function noAnswer() {
  throw new ApiError(0, "The server does not answer.");
}

/** @param {Response} reply */
export async function readJson(reply) {
  const text = await reply.text().catch(noAnswer);
  try {
    return parseReply(text);
  } catch {
    throw new ApiError(0, "Something other than the server answered, perhaps a proxy.");
  }
}

/**
 * Paths are relative, so that a proxy may serve all of this under a prefix.
 * @param {string} path @param {Query} query @param {RequestInit} options
 */
export async function request(path, query = {}, options = {}, token = savedToken()) {
  if (token && /[^!-~]/.test(token)) throw new ApiError(401, "That is not a token.");
  const reply = await fetch(path + queryText(query), {
    headers: token ? { Authorization: `Bearer ${token}` } : {},
    cache: "no-store",
    signal: AbortSignal.timeout(TIMEOUT_MS),
    ...options,
  }).catch(noAnswer);
  compareClocks(reply);
  if (reply.ok) return reply;
  const problem = await reply.json().catch(() => ({}));
  const message = problem.detail ?? `The server answered ${reply.status}.`;
  throw new ApiError(reply.status, message, problem.code);
}

/** @param {string} path @param {Query} query */
export async function get(path, query = {}) {
  return readJson(await request(path, query));
}

/** @param {string} path @param {Query} query */
export async function post(path, query = {}) {
  return readJson(await request(path, query, { method: "POST" }));
}

/**
 * A list's first items, over as many pages as it takes.
 * @param {string} path @param {number} count @param {Query} query
 * @returns {Promise<{items: any[], more: boolean}>}
 */
export async function getFirst(path, count, query = {}) {
  const items = [];
  let cursor = null;
  do {
    const page = await get(path, { ...query, limit: Math.min(count - items.length, 1000), cursor });
    items.push(...page[path.slice(path.lastIndexOf("/") + 1)]);
    cursor = page.next;
  } while (cursor && items.length < count);
  return { items, more: Boolean(cursor) };
}

/**
 * A plain link cannot carry the token, so the file passes through the page.
 * @param {string} path @param {Query} query @param {string} name
 */
export async function download(path, query, name) {
  const content = await (await request(path, query, { signal: null })).blob().catch(noAnswer);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(content.slice(0, content.size, "application/octet-stream"));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

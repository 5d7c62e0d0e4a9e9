// Who is signed in, so that pages offer only what will work. The server decides all the same.

import { ApiError, readJson, request, savedToken, saveToken } from "./api.js";

/** @typedef {{owner: string, role: string}} Caller */

/** A new token waits here until the server accepts it, so that a bad one signs nobody out. */
const OFFER_KEY = "jobsubmit.offered-token";

/** @type {Caller | null} */
let caller = null;

/** Known before any page is drawn. */
export function whoAmI() {
  return caller;
}

export function forgetCaller() {
  caller = null;
}

/** @param {string} text A token, or a whole link that holds one. */
export function offerToken(text) {
  const link = text.match(/#(token=\S*)/);
  sessionStorage.setItem(OFFER_KEY, new URLSearchParams(link?.[1]).get("token") ?? text.trim());
  forgetCaller();
}

/**
 * Asks the server about the offered token, or else the saved one. Gives what `settle` takes; they
 * are apart because an overtaken reply must change nothing.
 * @returns {Promise<{token: string | null, who?: Caller, refusal?: string}>}
 */
export async function identify() {
  const token = sessionStorage.getItem(OFFER_KEY) ?? savedToken();
  try {
    return { token, who: await readJson(await request("whoami", {}, {}, token)) };
  } catch (error) {
    if (!(error instanceof ApiError) || ![401, 403].includes(error.status)) throw error;
    const isWorker = error.status === 403 && error.message.includes("worker");
    return { token, refusal: isWorker ? "A worker's token cannot sign in." : error.message };
  }
}

/** @param {{token: string | null, who?: Caller}} answer */
export function settle({ token, who }) {
  sessionStorage.removeItem(OFFER_KEY);
  caller = who ?? null;
  if (who) saveToken(token);
}

export function signOut() {
  settle({ token: null });
  saveToken(null);
}

/** Whether they may change a job or schedule of this owner's. @param {string} owner */
export function mayChange(owner) {
  return caller?.role === "admin" || (caller?.role !== "viewer" && caller?.owner === owner);
}

// Asks for a token. The page that was wanted then tries it, and comes back here if it is refused.

import { setTitle } from "./address.js";
import { saveToken } from "./api.js";
import { h } from "./dom.js";

/** @param {string | null} complaint @param {() => void} proceed */
export function signInPage(complaint, proceed) {
  setTitle("Sign in");
  const input = h("input", { type: "password", required: true, autocomplete: "off" });
  /** @param {Event} event */
  function onsubmit(event) {
    event.preventDefault();
    saveToken(input.value.trim());
    proceed();
  }
  return h(
    "form",
    { class: "card sign-in", onsubmit },
    h("h1", {}, "Sign in"),
    h(
      "p",
      { class: "muted" },
      ["Run ", h("code", {}, "jobsubmit dashboard"), " for a link that signs you in, "],
      "or paste a token here.",
    ),
    h("label", {}, "Token", input),
    complaint && h("p", { class: "bad", role: "alert" }, complaint),
    h("button", { class: "primary" }, "Sign in"),
  );
}

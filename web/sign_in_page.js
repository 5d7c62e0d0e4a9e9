// Asks for a token. If the server accepts it, the page that was wanted opens.

import { setTitle } from "./address.js";
import { h } from "./dom.js";
import { offerToken } from "./session.js";

/** @param {string | null} complaint @param {() => void} proceed */
export function signInPage(complaint, proceed) {
  setTitle("Sign in");
  const input = h("input", { type: "password", required: true, autocomplete: "off" });
  /** @param {Event} event */
  function onsubmit(event) {
    event.preventDefault();
    offerToken(input.value);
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
      "or paste that link or a token here.",
    ),
    h("label", {}, "Token", input),
    complaint && h("p", { class: "bad", role: "alert" }, complaint),
    h("button", { class: "primary" }, "Sign in"),
  );
}

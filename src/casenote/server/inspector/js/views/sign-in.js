// Asks for a token, once the store has any.

import { token } from "../api.js";
import { h } from "../dom.js";
import { refresh } from "../route.js";

export function signInView(refused) {
  // A header can carry only ASCII.
  const input = h("input", { type: "password", required: true, pattern: "[ -~]+", autofocus: true, autocomplete: "off" });
  function onsubmit(event) {
    event.preventDefault();
    token.set(input.value.trim());
    refresh();
  }
  return h(
    "form.card.sign-in",
    { onsubmit },
    h("img", { src: "assets/icon.svg", alt: "" }),
    h("h1", {}, "This memory needs a token"),
    h("p.muted", {}, "The token decides whose memory you see. Make one with ", h("code", {}, "casenote token create"), "."),
    h("label", {}, "Token", input),
    h("p.problem", { role: "alert" }, refused && "That token is unknown or was revoked."),
    h("button.primary", {}, "Open"),
  );
}

// What stands in for content that is absent, failed or still loading.

import { fill, h } from "../dom.js";
import { icon } from "./icons.js";

const PATIENCE_MS = 10_000;

export const emptyState = (symbol, title, advice, command) =>
  h("div.state", {}, icon(symbol), h("h2", {}, title), h("p", {}, advice), command && h("code", {}, command));

export function errorState(error, retry) {
  const missing = error.status === 404;
  return h(
    "div.state.failed",
    { role: "alert" },
    icon("warning"),
    h("h2", {}, missing ? "Not found" : "That did not work"),
    h("p.stored", {}, error.message),
    missing ? h("button", { onclick: () => history.back() }, "Go back") : h("button", { onclick: retry }, "Try again"),
  );
}

const pending = new Set();

/** Have `settled` wait for this promise, which must not reject. */
export function track(promise) {
  pending.add(promise);
  promise.then(() => pending.delete(promise));
}

/** Resolves once the parts that load by themselves have done so, or have taken too long. */
export function settled() {
  const all = async () => {
    while (pending.size) await Promise.all(pending);
  };
  return Promise.race([all(), new Promise((resolve) => setTimeout(resolve, PATIENCE_MS))]);
}

/** A part of a view that loads by itself, so that a slow one holds up nothing else. `load` is given a way to reload. */
export function loading(load) {
  const box = h("div", { "aria-busy": "true" }, h("div.skeleton"));
  async function reload() {
    fill(box, await load(reload).catch((error) => errorState(error, reload))).ariaBusy = "false";
  }
  track(reload());
  return box;
}

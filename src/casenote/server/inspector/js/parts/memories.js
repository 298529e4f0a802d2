// Notes and cases, where another view mentions them.

import { api, pathOf } from "../api.js";
import { fill, h } from "../dom.js";
import { shorten } from "../format.js";
import { href } from "../route.js";
import { badge } from "./page.js";

/** A link that fetches its own text. `kind` is "note" or "case". */
export function memoryLink(kind, id, label = kind) {
  const text = h("span.stored.clamp", {}, "…");
  const link = h("a.memory", { href: href(kind, { id }), "aria-busy": "true" }, h("span.label.stored", {}, label), text);
  api
    .get(pathOf(`${kind}s`, id))
    .then((item) => fill(text, shorten(item.text ?? `${item.task}: ${item.plan.join("; ")}`, 400)))
    .catch((error) => {
      if (error.status === 404) link.removeAttribute("href");
      fill(text, h("em.muted", {}, error.status === 404 ? `This ${kind} was deleted.` : error.message));
    })
    .finally(() => (link.ariaBusy = "false"));
  return link;
}

export const noteBadges = (note) => [
  note.superseded_by && badge("outdated", "warn"),
  note.retired && badge("retired", "warn"),
];

export const caseBadges = (stored) => [
  stored.worked ? badge("imitate", "good") : badge("avoid", "bad"),
  stored.stale && badge("stale", "warn"),
  stored.blocked && badge("blocked", "bad"),
  stored.merged_into && badge("merged"),
];

export const runBadges = (run) => [
  badge(run.status, { answered: "accent", stopped: "warn", failed: "bad" }[run.status]),
  run.reward === null ? badge("not rated") : badge(`reward ${run.reward.toFixed(2)}`, run.reward < 0.5 ? "bad" : "good"),
];

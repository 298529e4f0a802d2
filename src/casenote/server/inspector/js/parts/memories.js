// Notes and cases, where another view mentions them.

import { api, pathOf } from "../api.js";
import { fill, h } from "../dom.js";
import { shorten } from "../format.js";
import { href } from "../route.js";
import { badge } from "./page.js";
import { track } from "./states.js";

/** A link that fetches its own text. `kind` is "note", "case" or "lesson". */
export function memoryLink(kind, id, label = kind) {
  const text = h("span.stored.clamp", {}, "…");
  const link = h("a.memory", { href: kind === "lesson" ? href("cases") : href(kind, { id }), "aria-busy": "true" }, h("span.label.stored", {}, label), text);
  const loaded = (kind === "lesson" ? findLesson(id) : api.get(pathOf(`${kind}s`, id)))
    .then((item) => fill(text, shorten(item.text ?? `${item.task}: ${item.plan.join("; ")}`, 400)))
    .catch((error) => {
      if (error.status === 404) link.removeAttribute("href");
      fill(text, h("em.muted", {}, error.status === 404 ? `This ${kind} was deleted.` : error.message));
    })
    .finally(() => (link.ariaBusy = "false"));
  track(loaded);
  return link;
}

async function findLesson(id) {
  const { items } = await api.get("lessons", { limit: 1000 });
  return items.find((lesson) => lesson.id === id) ?? { text: "A lesson that has since been reworded or deleted." };
}

/** What `build` makes, and the requests for it, wait until the reader opens this. */
export function folded(summary, build) {
  const ontoggle = () => details.childElementCount === 1 && details.append(build());
  const details = h("details", { ontoggle }, h("summary", {}, summary));
  return details;
}

export const hasExpired = ({ expires }) => Boolean(expires) && new Date(expires) <= Date.now();

export const noteBadges = (note) => [
  note.pinned && badge("pinned", "accent"),
  note.blocked && badge("blocked", "bad"),
  note.superseded_by && badge("outdated", "warn"),
  hasExpired(note) && badge("expired", "warn"),
  note.retired && badge("retired", "warn"),
];

export const caseBadges = (stored) => [
  stored.worked ? badge("imitate", "good") : badge("avoid", "bad"),
  stored.stale && badge("stale", "warn"),
  stored.blocked && badge("blocked", "bad"),
  stored.merged_into && badge("merged"),
];

export const rewardBadge = (reward) =>
  reward === null ? badge("not rated") : badge(`reward ${reward.toFixed(2)}`, reward < 0.5 ? "bad" : "good");

export const runBadges = (run) => [
  badge(run.status, { answered: "accent", stopped: "warn", failed: "bad" }[run.status]),
  rewardBadge(run.reward),
];

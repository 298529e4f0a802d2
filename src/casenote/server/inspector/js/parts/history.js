// The revisions of a note or a case, as diffs.

import { api, pathOf } from "../api.js";
import { h } from "../dom.js";
import { moment } from "../format.js";
import { href } from "../route.js";
import { actionButton } from "./dialogs.js";
import { diff } from "./diff.js";
import { badge, pageParams, pager, section } from "./page.js";

// Bookkeeping that says nothing to a reader.
const UNSHOWN = new Set(["last_reward", "last_tried", "notes"]);
const ADDED = new Set(["text", "task", "plan", "lesson"]);

export async function historySection(params, { read_only }) {
  const page = await api.get(pathOf("history", params.id), pageParams(params));
  const entries = page.items.map((revision) => entry(revision, read_only));
  return section("History", null, h("ol.timeline.history", {}, entries), pager(page));
}

function entry(revision, readOnly) {
  const { id, action, actor, reason, cause, undone } = revision;
  const changes = Object.entries(revision.changes).filter(([name]) => (action === "add" ? ADDED.has(name) : !UNSHOWN.has(name)));
  const undo = () => api.post("undo", { revision_id: id });
  return h(
    "li",
    {},
    h(
      "div.meta",
      {},
      h("strong.stored.action", {}, action),
      h("span.stored", {}, `${moment(revision.time)} · by ${actor}`),
      reason && action !== "undo" && h("span.stored", {}, reason),
      cause && h("a", { href: href("note", { id: cause }) }, "because of this note"),
      undone && badge("undone"),
      !readOnly && !undone && action !== "add" && actionButton("Undo", undo, "Undone.", "button.small"),
    ),
    h("dl.facts", {}, changes.map(([name, [before, after]]) => change(name, action === "add" ? after : before, after))),
  );
}

const change = (name, before, after) => [h("dt.stored", {}, name), h("dd", {}, diff(asText(before), asText(after)))];

function asText(value) {
  if (value === null || typeof value !== "object") return String(value ?? "");
  if (Array.isArray(value)) return value.map(asText).join("; ");
  return Object.entries(value).map(([key, item]) => `${key}: ${asText(item)}`).join("\n");
}

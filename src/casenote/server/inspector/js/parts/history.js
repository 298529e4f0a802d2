// The revisions of a note or a case, as diffs.

import { api, pathOf } from "../api.js";
import { h } from "../dom.js";
import { moment, withoutIds } from "../format.js";
import { href } from "../route.js";
import { actionButton, askingButton } from "./dialogs.js";
import { diff } from "./diff.js";
import { memoryLink } from "./memories.js";
import { badge, pageParams, pager, section } from "./page.js";

// Bookkeeping that says nothing to a reader.
const UNSHOWN = new Set(["last_reward", "last_tried", "notes", "run"]);
const ADDED = new Set(["text", "task", "plan", "lesson"]);

/** The section, and the id of the latest revision. Read the item after this, so that it is no older than that. */
export async function readHistory(params, { read_only }) {
  const path = pathOf("history", params.id);
  const page = await api.get(path, pageParams(params));
  const [latest] = (params.offset ? await api.get(path, { limit: 1 }) : page).items;
  const entries = page.items.map((revision) => entry(revision, read_only));
  return [section("History", null, h("ol.timeline.history", {}, entries), pager(page)), latest.id];
}

function undoButton({ id, action }) {
  const undo = () => api.post("undo", { revision_id: id });
  if (action !== "undo") return actionButton("Undo", undo, "Undone.", { name: "button.small" });
  // It appears where Undo was, so a late second click must not be enough.
  const question = { title: "Redo this change?", text: "The change that was undone will be made again.", verb: "Redo it" };
  return askingButton("Redo", undo, question, "button.small");
}

function entry(revision, readOnly) {
  const { action, actor, reason, cause, undone } = revision;
  const changes = Object.entries(revision.changes).filter(([name]) => (action === "add" ? ADDED.has(name) : !UNSHOWN.has(name)));
  return h(
    "li",
    {},
    h(
      "div.meta",
      {},
      h("strong.stored.action", {}, action),
      h("span.stored", {}, `${moment(revision.time)} · by ${actor}`),
      reason && action !== "undo" && h("span.stored", {}, withoutIds(reason, "one")),
      cause && h("a", { href: href("note", { id: cause }) }, "because of this note"),
      undone && badge("undone"),
      !readOnly && !undone && action !== "add" && undoButton(revision),
    ),
    h("dl.facts", {}, changes.map(([name, [before, after]]) => change(name, action === "add" ? after : before, after))),
  );
}

function change(name, before, after) {
  if (name === "link") {
    const { target, kind, reason } = after ?? before;
    return [h("dt", {}, after ? "link" : "unlink"), h("dd", {}, memoryLink("note", target, [kind, reason].filter(Boolean).join(": ")))];
  }
  if (name === "merged_into") return [h("dt", {}, after ? "merged into" : "split from"), h("dd", {}, memoryLink("case", after ?? before))];
  return [h("dt.stored", {}, name), h("dd", {}, diff(asText(before), asText(after)))];
}

function asText(value) {
  if (value === null || typeof value !== "object") return String(value ?? "");
  if (Array.isArray(value)) return value.map(asText).join("; ");
  return Object.entries(value).map(([key, item]) => `${key}: ${asText(item)}`).join("\n");
}

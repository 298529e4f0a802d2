// Adding a note, and editing or deleting a note or a case.

import { api, pathOf } from "../api.js";
import { h } from "../dom.js";
import { count } from "../format.js";
import { go, refresh } from "../route.js";
import { actionButton, showDialog, toast } from "./dialogs.js";
import { editDialog, parseShare, timeField } from "./forms.js";

export const PINNED = "Pinned: it is in every prompt.";
const FIELDS = {
  note: (note) => [
    { name: "text", label: "Text", value: note.text, rows: 7, parse: String },
    { name: "author", label: "Author", value: note.author },
    timeField("time", "Time", note.time),
    { name: "thread", label: "Thread", value: note.thread },
    timeField("expires", "Expires", note.expires),
    { name: "tags", label: "Tags", item: "Tag", value: note.tags },
  ],
  case: (stored) => [
    { name: "task", label: "Task", value: stored.task, rows: 2, parse: String },
    { name: "plan", label: "Plan", item: "Step", value: stored.plan, rows: 1 },
    { name: "lesson", label: "Lesson", value: stored.lesson, rows: 2 },
    { name: "reward", label: "Reward, from 0 to 1", value: stored.reward, parse: parseShare },
  ],
};
const CONSEQUENCES = {
  notes: (n) => `${count(n, "summary note")} that cited it will be deleted.`,
  restored: (n) => `${count(n, "duplicate")} that was merged into it will come back.`.replace("s that was", "s that were"),
  cases: (n) => `${count(n, "merged case")} will be deleted with it.`,
  lessons: (n) => `${count(n, "lesson")} drawn from it will be deleted.`,
  runs_deleted: (n) => `${count(n, "run")} of this task will be deleted.`,
  runs_blanked: (n) => `The text of ${count(n, "run")} that saw it will be erased.`,
};

export function addNoteButton() {
  const save = async (fields) => go("note", { id: (await api.post("notes", fields)).id });
  return h("button", { onclick: () => editDialog("New note", FIELDS.note({}), save) }, "New note");
}

export function pinButton({ id, pinned }, name) {
  const toggle = () => api.patch(pathOf("notes", id), { pinned: !pinned });
  return actionButton(pinned ? "Unpin" : "Pin", toggle, pinned ? "Unpinned." : PINNED, { name });
}

/** `kind` is "note" or "case". `revision` is the latest that the page has seen, so that a stale edit is refused. */
export function itemButtons(kind, item, revision) {
  const path = pathOf(`${kind}s`, item.id);
  async function save(changes) {
    await api.patch(path, { ...changes, revision });
    toast("Saved.");
    refresh();
  }
  async function erase() {
    await api.delete(path);
    toast("Deleted.");
    go(`${kind}s`);
  }
  async function confirmErasing() {
    const more = await api.get(pathOf("consequences", item.id)).catch((error) => toast(error.message, "bad"));
    if (!more || !button.isConnected || button.closest("[inert]") || document.querySelector("dialog")) return;
    const warnings = Object.entries(CONSEQUENCES).map(([name, say]) => more[name].length > 0 && h("p.notice", {}, say(more[name].length)));
    const body = [h("p", {}, "Its text, its history and whatever was derived from it are erased. This cannot be undone."), warnings];
    showDialog({ title: `Delete this ${kind}?`, body, verb: "Delete for good", danger: true, submit: erase });
  }
  const button = h("button.wary", { onclick: confirmErasing }, "Delete");
  const edit = h("button", { id: "edit", onclick: () => editDialog(`Edit ${kind}`, FIELDS[kind](item), save) }, "Edit");
  return [!item.merged_into && edit, button];
}

// Adding a note, and editing or deleting a note or a case.

import { api, pathOf } from "../api.js";
import { h } from "../dom.js";
import { go, refresh } from "../route.js";
import { editDialog, showDialog, toast } from "./dialogs.js";

const splitAt = (mark) => (text) => text.split(mark).map((part) => part.trim()).filter(Boolean);

const FIELDS = {
  note: (note) => [
    { name: "text", label: "Text", value: note.text, rows: 7, parse: String },
    { name: "author", label: "Author", value: note.author },
    { name: "time", label: "Time", value: note.time },
    { name: "thread", label: "Thread", value: note.thread },
    { name: "tags", label: "Tags, with commas between", value: note.tags?.join(", "), parse: splitAt(",") },
  ],
  case: (stored) => [
    { name: "task", label: "Task", value: stored.task, rows: 2, parse: String },
    { name: "plan", label: "Plan, one step a line", value: stored.plan.join("\n"), rows: 5, parse: splitAt("\n") },
    { name: "lesson", label: "Lesson", value: stored.lesson, rows: 2 },
    { name: "reward", label: "Reward, from 0 to 1", value: stored.reward, parse: parseFloat },
  ],
};

export function addNoteButton() {
  const save = async (fields) => go("note", { id: (await api.post("notes", fields)).id });
  return h("button", { onclick: () => editDialog("New note", FIELDS.note({}), save) }, "New note");
}

/** `kind` is "note" or "case". */
export function itemButtons(kind, item) {
  const path = pathOf(`${kind}s`, item.id);

  async function save(changes) {
    await api.patch(path, changes);
    toast("Saved.");
    refresh();
  }
  async function erase() {
    await api.delete(path);
    toast("Deleted.");
    go(`${kind}s`);
  }
  function confirmErasing() {
    const body = h("p", {}, "Its text, its history and whatever was derived from it are erased. This cannot be undone.");
    showDialog({ title: `Delete this ${kind}?`, body, verb: "Delete for good", danger: true, submit: erase });
  }
  return [
    h("button", { id: "edit", onclick: () => editDialog(`Edit ${kind}`, FIELDS[kind](item), save) }, "Edit"),
    h("button.wary", { onclick: confirmErasing }, "Delete"),
  ];
}

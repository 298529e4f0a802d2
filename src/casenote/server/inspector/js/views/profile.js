// What is true of the user now, with where each statement came from.

import { api, pathOf } from "../api.js";
import { h } from "../dom.js";
import { day, number } from "../format.js";
import { actionButton, showDialog, toast } from "../parts/dialogs.js";
import { PINNED, pinButton } from "../parts/editing.js";
import { forgetButton } from "../parts/forgetting.js";
import { editDialog } from "../parts/forms.js";
import { memoryLink } from "../parts/memories.js";
import { badge, heading, longText, section } from "../parts/page.js";
import { emptyState } from "../parts/states.js";
import { href, refresh } from "../route.js";

const SECTIONS = { instructions: "Instructions", preferences: "Preferences", facts: "Facts" };
const FEW = 100;
const MOST = 1000;

export async function profileView({ all }, scope) {
  const limit = all ? MOST : FEW;
  const [profile, pins] = await Promise.all([api.get("profile", { limit }), api.get("notes", { where: '{"pinned":true}', limit: MOST })]);
  const pinned = new Set(pins.items.map(({ id }) => id));
  const rows = (name) => profile[name].map((statement) => row(statement, pinned.has(statement.note), scope));
  const cut = () => [`The latest ${number(limit)}. `, !all && h("a", { href: href("profile", { all: true }) }, "Show more")];
  const sections = Object.entries(SECTIONS)
    .filter(([name]) => profile[name].length)
    .map(([name, title]) => section(title, profile[name].length >= limit && cut(), h("div.card.rows", {}, rows(name))));
  const advice = "Facts, preferences and instructions appear here as the user states them.";
  return [
    heading("Profile", "What holds for the user now.", !scope.read_only && forgetButton()),
    sections.length ? sections : emptyState("profile", "No profile yet", advice),
  ];
}

const source = ({ note, time }) => h("a", { href: href("conversation", { id: note }) }, `said on ${day(time)}`);

const row = (statement, pinned, { read_only }) =>
  h(
    "div.row",
    {},
    longText(statement.text, "p.text"),
    h(
      "div.meta",
      {},
      statement.author && h("strong.stored", {}, statement.author),
      source(statement),
      pinned && badge("pinned", "accent"),
      statement.standing && badge("always served", "warn"),
      !read_only && h("div.actions", {}, buttons(statement, pinned)),
    ),
    statement.earlier.map((old) => h("p.meta.earlier", {}, "Earlier:", h("del.stored", {}, old.text), source(old))),
  );

/** A pin serves a whole note, outdated parts too, so a statement that is only a part gets a note of its own. */
async function pin(statement) {
  const note = await api.get(pathOf("notes", statement.note));
  if (note.text.trim() === statement.text) return api.patch(pathOf("notes", note.id), { pinned: true });
  return api.post("notes", { text: statement.text, author: note.author, role: note.role, time: note.time, pinned: true });
}

function buttons(statement, pinned) {
  const path = pathOf("statements", statement.id);
  const then = (message) => () => (toast(message), refresh());
  const save = ({ text = statement.text }) => api.put(path, { text }).then(then("Corrected."));
  const correct = () => editDialog("Correct this", [{ name: "text", label: "What is true", value: statement.text, rows: 3, parse: String }], save);
  function forget() {
    const whole = h("input", { type: "checkbox" });
    const body = [
      h("p", {}, "It leaves the profile. The note that it came from stays, unless you erase that too:"),
      h("div.memories", {}, memoryLink("note", statement.note)),
      h("label.choice", {}, whole, "Erase the note for good"),
    ];
    const submit = () => api.delete(whole.checked ? pathOf("notes", statement.note) : path).then(then("Forgotten."));
    showDialog({ title: "Forget this?", body, verb: "Forget it", danger: true, submit });
  }
  return [
    pinned ? pinButton({ id: statement.note, pinned }, "button.small") : actionButton("Pin", () => pin(statement), PINNED, { name: "button.small" }),
    h("button.small", { onclick: correct }, "Correct"),
    h("button.small.wary", { onclick: forget }, "Forget"),
  ];
}

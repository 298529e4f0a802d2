// A dialog of fields. What was not touched is saved exactly as it was.

import { h } from "../dom.js";
import { showDialog } from "./dialogs.js";

/**
 * Each field has a `name`, a `label`, a `value`, and perhaps `rows`, an input `type` and a `parse` for what is typed.
 * One with an `item`, such as "step", is a list. `save` gets only the fields that were changed.
 */
export function editDialog(title, fields, save) {
  const controls = fields.map((field) => (field.item ? listControl : textControl)(field));
  const before = controls.map(({ read }) => JSON.stringify(read()));
  function submit() {
    const changes = fields.flatMap(({ name, parse = (value) => value || null }, place) => {
      const value = controls[place].read();
      return JSON.stringify(value) === before[place] ? [] : [[name, parse(value)]];
    });
    return save(Object.fromEntries(changes));
  }
  showDialog({ title, body: h("div.fields", {}, controls.map(({ element }) => element)), verb: "Save", submit });
}

/** With a point or a comma. */
export function parseShare(text) {
  const share = /^\s*(\d+[.,]?\d*|[.,]\d+)\s*$/.test(text) ? Number(text.replace(",", ".")) : NaN;
  if (!(share <= 1)) throw new Error("The reward must be a number from 0 to 1, such as 0.8.");
  return share;
}

/** It is edited in the reader's zone, as it is shown. */
export function timeField(name, label, time) {
  const local = (date) => new Date(date - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
  const parse = (typed) => (typed ? new Date(typed).toISOString() : null);
  return { name, label, value: time && local(new Date(time)), type: "datetime-local", parse };
}

function textControl({ label, value, rows, type }) {
  const { input, read } = textBox(String(value ?? ""), rows);
  if (type) input.type = type;
  return { element: h(rows ? "label.wide" : "label", {}, label, input), read };
}

function listControl({ label, item, value = [], rows }) {
  const boxes = [];
  const list = h(rows ? "div.items" : "div.items.short");
  function add(text) {
    const box = textBox(text, rows);
    box.input.ariaLabel = `${item} ${boxes.push(box)}`;
    list.append(box.input);
    return box.input;
  }
  (value.length ? value : [""]).forEach(add);
  const more = h("button.link", { type: "button", onclick: () => add("").focus() }, `Add a ${item.toLowerCase()}`);
  const element = h("fieldset.wide", {}, h("legend.label", {}, `${label}; clear one to remove it`), list, more);
  return { element, read: () => boxes.map(({ read }) => read()).filter((text) => text.trim()) };
}

function textBox(original, rows) {
  const lines = original.split(/\r\n?|\n/, 8).length;
  const name = rows || lines > 1 ? "textarea" : "input";
  const input = Object.assign(h(name, { rows: name === "textarea" && Math.max(rows ?? 1, lines), dir: "auto" }), { value: original });
  return { input, read: () => withLineEnds(input.value, original) };
}

// A text box turns every line end into LF. Each line gets its own back, and a new line gets that of the line before.
function withLineEnds(typed, original) {
  if (!original.includes("\r")) return typed;
  const parts = original.split(/(\r\n?|\n)/);
  const ends = new Map();
  for (let place = parts.length - 3; place >= 0; place -= 2) {
    if (!ends.has(parts[place])) ends.set(parts[place], []);
    ends.get(parts[place]).push(parts[place + 1]);
  }
  let end = parts[1];
  const lines = typed.split("\n");
  return lines.map((line, place) => (place === lines.length - 1 ? line : line + (end = ends.get(line)?.pop() ?? end))).join("");
}

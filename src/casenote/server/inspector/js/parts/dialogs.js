// Dialogs, buttons that change something, and the messages that follow.

import { h } from "../dom.js";
import { refresh } from "../route.js";

const TOAST_MS = 6000;

export function toast(text, tone = "plain") {
  const message = h(`div.toast.stored.${tone}`, {}, text);
  document.getElementById("toasts").replaceChildren(message);
  setTimeout(() => message.remove(), TOAST_MS);
}

/** A button that runs `work`, says `done` or the error, and then shows the view afresh. */
export function actionButton(label, work, done, name = "button") {
  const button = h(name, { onclick }, label);
  async function onclick() {
    button.disabled = true;
    try {
      await work();
      toast(done);
      refresh();
    } catch (error) {
      toast(error.message, "bad");
      button.disabled = false;
    }
  }
  return button;
}

/** If `submit` fails, the dialog stays open with the error and with what was typed. */
export function showDialog({ title, body, verb, danger, submit }) {
  const problem = h("p.problem.stored", { role: "alert" });
  const confirm = verb && h(`button.${danger ? "danger" : "primary"}`, {}, verb);
  const cancel = h("button", { type: "button", onclick: () => dialog.close() }, verb ? "Cancel" : "Close");
  const onkeydown = (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && confirm?.click();
  const form = h("form", { onsubmit, onkeydown }, h("h2", {}, title), body, problem, h("div.actions", {}, cancel, confirm));
  const dialog = h("dialog", { "aria-label": title, onclose: () => dialog.remove() }, form);

  async function onsubmit(event) {
    event.preventDefault();
    confirm.disabled = true;
    try {
      await submit();
      dialog.close();
    } catch (error) {
      problem.textContent = error.message;
      confirm.disabled = false;
    }
  }
  document.body.append(dialog);
  dialog.showModal();
}

/**
 * Each field has a `name`, a `label`, a `value`, and perhaps `rows` and a `parse` for what is typed.
 * `save` gets only the fields that were changed, so it overwrites nothing that was edited elsewhere meanwhile.
 */
export function editDialog(title, fields, save) {
  const inputs = fields.map(({ value, rows }) =>
    Object.assign(h(rows ? "textarea" : "input", { rows, dir: "auto" }), { value: value ?? "" }),
  );
  const before = inputs.map((input) => input.value);
  const body = h("div.fields", {}, fields.map(({ label, rows }, place) => h(rows ? "label.wide" : "label", {}, label, inputs[place])));

  function submit() {
    const changes = fields.flatMap(({ name, parse = (text) => text || null }, place) =>
      inputs[place].value === before[place] ? [] : [[name, parse(inputs[place].value)]],
    );
    return save(Object.fromEntries(changes));
  }
  showDialog({ title, body, verb: "Save", submit });
}

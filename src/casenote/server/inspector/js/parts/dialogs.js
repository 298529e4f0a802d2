// Dialogs, buttons that change something, and the messages that follow.

import { h } from "../dom.js";
import { refresh } from "../route.js";

const TOAST_MS = 6000;
const DOUBLE_CLICK_MS = 900;
const SHIFT_MS = 400;

export function toast(text, tone = "plain") {
  const message = h(`div.toast.stored.${tone}`, {}, text);
  document.getElementById("toasts").replaceChildren(message);
  setTimeout(() => message.remove(), TOAST_MS);
}

// After an action the page shifts, and the second half of a double click would land on another item's button.
let restUntil = 0;
const working = new Set();

function updateButtons() {
  for (const button of document.querySelectorAll("button[data-action]")) {
    button.disabled = performance.now() < restUntil || [...working].some((group) => group.contains(button));
  }
}

function rest(ms) {
  restUntil = Math.max(restUntil, performance.now() + ms);
  updateButtons();
  setTimeout(updateButtons, restUntil - performance.now() + 5);
}

/**
 * A button that runs `work`, says `done` or the error, and then calls `then`, which by default shows the view afresh.
 * Meanwhile the buttons beside it are off.
 */
export function actionButton(label, work, done, { name = "button", then = refresh } = {}) {
  const button = h(name, { onclick, "data-action": true, disabled: performance.now() < restUntil }, label);
  // It may reach the page only after the rest is over.
  if (button.disabled) setTimeout(() => (button.disabled = performance.now() < restUntil), restUntil - performance.now() + 5);
  async function onclick() {
    const group = button.parentElement;
    working.add(group);
    rest(DOUBLE_CLICK_MS);
    try {
      const result = await work();
      toast(done);
      rest(SHIFT_MS);
      then(result);
    } catch (error) {
      if (error.status !== 401) toast(error.message, "bad");
    }
    working.delete(group);
    updateButtons();
  }
  return button;
}

/** A button that asks first, then runs `work` and shows the view afresh. */
export function askingButton(label, work, { title, text, verb, danger }, name = "button") {
  const body = () => h("p.stored", {}, text);
  return h(name, { onclick: () => showDialog({ title, body: body(), verb, danger, submit: () => work().then(refresh) }) }, label);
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

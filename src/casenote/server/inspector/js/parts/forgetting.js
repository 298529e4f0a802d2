// Forgetting a subject: first see what there is, then erase what is ticked.

import { api } from "../api.js";
import { h } from "../dom.js";
import { count, shorten } from "../format.js";
import { refresh } from "../route.js";
import { showDialog, toast } from "./dialogs.js";
import { badge } from "./page.js";

export function forgetButton() {
  function onclick() {
    const input = h("input", { required: true, placeholder: "A name, or a few words" });
    async function submit() {
      const found = await api.post("forget", { about: input.value });
      if (!(choices(found).length || found.traces)) throw new Error("Nothing is stored on that subject.");
      confirm(input.value, found);
    }
    showDialog({ title: "Forget a subject", body: h("label", {}, "Subject", input), verb: "Find", submit });
  }
  return h("button.wary", { onclick }, "Forget…");
}

const choices = ({ notes, cases, recalls, runs, items, related }) =>
  Object.entries({ note: notes, case: cases, recall: recalls, run: runs, item: items, related }).flatMap(([kind, own]) =>
    own.map(({ id, text, task }) => ({ id, kind, text: text ?? task ?? "" })),
  );

function confirm(about, found) {
  // A run has its recall's id, so one tick stands for both.
  const rows = [...new Map(choices(found).map((one) => [one.id, one])).values()].map(({ id, kind, text }) =>
    h(
      "label.choice",
      {},
      h("input", { type: "checkbox", value: id, checked: kind !== "related" }),
      badge(kind, kind === "related" ? "warn" : "plain"),
      h("span.stored", {}, shorten(text, 200)),
    ),
  );
  const list = h("div.choices", {}, rows);
  async function submit() {
    const only = [...list.querySelectorAll(":checked")].map(({ value }) => value);
    if (!only.length && !found.traces) throw new Error("Nothing is ticked.");
    await api.post("forget", { about, apply: true, only });
    toast("Forgotten.");
    refresh();
  }
  const traces = found.traces ? `, with ${count(found.traces, "other mention")} such as earlier versions` : "";
  const body = [h("p", {}, `What is ticked will be erased${traces}. This cannot be undone.`), list];
  showDialog({ title: `Forget “${shorten(about, 60)}”?`, body, verb: "Erase for good", danger: true, submit });
}

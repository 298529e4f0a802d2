import { h } from "./dom.js";
import { showDialog } from "./parts/dialogs.js";
import { go } from "./route.js";

const HELP = [
  ["/", "Search"],
  ["j k", "Go to the next or the previous item"],
  ["Enter", "Open it"],
  ["e", "Edit the note or the case"],
  ["1 … 7", "Go to a section"],
  ["Esc", "Leave a field, or close a dialog"],
  ["?", "Show this list"],
];

const ACTIONS = new Map([
  ["/", search],
  ["j", () => step(1)],
  ["k", () => step(-1)],
  ["e", () => document.querySelector("main:not([inert]) #edit")?.click()],
  ["?", showKeys],
  ...[1, 2, 3, 4, 5, 6, 7].map((place) => [`${place}`, () => document.querySelector(`nav a:nth-child(${place})`)?.click()]),
]);

export function listenForKeys() {
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
    const typing = event.target.matches("input, textarea, select");
    const action = typing ? event.key === "Escape" && (() => event.target.blur()) : ACTIONS.get(event.key);
    if (action) {
      event.preventDefault();
      action();
    }
  });
}

export function showKeys() {
  const rows = HELP.map(([keys, what]) => [
    h("dt", {}, keys.split(" ").map((key) => h("kbd", {}, key))),
    h("dd", {}, what),
  ]);
  showDialog({ title: "Keyboard shortcuts", body: h("dl.facts", {}, rows) });
}

function search() {
  const box = document.getElementById("query");
  if (box) box.select();
  else go("notes", { q: " " }); // Any query, even a blank one, gives the box the focus.
}

function step(by) {
  const items = [...document.querySelectorAll("main a.row, main a.memory")];
  const place = items.indexOf(document.activeElement);
  items[place < 0 ? 0 : place + by]?.focus();
}

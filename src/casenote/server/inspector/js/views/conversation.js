// The turns around one note, in the order that they were said.

import { api, pathOf } from "../api.js";
import { h } from "../dom.js";
import { moment } from "../format.js";
import { noteBadges } from "../parts/memories.js";
import { itemHeading, longText } from "../parts/page.js";
import { href } from "../route.js";

const EACH_SIDE = 20;

export async function conversationView({ id }) {
  // One more on each side tells whether it goes on.
  const { notes } = await api.get(pathOf("conversations", id), { before: EACH_SIDE + 1, after: EACH_SIDE + 1 });
  const place = notes.findIndex((note) => note.id === id);
  const shown = notes.slice(Math.max(0, place - EACH_SIDE), place + EACH_SIDE + 1);
  const onward = (label, end, last) => end !== last && h("a.button", { href: href("conversation", { id: end.id }) }, label);
  return [
    itemHeading("notes", "Notes", notes[place].thread ?? "Turns without a thread"),
    h(
      "div.conversation",
      {},
      onward("Earlier turns", shown[0], notes[0]),
      shown.map((note) => turn(note, note.id === id)),
      onward("Later turns", shown.at(-1), notes.at(-1)),
    ),
  ];
}

const turn = (note, opened) =>
  h(
    note.role === "user" ? "div.turn.own" : "div.turn",
    { "aria-current": opened && "true" },
    h(
      "div.meta",
      {},
      h("strong.stored", {}, note.author ?? note.role),
      h("a", { href: href("note", { id: note.id }), title: "Open this note" }, moment(note.time)),
      noteBadges(note),
    ),
    longText(note.text, note.role === "tool" ? "pre" : "p"),
  );

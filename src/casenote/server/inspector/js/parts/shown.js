// The memories that a recall put in its prompt, in the words that they had then.

import { h } from "../dom.js";
import { href } from "../route.js";
import { badge, longText } from "./page.js";

export function shownMemories({ lines, chosen }) {
  const changed = new Set(chosen.filter((one) => one.changed).map(({ id }) => id));
  const cards = lines.toSorted((a, b) => a.kind.localeCompare(b.kind)).map(({ memory, source, kind, section, text }) =>
    h(
      "a.memory",
      { href: kind !== "lesson" && text !== null && href(kind, { id: source }) },
      h("span.label", {}, section === "standing" ? "always served" : kind, " ", changed.has(memory) && badge("edited since", "warn")),
      text === null ? h("em.muted", {}, `This ${kind} was deleted.`) : longText(text.replace(/^(?:\[[^\]]*\]|-) /, ""), "span"),
    ),
  );
  return h("div.memories", {}, cards);
}

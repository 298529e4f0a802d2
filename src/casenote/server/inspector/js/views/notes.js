// Search the notes, or page through them.

import { api } from "../api.js";
import { h } from "../dom.js";
import { count, day, percent, shorten, timezone, withoutIds } from "../format.js";
import { addNoteButton } from "../parts/editing.js";
import { forgetButton } from "../parts/forgetting.js";
import { noteBadges } from "../parts/memories.js";
import { badge, heading, PAGE_SIZE, pageParams, pager } from "../parts/page.js";
import { chosen, searchForm } from "../parts/search.js";
import { emptyState, loading } from "../parts/states.js";
import { href } from "../route.js";

const MOST_HITS = 1000;
const FILTERS = {
  author: { label: "Author", suggest: async () => (await api.get("authors", { limit: 200 })).items },
  role: { label: "Role", choices: { user: "User", assistant: "Assistant", tool: "Tool", participant: "Participant" } },
  thread: { label: "Thread" },
  tags: { label: "Tag" },
  since: { label: "Since", type: "date" },
  until: { label: "Until", type: "date" },
  as_of: { label: "As of", type: "date" },
};

export async function notesView(params, scope) {
  const filters = chosen(params, FILTERS);
  return [
    heading("Notes", "What the agent knows.", !scope.read_only && [forgetButton(), addNoteButton()]),
    searchForm("notes", params, "Ask a question, or type a few words", FILTERS),
    loading(() => (params.q?.trim() ? hits(params, filters) : listing(params, filters))),
  ];
}

async function hits({ q, offset = 0 }, filters) {
  const start = Number(offset);
  const k = Math.min(start + PAGE_SIZE + 1, MOST_HITS);
  // Looking is not use, so it must not keep a note from being retired.
  const body = { query: q.trim(), k, log: false, ...filters, tags: filters.tags && [filters.tags], timezone };
  const { hits } = await api.ask("search", body);
  if (!hits.length) return emptyState("search", "Nothing found", "Try other words, fewer filters or another scope.");
  const items = hits.slice(start, start + PAGE_SIZE);
  const more = hits.length > start + PAGE_SIZE;
  return [
    h("p.caption", {}, `The ${start ? "next " : ""}best ${count(items.length, "note")}, and why each was found`),
    h("div.card.rows", {}, items.map((hit) => noteRow(hit.note, hit))),
    pager({ items, total: more ? null : hits.length, next_offset: more ? start + PAGE_SIZE : null }),
  ];
}

async function listing(params, filters) {
  const { retired } = params;
  const page = await api.get("notes", { ...pageParams(params), ...filters, retired, timezone });
  const other = h("a", { href: href("notes", { ...filters, retired: retired ? null : true }) }, retired ? "Show current" : "Show retired");
  const caption = h("p.caption", {}, `${count(page.total, retired ? "retired note" : "note")}, the last added first`, other);
  if (page.total) return [caption, h("div.card.rows", {}, page.items.map((note) => noteRow(note))), pager(page)];
  if (retired || Object.keys(filters).length) {
    return [caption, emptyState("notes", "No such notes", "No note in this scope passes the filters.")];
  }
  const advice = "Notes appear here as your agent remembers things. You can also add or import some.";
  return [caption, emptyState("notes", "No notes yet", advice, "casenote import FILE")];
}

function noteRow(note, hit) {
  const origin = [day(note.time), note.thread].filter(Boolean).join(" · ");
  return h(
    "a.row",
    { href: href("note", { id: note.id }) },
    h(hit ? "p.stored.text" : "p.stored.clamp.text", {}, shorten(hit?.excerpt || note.text, 600)),
    h(
      "div.meta",
      {},
      (note.author ?? note.role) && h("strong.stored", {}, note.author ?? note.role),
      h("span.stored", {}, origin),
      note.tags.slice(0, 5).map((tag) => badge(tag)),
      noteBadges(note),
      !note.superseded_by && hit?.outdated_parts.length > 0 && badge(hit.outdated ? "outdated" : "outdated in part", "warn"),
      hit?.via && badge("through a link", "accent"),
    ),
    hit && h("p.why", {}, h("span.score", { title: "The chance that it helps" }, percent(hit.relevance)), h("span.stored", {}, withoutIds(hit.why, "another note"))),
  );
}

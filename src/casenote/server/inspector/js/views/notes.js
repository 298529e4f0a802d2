// Search the notes, or page through them.

import { api } from "../api.js";
import { h } from "../dom.js";
import { count, day, shorten } from "../format.js";
import { addNoteButton } from "../parts/editing.js";
import { icon } from "../parts/icons.js";
import { noteBadges } from "../parts/memories.js";
import { PAGE_SIZE, badge, heading, pageParams, pager } from "../parts/page.js";
import { emptyState, loading } from "../parts/states.js";
import { go, href } from "../route.js";

const FILTERS = { author: "Author", thread: "Thread", tags: "Tag", since: "Since", until: "Until", as_of: "As of" };
const DATES = new Set(["since", "until", "as_of"]);

export async function notesView(params, scope) {
  const filters = Object.fromEntries(Object.entries(params).filter(([name]) => Object.hasOwn(FILTERS, name)));
  const query = params.q?.trim();
  return [
    heading("Notes", "What the agent knows.", !scope.read_only && addNoteButton()),
    searchForm(params, Object.keys(filters).length > 0),
    loading(() => (query ? hits(query, filters) : listing(params, filters))),
  ];
}

function searchForm(params, filtered) {
  function onsubmit(event) {
    event.preventDefault();
    go("notes", Object.fromEntries(new FormData(event.target)));
  }
  const box = h("input", {
    id: "query",
    name: "q",
    type: "search",
    value: params.q?.trim(),
    placeholder: "Ask a question, or type a few words",
    "aria-label": "Search the notes",
    autocomplete: "off",
    autofocus: "q" in params,
  });
  box.setSelectionRange(box.value.length, box.value.length);
  const fields = Object.entries(FILTERS).map(([name, label]) =>
    h("label", {}, label, h("input", { name, value: params[name], type: DATES.has(name) ? "date" : "text" })),
  );
  return h(
    "form.search",
    { role: "search", onsubmit },
    h("div.box", {}, icon("search"), box, h("button.primary", {}, "Search")),
    h("details", { open: filtered }, h("summary", {}, "Filters"), h("div.fields", {}, fields)),
  );
}

async function hits(query, filters) {
  const { hits } = await api.post("search", { query, k: PAGE_SIZE, ...filters, tags: filters.tags && [filters.tags] });
  if (!hits.length) return emptyState("search", "Nothing found", "Try other words, fewer filters or another scope.");
  return [
    h("p.caption", {}, `The best ${count(hits.length, "note")}, and why each was found`),
    h("div.card.rows", {}, hits.map((hit) => noteRow(hit.note, hit))),
  ];
}

async function listing(params, filters) {
  const { retired } = params;
  const page = await api.get("notes", { ...pageParams(params), ...filters, retired });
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
    h("p.stored.clamp.text", {}, shorten(note.text, 600)),
    h(
      "div.meta",
      {},
      note.author && h("strong.stored", {}, note.author),
      h("span.stored", {}, origin),
      note.tags.slice(0, 5).map((tag) => badge(tag)),
      noteBadges(note),
      hit?.via && badge("through a link", "accent"),
    ),
    hit && h("p.why", {}, h("span.score", { title: "Score" }, hit.score.toFixed(1)), h("span.stored", {}, hit.why)),
  );
}

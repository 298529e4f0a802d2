// One note, with its links and its history.

import { api, pathOf } from "../api.js";
import { h } from "../dom.js";
import { count, day, moment } from "../format.js";
import { itemButtons } from "../parts/editing.js";
import { linkGraph } from "../parts/graph.js";
import { historySection } from "../parts/history.js";
import { badge, facts, itemHeading, longText, section } from "../parts/page.js";
import { href } from "../route.js";

export async function noteView(params, scope) {
  const [note, history] = await Promise.all([api.get(pathOf("notes", params.id)), historySection(params, scope)]);
  const successor = note.superseded_by && h("a", { href: href("note", { id: note.superseded_by }) }, "a newer note");
  return [
    itemHeading("notes", "Notes", note.id, !scope.read_only && itemButtons("note", note)),
    successor && h("p.notice", {}, "This is outdated: ", successor, " supersedes it."),
    note.retired && h("p.notice", {}, "This note is retired, so search leaves it out. Undo that step below to bring it back."),
    h("article.card", {}, longText(note.text, "p.lead"), details(note)),
    note.links.length ? section("Links", null, linkGraph(note)) : section("Links", "No other note is linked to this one."),
    history,
  ];
}

function details(note) {
  const filter = (name, value, label = value) => value && h("a", { href: href("notes", { [name]: value }) }, label);
  // A field that the caller left empty shows what a model wrote.
  const marked = (name, content) =>
    note[name]?.length && String(note[name]) === String(note.derived[name])
      ? [content, " ", badge("written by a model", "accent")]
      : content;
  const last = note.last_accessed ? `, last on ${moment(note.last_accessed)}` : "";
  return facts([
    ["Author", filter("author", note.author)],
    ["Time", h("time", { title: note.time }, day(note.time))],
    ["Thread", filter("thread", note.thread)],
    ["Tags", marked("tags", note.tags.map((tag) => [filter("tags", tag, badge(tag)), " "]))],
    ["Keywords", marked("keywords", note.keywords.join(", "))],
    ["Context", marked("context", note.context)],
    ["Category", note.category],
    ["Source", note.source],
    ["Expires", note.expires && day(note.expires)],
    ["Metadata", Object.keys(note.metadata).length > 0 && longText(JSON.stringify(note.metadata, null, 2), "pre")],
    ["Retrieved", count(note.retrieval_count, "time") + last],
  ]);
}

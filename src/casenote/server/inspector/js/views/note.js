// One note, with its links and its history.

import { api, pathOf } from "../api.js";
import { h } from "../dom.js";
import { count, moment } from "../format.js";
import { itemButtons, pinButton } from "../parts/editing.js";
import { linkGraph } from "../parts/graph.js";
import { readHistory } from "../parts/history.js";
import { hasExpired } from "../parts/memories.js";
import { badge, facts, itemHeading, longText, section } from "../parts/page.js";
import { href } from "../route.js";

export async function noteView(params, scope) {
  const [history, revision] = await readHistory(params, scope);
  const note = await api.get(pathOf("notes", params.id));
  const successor = note.superseded_by && h("a", { href: href("note", { id: note.superseded_by }) }, "a newer note");
  const conversation = (note.thread || note.role) && h("a.button", { href: href("conversation", { id: note.id }) }, "Conversation");
  return [
    itemHeading("notes", "Notes", note.text, conversation, !scope.read_only && [pinButton(note), itemButtons("note", note, revision)]),
    note.blocked && h("p.notice", {}, "This note was ", h("a", { href: href("impact") }, "shown to harm"), ", so it is no longer served."),
    successor && h("p.notice", {}, "This is outdated: ", successor, " supersedes it."),
    hasExpired(note) && h("p.notice", {}, "This note has expired, so it is no longer served."),
    note.retired && h("p.notice", {}, "This note is retired, so search leaves it out. Undo that step below to bring it back."),
    h("article.card", {}, longText(note.text, "p.lead"), note.images.map(picture), details(note)),
    note.links.length ? section("Links", null, linkGraph(note)) : section("Links", "No other note is linked to this one."),
    history,
  ];
}

/** A remote one is never fetched, so only its address is shown. */
const picture = ({ id, url, name, description, text }) =>
  h(
    "figure.picture",
    {},
    id && url && h("img", { src: url, alt: description ?? name ?? "The note's image" }),
    facts([
      ["Image", id ? name : url],
      ["Shows", description && [description, " ", badge("written by a model", "accent")]],
      ["Reads", text && longText(text)],
    ]),
  );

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
    ["Role", filter("role", note.role)],
    ["Time", h("time", { title: note.time }, moment(note.time))],
    ["Thread", filter("thread", note.thread)],
    ["Tags", marked("tags", note.tags.map((tag) => [filter("tags", tag, badge(tag)), " "]))],
    ["Keywords", marked("keywords", note.keywords.join(", "))],
    ["Context", marked("context", note.context)],
    ["Category", note.category],
    ["Source", note.source],
    ["Expires", note.expires && moment(note.expires)],
    ["Metadata", Object.keys(note.metadata).length > 0 && longText(JSON.stringify(note.metadata, null, 2), "pre")],
    ["Retrieved", count(note.retrieval_count, "time") + last],
    ["Id", h("code", {}, note.id)],
  ]);
}

"""Change notes in one transaction, keeping their history, labels, passages and links in step."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from typing import Any, TypeVar

import numpy as np

from casenote.context import Context
from casenote.notes import linking
from casenote.notes.drafts import OWN_FIELDS
from casenote.records.notes import Link
from casenote.search.indexing import Document, build_passages
from casenote.search.names import Names, find_names
from casenote.store import labels, links, notes, passages, queue, revisions, upkeep
from casenote.store.database import Transaction
from casenote.store.index.vectors import unit_rows
from casenote.store.notes import StoredNote
from casenote.store.passages import PART_BITS, Corpus, Passage
from casenote.store.revisions import Origin, StoredRevision
from casenote.store.values import digest

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class _Prepared:
    passages: list[Passage]
    neighbours: linking.Neighbours


class _NotPrepared(Exception):
    def __init__(self, documents: list[Document]) -> None:
        self.documents = documents


def edit(context: Context, work: Callable[["Editor"], T]) -> T:
    """Run `work` in a write transaction.

    The embedder must not run inside one. So when `work` turns out to need vectors, it is rolled back, they
    are made, and it runs again: it must have no effect outside the transaction.
    """
    prepared: dict[Document, _Prepared] = {}
    while True:
        try:
            with context.write() as transaction:
                editor = Editor(context, transaction, prepared)
                result = work(editor)
                editor.flush()
                return result
        except _NotPrepared as missing:
            prepared.update(_prepare(context, missing.documents))


class Editor:
    def __init__(self, context: Context, transaction: Transaction, prepared: Mapping[Document, _Prepared]) -> None:
        self.context = context
        self.transaction = transaction
        self._prepared = prepared
        self._to_index: dict[int, StoredNote] = {}
        self._to_link: set[int] = set()

    def insert(self, new: Sequence[StoredNote], *, link: bool = True) -> None:
        """Store notes and give them their seqs."""
        if not new:
            return
        searchable = [note for note in new if "retired" not in note.fields]
        prepared = self.require(note.fields for note in searchable)
        for seq, note in enumerate(new, self.transaction.tick(len(new))):
            note.seq = seq
        notes.insert(self.transaction, new)
        names = self._label(new)
        indexed = {note.seq: own for note, own in zip(searchable, prepared, strict=True)}
        passages.add(self.transaction, Corpus.NOTES, {seq: own.passages for seq, own in indexed.items()})
        if link:
            self._link(indexed, names)
        if self.context.model:
            queue.put(self.transaction, {note.id: note.seq for note in searchable if "derived" not in note.fields})

    def revise(self, note_id: str, values: Mapping[str, Any], origin: Origin) -> StoredRevision | None:
        """Set stored fields, None to clear one, and record the change if there was one."""
        note = notes.get(self.transaction, note_id)
        if values.get("text", note.text) != note.text and not values.get("derived"):
            self._start_afresh(note)
        changes = self.overwrite(note, values)
        if "text" in changes or "expires" in changes:
            upkeep.forget_rejections(self.transaction, note_id)
        return revisions.add(self.transaction, Corpus.NOTES, note_id, changes, origin) if changes else None

    def overwrite(self, note: StoredNote, values: Mapping[str, Any]) -> dict[str, list[Any]]:
        """Set stored fields without a revision, and return each changed one's value before and after."""
        changes = {
            name: [note.fields.get(name), value or None]
            for name, value in values.items()
            if note.fields.get(name) != (value or None)
        }
        if changes:
            indexed = _document(note.fields)
            note.fields = {name: value for name, value in {**note.fields, **values}.items() if value}
            notes.update(self.transaction, note)
            self.relabel([note])
            if "retired" in changes or note.seq in self._to_index or _document(note.fields) != indexed:
                self.reindex(note)
            if "text" in changes:
                self.transaction.erase(*links.remove_touching(self.transaction, note.id, only_automatic=True))
                self._to_link.add(note.seq)
        return changes

    def set_link(self, source: str, target: str, kind: str, link: Link | None, origin: Origin) -> StoredRevision | None:
        """Make, change or (with None) remove a link, as a revision of the note that it starts from."""
        before = links.find(self.transaction, source, target, kind)
        if before == link:
            return None
        if link:
            links.put(self.transaction, [(source, link)])
        else:
            links.remove(self.transaction, source, target, kind)
        change = [{k: v for k, v in asdict(end).items() if k != "incoming"} if end else None for end in (before, link)]
        origin = replace(origin, sources=(*origin.sources, target))
        return revisions.add(self.transaction, Corpus.NOTES, source, {"link": change}, origin)

    def requeue(self, note: StoredNote) -> None:
        if not upkeep.is_summary(note) and (self.context.model or queue.has(self.transaction, note.id)):
            queue.put(self.transaction, {note.id: self.transaction.tick()})

    def reindex(self, note: StoredNote) -> None:
        self._to_index[note.seq] = note

    def relabel(self, stored: Sequence[StoredNote]) -> None:
        labels.remove(self.transaction, [note.seq for note in stored])
        self._label(stored)

    def unindex(self, note: StoredNote) -> None:
        self._to_index.pop(note.seq, None)
        labels.remove(self.transaction, [note.seq])
        passages.replace(self.transaction, Corpus.NOTES, {note.seq: []})

    def require(self, all_fields: Iterable[Mapping[str, Any]]) -> list[_Prepared]:
        """Ask early for the vectors of notes with these fields, so that less work is repeated."""
        documents = [_document(fields) for fields in all_fields]
        if missing := [document for document in dict.fromkeys(documents) if document not in self._prepared]:
            raise _NotPrepared(missing)
        if documents:
            self.context.embedding.verify(self.transaction, claim=True)
        return [self._prepared[document] for document in documents]

    def flush(self) -> None:
        """Bring the index up to date with the changes so far."""
        searchable = {seq: note for seq, note in self._to_index.items() if "retired" not in note.fields}
        prepared = dict(zip(searchable, self.require(note.fields for note in searchable.values()), strict=True))
        fresh = {seq: prepared[seq].passages if seq in prepared else [] for seq in self._to_index}
        passages.replace(self.transaction, Corpus.NOTES, fresh)
        relinked = {seq: own for seq, own in prepared.items() if seq in self._to_link}
        self._link(relinked, {seq: find_names(searchable[seq].text) for seq in relinked})
        self._to_index, self._to_link = {}, set()

    def _start_afresh(self, note: StoredNote) -> None:
        """Take back what a model said of a text that is about to change.

        These are revisions of their own, so the edit can still be undone after the model has spoken again.
        """
        origin = Origin("reset", "casenote", "the text changed")
        if changes := self.overwrite(note, {"derived": None}):
            revisions.add(self.transaction, Corpus.NOTES, note.id, changes, origin)
        for link in links.of_notes(self.transaction, [note.id])[note.id]:
            if upkeep.is_a_models_link(self.transaction, note.id, link):
                source, target = (link.target, note.id) if link.incoming else (note.id, link.target)
                self.set_link(source, target, link.kind, None, origin)
        self.requeue(note)

    def _label(self, stored: Sequence[StoredNote]) -> dict[int, Names]:
        names = {note.seq: find_names(note.text) for note in stored}
        own = {note.seq: {*_field_labels(note.fields), *linking.name_labels(names[note.seq])} for note in stored}
        labels.add(self.transaction, own)
        return names

    def _link(self, prepared: Mapping[int, _Prepared], names: Mapping[int, Names]) -> None:
        if prepared:
            linking.link_by_names(self.transaction, {seq: names[seq] for seq in prepared})
            vectors = unit_rows(np.array([own.passages[0].vector for own in prepared.values()]))
            neighbours = [own.neighbours for own in prepared.values()]
            linking.link_by_nearness(self.transaction, list(prepared), vectors, neighbours)


def content_label(fields: Mapping[str, Any]) -> int:
    """Equal for notes that say the same thing, with the same fields."""
    return digest("content", [fields.get(name) for name in OWN_FIELDS])


def _field_labels(fields: Mapping[str, Any]) -> list[int]:
    tags = fields.get("tags") or fields.get("derived", {}).get("tags", ())
    return [
        content_label(fields),
        content_label({**fields, "time": None}),
        *(labels.field_label("tags", tag) for tag in tags),
        *(
            labels.field_label(name, fields[name])
            for name in ("author", "thread", "category", "source")
            if name in fields
        ),
        *(labels.metadata_label(key, value) for key, value in fields.get("metadata", {}).items()),
    ]


def _document(fields: Mapping[str, Any]) -> Document:
    layers = (fields, fields.get("derived", {}))
    described = [part for layer in layers for part in (layer.get("context"), ", ".join(layer.get("keywords", ())))]
    tags = [tag for layer in layers for tag in layer.get("tags", ())]
    return Document(
        text=fields["text"],
        time=datetime.fromisoformat(fields["time"]),
        author=fields.get("author"),
        thread=fields.get("thread"),
        description=" ".join(filter(None, described)),
        labels=" ".join(filter(None, [*tags, fields.get("category")])),
    )


def _prepare(context: Context, documents: list[Document]) -> dict[Document, _Prepared]:
    built = build_passages(context, documents)
    nearest: list[linking.Neighbours] = [[] for _ in built]
    if not context.embedding.reembedding:
        vectors = unit_rows(np.array([own[0].vector for own in built]))
        with context.index(Corpus.NOTES) as (_, index):
            found = index.nearest_recent(vectors, linking.NEIGHBOURS + 1)
        nearest = [
            list(zip((ids >> PART_BITS).tolist(), cosines.tolist(), strict=True))[::-1] for ids, cosines in found
        ]
    return dict(zip(documents, map(_Prepared, built, nearest), strict=True))

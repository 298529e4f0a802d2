"""Change notes, keeping their history, labels, passages and links in step.

A write is two steps. `prepare` does what is slow, for the fields that notes are about to have, while no transaction is
open. `commit` then reads the notes again and changes them in one short transaction.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import numpy as np

from casenote.context import Context
from casenote.embedding.base import Encoding
from casenote.errors import ConflictError, InputError
from casenote.limits import MAX_CONTEXT_CHARS, MAX_NAME_CHARS, check_name, check_optional, check_share
from casenote.notes import linking
from casenote.notes.batching import batches
from casenote.notes.images.ocr import read_images, with_words
from casenote.notes.images.pictures import Picture, check_pictures, with_files_read
from casenote.records.images import Image
from casenote.records.notes import AUTOMATIC_KINDS, KINDS, OWN_FIELDS, Description, Link, Note, NoteFields, check_fields
from casenote.search.indexing import Document, build_passages
from casenote.search.language import notice_once
from casenote.search.names import Names, find_names
from casenote.statements import indexing as statements
from casenote.statements.reading import Reading, Speech, read_speeches, speech_of
from casenote.store import images, labels, links, notes, passages, queue, revisions, tidying
from casenote.store.database import Transaction
from casenote.store.index import Floats
from casenote.store.index.vectors import unit_rows
from casenote.store.notes import StoredNote
from casenote.store.passages import PART_BITS, Corpus, Passage
from casenote.store.revisions import Origin, StoredRevision
from casenote.store.values import digest

ADDED = "add:"  # With a note's id, the id of its first revision.
RELINK = "relink"  # the action that drops an automatic link
_EMBEDDED_CHARS = 50_000  # at once, whose word vectors are held until their statements are read
_IDENTIFYING = (
    "text", "author", "time", "thread", "keywords", "context", "tags", "category", "source", "metadata", "expires",
)  # fmt: skip


@dataclass(frozen=True, slots=True)
class Prepared:
    """Passages and statements for the notes that a write will index, and the stored notes nearest to each text."""

    context: Context
    passages: dict[Document, list[Passage]] = field(default_factory=dict)
    readings: dict[Speech | None, list[Reading]] = field(default_factory=dict)
    neighbours: dict[str, linking.Neighbours] = field(default_factory=dict)
    images: Mapping[str, Image] = field(default_factory=dict)  # by id, with the words found in them

    def embed(self, documents: Iterable[Document]) -> None:
        unknown = [document for document in dict.fromkeys(documents) if document not in self.passages]
        for missing in batches(unknown, lambda document: len(document.text), _EMBEDDED_CHARS):
            encodings: dict[str, Encoding] = {}
            speeches = filter(None, (document.speech for document in missing))
            self.readings.update(read_speeches(self.context, speeches, encodings).items())
            built = build_passages(self.context, missing, encodings, self.readings)
            self.passages.update(zip(missing, built, strict=True))


def prepare(context: Context, upcoming: Iterable[NoteFields] = (), *, link: bool = True) -> Prepared:
    """Embed notes that are about to have these fields. With `link`, also find their neighbours."""
    prepared = Prepared(context)
    prepared.embed(_document(fields) for fields in upcoming if not fields.retired)
    if prepared.passages and link:
        with context.index(Corpus.NOTES) as (_, index):
            found = index.nearest_recent(_vectors(prepared.passages.values()), linking.NEIGHBOURS + 1)
        for document, (ids, cosines) in zip(prepared.passages, found, strict=True):
            nearest = zip((ids >> PART_BITS).tolist(), cosines.tolist(), strict=True)
            prepared.neighbours[document.text] = list(nearest)[::-1]
    return prepared


def reindexed(changes: Iterable[tuple[NoteFields, NoteFields]]) -> list[NoteFields]:
    """What to prepare for revisions, each given as the fields before and after: those that the index would notice."""
    upcoming = ((before, _revised(before, after)) for before, after in changes)
    return [after for before, after in upcoming if _changes_index(before, after)]


@contextmanager
def commit(prepared: Prepared) -> Iterator["Editor"]:
    with prepared.context.write() as transaction, Editor(transaction, prepared) as editor:
        yield editor


def update_note(context: Context, note_id: str, given: Mapping[str, object], revision: str | None = None) -> None:
    """With `revision`, refuse if the caller's fields were changed after that one."""
    values = check_fields({name: value for name, value in given.items() if name != "image"})
    pictures = check_pictures(with_files_read(given).get("image"))
    seen = read_images(context, pictures)
    if "image" in given:
        values["images"] = with_words([picture.image for picture in pictures], seen)
    if "time" in values and values["time"] is None:
        raise InputError("a note's time can be changed but not cleared")
    with context.read() as transaction:
        fields = notes.get(transaction, note_id).fields
    prepared = prepare(context, reindexed([(fields, fields.with_values(values))]))
    with commit(replace(prepared, images=seen)) as editor:
        note = notes.get(editor.transaction, note_id)
        if revision is not None:
            _expect(editor.transaction, note_id, revision)
        editor.keep_pictures(note.id, pictures)
        editor.revise(note, note.fields.with_values(values), Origin())


def _expect(transaction: Transaction, note_id: str, revision: str) -> None:
    """What a model added since is no conflict, as an edit does not overwrite it."""
    steps = revisions.of_item(transaction, Corpus.NOTES, note_id)
    ids = [f"{ADDED}{note_id}", *(step.id for step in steps)]
    if revision not in ids or any(step.changes.keys() & OWN_FIELDS for step in steps[ids.index(revision) :]):
        raise ConflictError("this note was changed after you read it; read it again, then make your change")


def link_notes(context: Context, a: str | Note, b: str | Note, kind: str, reason: str, strength: float) -> Link:
    source, target = (check_name(end.id if isinstance(end, Note) else end, "id") for end in (a, b))
    if source == target:
        raise InputError("a note cannot be linked to itself")
    if check_name(kind, "kind") in AUTOMATIC_KINDS:
        raise InputError(f"links of kind {kind!r} are made automatically; choose another, such as 'related'")
    reason = check_optional(reason, "reason", MAX_CONTEXT_CHARS) or ""
    made = Link(target, kind, reason, check_share(strength, "strength"))
    with commit(prepare(context)) as editor:
        for end in (source, target):
            notes.get(editor.transaction, end)
        editor.set_link(source, target, kind, made, Origin("link"))
    return made


def relate(context: Context, source: str, wanted: Sequence[str], earlier: Sequence[str]) -> None:
    """Link a note to those of the `wanted` notes that exist, and no longer to the other `earlier` ones."""
    with commit(prepare(context)) as editor:
        notes.get(editor.transaction, source)
        for target in notes.seqs_of(editor.transaction, list({*wanted, *earlier} - {source})):
            made = Link(target, "related", "", 1.0) if target in wanted else None
            if not (made and links.find(editor.transaction, source, target, "related")):
                editor.set_link(source, target, "related", made, Origin("link"))


class Editor:
    """Changes notes within a write transaction. The index catches up when its `with` block ends."""

    def __init__(self, transaction: Transaction, prepared: Prepared) -> None:
        self.context = prepared.context
        self.transaction = transaction
        self._prepared = prepared
        self._to_index: dict[int, StoredNote] = {}
        self._to_link: dict[int, str] = {}  # by seq, the batch that changed the text

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        if error_type is None:
            self.flush()

    def insert(self, new: Sequence[StoredNote], *, link: bool = True) -> None:
        """Store notes and give them their seqs."""
        if not new:
            return
        for seq, note in enumerate(new, self.transaction.tick(len(new))):
            note.seq = seq
        notes.insert(self.transaction, new)
        names = self._label(new)
        indexed = self._passages(new)
        passages.add(self.transaction, Corpus.NOTES, indexed)
        searchable = [note for note in new if note.seq in indexed]
        for note in searchable:
            statements.add(self.context, self.transaction, note, self._readings(note))
        if link:
            self._link(searchable, indexed, names)
        if self.context.model:
            undescribed = {note.id: note.seq for note in searchable if not note.fields.derived}
            queue.put(self.transaction, queue.ENRICH, undescribed)
            if said := {
                note.id: note.seq for note in searchable if note.fields.role == "user" and not note.fields.facts
            }:
                queue.put(self.transaction, queue.EXTRACT, said)

    def revise(self, note: StoredNote, fields: NoteFields, origin: Origin) -> StoredRevision | None:
        """Give a note these fields, and record the change if there was one."""
        fields = _revised(note.fields, fields)
        if fields.text != note.text and not fields.derived:
            self._start_afresh(note)
        changes = self.overwrite(note, fields)
        if "text" in changes or "expires" in changes:
            tidying.forget_rejections(self.transaction, note.id)
        revision = revisions.add(self.transaction, Corpus.NOTES, note.id, changes, origin) if changes else None
        if revision and "text" in changes:
            self._to_link[note.seq] = revision.batch
        return revision

    def overwrite(self, note: StoredNote, fields: NoteFields) -> dict[str, list[Any]]:
        """Give a note these fields without a revision, and return each changed one's JSON before and after."""
        before, after = note.fields.to_json(), fields.to_json()
        changes = {name: [before.get(name), after.get(name)] for name in KINDS if before.get(name) != after.get(name)}
        if changes:
            if note.seq in self._to_index or _changes_index(note.fields, fields):
                self.reindex(note)
            note.fields = fields
            notes.update(self.transaction, note)
            self.relabel([note])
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

    @property
    def images(self) -> Mapping[str, Image]:
        return self._prepared.images

    def keep_pictures(self, note_id: str, pictures: Sequence[Picture]) -> None:
        for picture in pictures:
            if picture.image.id:
                images.put(self.transaction, note_id, self.images.get(picture.image.id, picture.image), picture.data)
        if self.context.settings.vision_model and any(picture.data for picture in pictures) and self.context.model:
            queue.put(self.transaction, queue.DESCRIBE, {note_id: self.transaction.tick()})

    def requeue(self, note: StoredNote) -> None:
        wanted = self.context.model or queue.has(self.transaction, queue.ENRICH, note.id)
        if wanted and not tidying.is_summary(note):
            for kind in (queue.ENRICH, queue.EXTRACT) if note.fields.role == "user" else (queue.ENRICH,):
                queue.put(self.transaction, kind, {note.id: self.transaction.tick()})

    def reindex(self, note: StoredNote) -> None:
        self._to_index[note.seq] = note

    def relabel(self, stored: Sequence[StoredNote]) -> None:
        labels.remove(self.transaction, [note.seq for note in stored])
        self._label(stored)

    def unindex(self, note: StoredNote) -> None:
        self._to_index.pop(note.seq, None)
        labels.remove(self.transaction, [note.seq])
        statements.remove(self.transaction, note.seq)
        passages.replace(self.transaction, Corpus.NOTES, {note.seq: []})

    def flush(self) -> None:
        """Bring the index up to date with the changes so far."""
        indexed = self._passages(self._to_index.values())
        passages.replace(self.transaction, Corpus.NOTES, {seq: indexed.get(seq, []) for seq in self._to_index})
        for note in self._to_index.values():
            statements.replace(self.context, self.transaction, note, self._readings(note))
        relinked = [self._to_index[seq] for seq in indexed if seq in self._to_link]
        names = {note.seq: find_names(note.text) for note in relinked}
        for note in relinked:
            # In the edit's own batch, so that undoing it brings these links back.
            origin = Origin(RELINK, "casenote", batch=self._to_link[note.seq])
            for link in linking.outgrown(self.transaction, note.id, names[note.seq], _vectors([indexed[note.seq]])[0]):
                self._unlink(note, link, origin)
        self._link(relinked, indexed, names)
        self._to_index, self._to_link = {}, {}

    def _unlink(self, note: StoredNote, link: Link, origin: Origin) -> None:
        source, target = (link.target, note.id) if link.incoming else (note.id, link.target)
        self.set_link(source, target, link.kind, None, origin)

    def _passages(self, stored: Iterable[StoredNote]) -> dict[int, list[Passage]]:
        """Of those that are searchable, by seq."""
        documents = {note.seq: _document(note.fields) for note in stored if not note.fields.retired}
        if documents:
            self.context.embedding.load(self.transaction)
            self.context.embedding.verify(self.transaction, claim=True)
            notice_once(self.transaction, self.context.embedding.embedder.name, (d.text for d in documents.values()))
            # All are there, unless another writer changed one of these notes between the two steps.
            self._prepared.embed(documents.values())
        return {seq: self._prepared.passages[document] for seq, document in documents.items()}

    def _readings(self, note: StoredNote) -> list[Reading]:
        return [] if note.fields.retired else self._prepared.readings.get(speech_of(note.fields), [])

    def _start_afresh(self, note: StoredNote) -> None:
        """Take back what a model said of a text that is about to change.

        These are revisions of their own, so the edit can still be undone after the model has spoken again.
        """
        origin = Origin("reset", "casenote", "the text changed")
        if changes := self.overwrite(note, replace(note.fields, derived=Description(), facts=())):
            revisions.add(self.transaction, Corpus.NOTES, note.id, changes, origin)
        for link in links.of_notes(self.transaction, [note.id])[note.id]:
            if revisions.is_a_models_link(self.transaction, note.id, link):
                self._unlink(note, link, origin)
        self.requeue(note)

    def _label(self, stored: Sequence[StoredNote]) -> dict[int, Names]:
        names = {note.seq: find_names(note.text) for note in stored}
        own = {note.seq: {*_field_labels(note.fields), *linking.name_labels(names[note.seq])} for note in stored}
        labels.add(self.transaction, own)
        return names

    def _link(
        self, stored: Sequence[StoredNote], indexed: Mapping[int, list[Passage]], names: Mapping[int, Names]
    ) -> None:
        if seqs := [note.seq for note in stored]:
            linking.link_by_names(self.transaction, {seq: names[seq] for seq in seqs})
            neighbours = [self._prepared.neighbours.get(note.text, []) for note in stored]
            linking.link_by_nearness(self.transaction, seqs, _vectors(indexed[seq] for seq in seqs), neighbours)


def content_label(fields: NoteFields, *, timed: bool = True) -> int:
    """Equal for notes that say the same thing, with the same fields. Stored labels fix how it is worked out."""
    values = fields.to_json() | ({} if timed else {"time": None})
    role = [values["role"]] if "role" in values else []
    return digest(
        "content", [*map(values.get, _IDENTIFYING), *role, *(image.id or image.url for image in fields.images)]
    )


def _field_labels(fields: NoteFields) -> list[labels.Label]:
    singles = {name: getattr(fields, name) for name in ("author", "thread", "category", "source", "role", "pinned")}
    return [
        content_label(fields),
        content_label(fields, timed=False),
        *(labels.field_label("tags", tag) for tag in fields.tags or fields.derived.tags),
        *(labels.field_label(name, value) for name, value in singles.items() if value),
        *labels.of_metadata(fields.metadata),
        *([labels.expiry_label(fields.expires)] if fields.expires else []),
    ]


def _revised(before: NoteFields, after: NoteFields) -> NoteFields:
    """A model's description is of one text, and does not carry over to another."""
    if after.text != before.text and after.facts == before.facts:
        after = replace(after, facts=())
    stale = after.text != before.text and after.derived == before.derived
    return replace(after, derived=Description()) if stale else after


def _changes_index(before: NoteFields, after: NoteFields) -> bool:
    return before.retired != after.retired or _document(before) != _document(after)


def _document(fields: NoteFields) -> Document:
    layers: tuple[NoteFields | Description, ...] = (fields, fields.derived)
    described = [part for layer in layers for part in (layer.context, ", ".join(layer.keywords))]
    return Document(
        text=fields.full_text,
        time=fields.time,
        author=fields.author,
        thread=fields.thread,
        role=fields.role,
        speech=speech_of(fields),
        description=" ".join(filter(None, described)),
        labels=" ".join(
            filter(None, [*fields.tags, *fields.derived.tags, *fields.facts, fields.category, *_titles(fields)])
        ),
    )


def _titles(fields: NoteFields) -> list[str]:
    """The name of the file that a note came from, and its title."""
    name, dot, _ = (fields.source or "").rpartition("/")[2].rpartition(".")
    title = next((value for key, value in fields.metadata.items() if key.lower() == "title"), None)
    return [name.replace("_", " ") if dot else "", title[:MAX_NAME_CHARS] if isinstance(title, str) else ""]


def _vectors(built: Iterable[list[Passage]]) -> Floats:
    return unit_rows(np.array([own[0].vector for own in built]))
